"""Reads what a manifest asks for, and raises it in the style that it has."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

NAME = r"(?:@[\w.~-]+/)?[\w.~][\w.~-]*"
_SPEC = re.compile(rf"(npm:(?:({NAME})@)?)?(.*)", re.DOTALL)
_FLOOR = re.compile(r"(\s*(?:[~^=]|[>~]=|~>)?\s*v?)(\d+\.\d+\.\d+(?:-[\w.-]+)?)\s*")
_SHORT = re.compile(r"\s*([~^]?)(\d+)(?:\.(\d+))?(?:\.[xX*])*\s*")
_AFTER_OPERATOR = re.compile(r"([<>=~^])>?\s*v?")


class Spec(Struct, frozen=True):
    """A dependency's value, such as `^1.2.0` or `npm:other-name@^1.2.0`."""

    protocol: str
    name: str | None  # the package's own, when it goes by an alias
    range: str

    @classmethod
    def of(cls, text: str) -> "Spec":
        protocol, name, wanted = _SPEC.findall(text)[0]
        return cls(protocol, name or None, wanted)

    @property
    def is_range(self) -> bool:
        """And not a tag, a path or an address."""
        return _parsed(self.range) is not None

    @property
    def is_from_registry(self) -> bool:
        return self.is_range or self.range.isalpha()

    @property
    def floor(self) -> str | None:
        if floor := _FLOOR.fullmatch(self.range):
            return floor[2]
        short = _SHORT.fullmatch(self.range)
        return f"{short[2]}.{short[3] or 0}.0" if short else None

    def admits(self, version: str) -> bool:
        from semantic_version import Version, validate

        parsed = _parsed(self.range)
        return parsed is not None and validate(version) and Version(version) in parsed

    def exactly(self, version: str) -> str:
        return self.protocol + version

    def raised_to(self, version: str) -> str:
        """A tag, or a range that has no simple floor and admits the version, stays as it is."""
        if floor := _FLOOR.fullmatch(self.range):
            return self.protocol + floor[1] + version
        if short := _SHORT.fullmatch(self.range):
            return self.protocol + ("~" if short[3] and short[1] != "^" else "^") + version
        stays = self.admits(version) or not self.is_range
        return self.protocol + (self.range if stays else f"^{version}")


@lru_cache(4096)
def _parsed(text: str) -> Any:
    from semantic_version import NpmSpec

    try:
        return NpmSpec(_AFTER_OPERATOR.sub(r"\1", " ".join(text.split())))
    except (ValueError, AttributeError):  # the latter for a hyphen between what are no versions
        return None
