"""Masks a graph's properties, by the detectors and by the secret values that the graph holds."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from functools import cache
from typing import Any

from cypherfix_core.masking import can_be_credential, mask

SECRET_PROPERTIES = ("password", "sample", "secret_value", "secret_values", "paired_secret")

_PROSE = frozenset({"title", "description", "evidence", "output", "objective", "final_outcome"})
_HEAD = 3  # the length of the shortest credential

_Scalar = str | int | float | bool | None


class Redactor:
    def __init__(self, secrets: Iterable[Any]) -> None:
        """Each of the secrets is the value of one of `SECRET_PROPERTIES`: a text or a list."""
        self._values: set[str] = set()
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # by a value's head
        for secret in filter(None, secrets):
            for value in secret if isinstance(secret, list) else [secret]:
                for line in filter(can_be_credential, str(value or "").splitlines()):
                    self._values.add(line := line.strip())
                    self._lengths[line[:_HEAD]].add(len(line))
        self._text = cache(self._mask)

    def redact(self, value: Any, name: str = "") -> Any:
        """The value in plain types, with every text masked. A map loses its nulls."""
        if isinstance(value, str):
            return self._text(value, name in _PROSE)
        if isinstance(value, dict):
            return {key: self.redact(one, key) for key, one in value.items() if one is not None}
        if isinstance(value, list):
            return [self.redact(item, name) for item in value]
        if value is None or isinstance(value, int | float):
            return value
        return self._text(str(value), name in _PROSE)

    def properties(self, entries: Mapping[str, Any], names: Set[str]) -> dict[str, Any]:
        """Those of these names, as `redact` gives them. Most are texts, which take a short cut."""
        text = self._text
        return {
            name: text(one, name in _PROSE) if type(one) is str else self.redact(flat(one), name)
            for name, one in entries.items()
            if name in names and one is not None
        }

    def _mask(self, text: str, is_prose: bool) -> str:
        if not text.isascii():
            text = text.encode(errors="replace").decode()  # an export may hold half an emoji
        if is_prose or " " in text.partition("?")[0]:
            return mask(text, self._known_in(text))
        # The password "admin" must not rename the host admin.example.com or the path /admin.
        address, mark, query = text.partition("?")
        return mask(address + mark + (query and mask(query, self._known_in(query))))

    def _known_in(self, text: str) -> set[str]:
        """Looks up pieces of the text: a graph can hold thousands of values that start alike."""
        if not self._values:
            return set()
        return self._values.intersection(
            text[start : start + length]
            for start in range(len(text))
            for length in self._lengths.get(text[start : start + _HEAD], ())
        )


def flat(value: Any) -> _Scalar | list[_Scalar]:
    """A property is a scalar or a list of them. Anything deeper is kept as its text."""
    if isinstance(value, list):
        return [item if isinstance(item, _Scalar) else str(item) for item in value]
    return value if isinstance(value, _Scalar) else str(value)
