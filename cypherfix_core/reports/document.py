"""A file's content, as the formats look at it."""

import json
import re
from collections.abc import Set
from functools import cached_property
from typing import TypeVar
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from cypherfix_core.errors import InputError

_T = TypeVar("_T")
_Object = dict[str, msgspec.Raw]

# `bandit -f json > report.json` saves the progress bar too, and with `2>&1` the log.
_CHATTER = re.compile(
    r"(?:(?:Working\.\.\.|\[\w++\]\s++(?:INFO|WARNING|ERROR)\b"
    r"|(?:Found \d++|No) known vuln).*+\n)*+"
)
_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*+>)*+<([\w:.-]++)", re.DOTALL)


def decode_text(content: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that PowerShell writes."""
    return content.decode(json.detect_encoding(content), errors)


class Document:
    def __init__(self, content: bytes) -> None:
        self._fault: str | None = None
        try:
            text = decode_text(content)
        except UnicodeDecodeError as error:
            text = decode_text(content, "replace")
            line = content.count(b"\n", 0, error.start) + 1
            self._fault = f"line {line} is not {error.encoding.upper()} text; save it as UTF-8"
        chatter = _CHATTER.match(text)
        self.text = "\n" * chatter[0].count("\n") + text[chatter.end() :] if chatter else text

    @property
    def fault(self) -> str | None:
        """Why the content is not JSON, and where."""
        return self._outline if isinstance(self._outline, str) else None

    @property
    def keys(self) -> Set[str]:
        """The keys of a JSON object."""
        return self._outline.keys() if isinstance(self._outline, dict) else frozenset()

    @property
    def rows(self) -> list[_Object] | None:
        """The objects of a JSON array, their values not yet parsed."""
        return self._outline if isinstance(self._outline, list) else None

    @cached_property
    def first_record(self) -> Set[str]:
        """The keys of the first object of a JSON array or of JSON Lines, or of a lone object."""
        if self.rows is not None:
            return self.rows[0].keys() if self.rows else frozenset()
        try:
            line = self.text.lstrip().partition("\n")[0]
            return self.keys or msgspec.json.decode(line, type=_Object).keys()
        except (msgspec.DecodeError, RecursionError):
            return frozenset()

    @property
    def tag(self) -> str:
        """The name of the root element, if the content starts as XML does."""
        root = _ROOT.match(self.text)
        return root[1] if root else ""

    def parse_records(self, shape: type[_T]) -> list[_T]:
        """A JSON array, JSON Lines or a lone object."""
        if self.rows is not None:
            return self.parse(list[shape])  # type: ignore[valid-type]
        if self.keys:
            return [self.parse(shape)]
        try:
            return msgspec.json.Decoder(shape, strict=False).decode_lines(self.text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"{error}; write the report again") from None

    def parse_xml(self) -> Element:
        try:
            return fromstring(self.text)
        except (ParseError, DefusedXmlException) as error:
            raise InputError(f"{error}; write the report again") from None

    def parse(self, shape: type[_T]) -> _T:
        try:
            # Not strict: some tools quote their numbers.
            return msgspec.json.decode(self.text, type=shape, strict=False)
        except (msgspec.DecodeError, RecursionError) as error:
            cause = str(error).replace(" - at `$.", " at `").replace(" - at ", " at ")
            raise InputError(f"{cause[0].lower()}{cause[1:]}; write the report again") from None

    @cached_property
    def _outline(self) -> _Object | list[_Object] | str | None:
        if self._fault:
            return self._fault
        try:
            return _OUTLINE.decode(self.text)
        except msgspec.ValidationError:
            return None
        except RecursionError:
            return "nested too deeply; write the report again"
        except msgspec.DecodeError as error:
            if not (offset := re.search(r"\(byte (\d+)\)", str(error))):
                last = self.text.rstrip().count("\n") + 1
                return f"cut short at line {last}; run the scanner again"
            before = self.text.encode()[: int(offset[1])]
            line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
            return f"not valid JSON at line {line}, column {column}; write the report again"


_OUTLINE = msgspec.json.Decoder[_Object | list[_Object]](_Object | list[_Object])
