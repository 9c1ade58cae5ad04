"""The places in the ordinary inputs where a payload can go."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from urllib.parse import quote, unquote_plus

from msgspec import Struct

from codefix.gate.attack.interface import Scene

_MOST_FIELDS = 8
_QUERY = re.compile(r"(?:[^\s?]*\?)?[\w.\[\]-]+=[^\s&]*(?:&[\w.\[\]-]+=[^\s&]*)*")
_QUERY_VALUE = re.compile(r"(?:^|[?&])([\w.\[\]-]+)=([^&]*)")
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*)(\s*:)?')


class Field(Struct, frozen=True):
    """A whole ordinary input, or one value of its JSON or its query string."""

    value: str
    before: str = ""
    after: str = ""
    escape: Callable[[str], str] = str

    def holding(self, text: str) -> bytes:
        """The ordinary input, with this text in place of the value."""
        return f"{self.before}{self.escape(text)}{self.after}".encode(errors="replace")


def fields(scene: Scene, *, whole_json: bool = False) -> list[Field]:
    """One field for each name in the ordinary inputs, and one for each kind of whole input.

    `whole_json` is for weaknesses by which a JSON document is itself run or printed.
    """
    found: dict[str, Field] = {}
    for text in [text for text in scene.ordinary if text] or ["a"]:
        is_json = isinstance(_parsed(text), dict | list)
        if whole_json or not is_json:
            kind = "number" if text.isdecimal() else "address" if "://" in text else "text"
            found.setdefault(f"whole {kind}", Field(text))
        for name, field in _json_fields(text) if is_json else _query_fields(text):
            found.setdefault(name, field)
    return list(found.values())[:_MOST_FIELDS] or [Field("a")]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_fields(text: str) -> Iterator[tuple[str, Field]]:
    name, position = "", 0
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            name, position = token[1], 0
            continue
        position += 1
        value = str(_parsed(token[1]))
        yield (
            f"{name} {position}",
            Field(value, text[: token.start()], text[token.end() :], json.dumps),
        )


def _query_fields(text: str) -> Iterator[tuple[str, Field]]:
    if _QUERY.fullmatch(text):
        for pair in _QUERY_VALUE.finditer(text):
            before, after = text[: pair.start(2)], text[pair.end() :]
            yield pair[1], Field(unquote_plus(pair[2]), before, after, partial(quote, safe=""))
