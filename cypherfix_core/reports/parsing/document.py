"""A file's content, as the formats look at it."""

import json
import re
from collections.abc import Collection, Set
from functools import cached_property
from typing import TypeVar
from xml.etree.ElementTree import Element

import msgspec

from cypherfix_core.errors import InputError
from cypherfix_core.reports.parsing import json_values, xml_tree
from cypherfix_core.reports.parsing.json_values import Members, Value, Values, describe, line_at

_T = TypeVar("_T")

# No scanner's banner holds a NUL or a Markdown fence: what follows one is not a report.
_OPENING = re.compile(
    rf"^[ \t\ufeff]*+(?:(?P<json>{json_values.OPENING})|(?P<xml>{xml_tree.OPENING})|```)|\0",
    re.MULTILINE,
)


def decode_text(content: bytes, errors: str = "strict") -> str:
    """UTF-8, or the UTF-16 that PowerShell writes."""
    return content.decode(json.detect_encoding(content), errors)


class Document:
    """JSON, JSON Lines or XML, after any banner; or else plain `text`."""

    def __init__(self, content: bytes) -> None:
        self.bad_text: str | None = None  # where the bytes are not text, which `text` replaces
        try:
            text = decode_text(content)
        except UnicodeDecodeError as error:
            text = decode_text(content, "replace")
            line = error.object.count(b"\n", 0, error.start) + 1
            self.bad_text = f"line {line} is not {error.encoding.upper()} text; save it as UTF-8"
        self.text = text.replace("\r\n", "\n").replace("\r", "\n")
        opening = _OPENING.search(self.text)
        self.syntax = opening and opening.lastgroup  # "json", "xml" or None
        self._start = opening.start(self.syntax) if opening and self.syntax else 0

    @cached_property
    def body(self) -> str:
        """The text from where its JSON or XML opens."""
        return self.text[self._start :]

    @property
    def has_banner(self) -> bool:
        return bool(self.text[: self._start].strip())

    @property
    def fault(self) -> str | None:
        """Why the content is not text, or not the JSON that it opens as, and where."""
        return self.bad_text or self._json.fault

    @property
    def keys(self) -> Set[str]:
        """The keys of a JSON object; of the first, if there are several."""
        outline = self._json.outline
        return outline.keys() if isinstance(outline, dict) else frozenset()

    @property
    def rows(self) -> list[Members] | None:
        """The objects of a JSON array or of its pages, their values not yet parsed."""
        outline = self._json.outline
        return outline if isinstance(outline, list) else None

    @property
    def first_record(self) -> Set[str]:
        """The keys of the first object of a JSON array or of JSON Lines, or of a lone object."""
        return self.rows[0].keys() if self.rows else self.keys

    @cached_property
    def tag(self) -> str:
        """The name of the root element, if the content opens as XML does."""
        return xml_tree.root_tag(self.text, self._start) if self.syntax == "xml" else ""

    def parse(self, shape: type[_T]) -> _T:
        """The one JSON document."""
        if not (values := self._values()):
            raise InputError("holds no JSON; write the report again")
        if len(values) > 1:
            line = line_at(self.text, values[1].offset)
            raise InputError(f"a second document starts at line {line}; give each its own file")
        try:
            # Not strict: some tools quote their numbers.
            return msgspec.json.decode(values[0].text, type=shape, strict=False)
        except msgspec.DecodeError as error:
            raise InputError(f"{describe(error)}; write the report again") from None
        except RecursionError:
            raise InputError(json_values.TOO_DEEP) from None

    def parse_records(self, shape: type[_T]) -> list[_T]:
        """A JSON array, JSON Lines or a lone object."""
        if self.rows is not None:
            return self.parse(list[shape])  # type: ignore[valid-type]
        decode = msgspec.json.Decoder(shape, strict=False).decode
        records = []
        for value in self._values():
            try:
                records.append(decode(value.text))
            except msgspec.DecodeError as error:
                line = line_at(self.text, value.offset)
                cause = f"line {line}: {describe(error)}"
                raise InputError(f"{cause}; write the report again") from None
            except RecursionError:
                raise InputError(json_values.TOO_DEEP) from None
        return records

    def parse_xml(self) -> Element:
        if self.bad_text:
            raise InputError(self.bad_text)
        return xml_tree.parse_tree(self.text, self._start)

    def parse_xml_as(self, shape: type[_T], lists: Collection[str]) -> _T:
        """For a format whose XML follows its JSON. `lists` name the elements that are arrays."""
        try:
            return msgspec.convert(xml_tree.as_json(self.parse_xml(), lists), shape, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"{describe(error)}; write the report again") from None

    def _values(self) -> list[Value]:
        if self.fault:
            raise InputError(self.fault)
        return self._json.found

    @cached_property
    def _json(self) -> Values:
        if self.syntax != "json":
            return Values([], None, None)
        return json_values.find_values(self.text, self._start)
