"""Splits what follows a scanner's banner into JSON values: one document, pages or records."""

import json
import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from cypherfix_core.errors import InputError

Members = dict[str, msgspec.Raw]

OPENING = r'(?:\{\s*+(?:["}]|\Z)|\[[\s\[]{0,99}+(?:[{\]]|null|\Z))'  # which "[INF] ..." is not
CUT_SHORT = "cut short"
TOO_DEEP = "nested too deeply; write the report again"

_OPENING = re.compile(OPENING)
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
# What is left of a damaged record must not pass for a line of the banner.
_FRAGMENT = re.compile(r'^[ \t]*+(?:"[^"\n]*+"[ \t]*+:|[{}\]]|(?=.*\}$).*":)', re.MULTILINE)
_UNFINISHED = re.compile(r"[\w\\.+-]{0,12}+[\s\0]*+\Z")
# JSON Lines that are no results: TruffleHog's log, and Nuclei's statistics.
_LOG_KEYS = ({"level", "msg"}, {"rps", "percent"})

_Outline = Members | list[Members | list[Members]]
_OUTLINE = msgspec.json.Decoder[_Outline](_Outline)
_DECODER = json.JSONDecoder()


class Value(Struct, frozen=True, gc=False):
    """An object or an array, as valid JSON."""

    offset: int  # in the whole text
    text: str


class Values(Struct, frozen=True):
    found: list[Value]  # up to the fault
    outline: Members | list[Members] | None  # the first value, with its members left unparsed
    fault: str | None


def find_values(text: str, start: int) -> Values:
    """From `start`, where the first one opens. Pages of an array come back as one array."""
    found: list[Value] = []
    outlines: list[_Outline] = []  # the first, and every array's
    fault = None
    try:
        for value, outline in _split(text, start):
            if not found or isinstance(outline, list):
                outlines.append(outline)
            found.append(value)
    except InputError as error:
        fault = str(error)
    except RecursionError:
        fault = TOO_DEEP
    if not found:
        return Values([], None, fault)
    if isinstance(outlines[0], dict):
        return Values(found, outlines[0], fault)
    entries = [entry for page in outlines if isinstance(page, list) for entry in page]
    rows = [row for entry in entries for row in (entry if isinstance(entry, list) else (entry,))]
    is_paged = len(found) > 1 or any(isinstance(entry, list) for entry in entries)
    if is_paged and len(outlines) == len(found):
        found = [Value(start, msgspec.json.encode(rows).decode())]
    return Values(found, rows, fault)


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def describe(error: msgspec.DecodeError) -> str:
    cause = str(error).replace(" - at `$.", " at `").replace(" - at `$", " at `")
    return cause[0].lower() + cause[1:]


def _split(text: str, start: int) -> Iterator[tuple[Value, _Outline]]:
    if fragment := _FRAGMENT.search(text, 0, start):
        raise _invalid(text, fragment.start())
    try:
        rest = text[start:]
        yield Value(start, rest), _OUTLINE.decode(rest)
    except msgspec.DecodeError:
        while next_value := _NOT_SPACE.search(text, start):
            value, outline = _value_at(text, next_value.start())
            start = value.offset + len(value.text)
            if not (isinstance(outline, dict) and any(outline.keys() >= k for k in _LOG_KEYS)):
                yield value, outline


def _value_at(text: str, start: int) -> tuple[Value, _Outline]:
    if not _OPENING.match(text, start):
        raise _invalid(text, start, "write the report again, without the scanner's log (no 2>&1)")
    try:
        value = Value(start, text[start : _DECODER.raw_decode(text, start)[1]])
        return value, _OUTLINE.decode(value.text)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or _UNFINISHED.match(text, error.pos):
            last = line_at(text, len(text.rstrip()))
            raise InputError(f"{CUT_SHORT} at line {last}; run the scanner again") from None
        raise _invalid(text, error.pos) from None
    except msgspec.ValidationError as error:
        cause = describe(error)
    except ValueError:  # Python's decoder allows the first two, and msgspec does not
        cause = "NaN, half a surrogate pair or a number out of range"
    line = line_at(text, start)
    raise InputError(f"{cause} in the JSON from line {line}; write the report again")


def _invalid(text: str, offset: int, advice: str = "write the report again") -> InputError:
    line, column = line_at(text, offset), offset - text.rfind("\n", 0, offset)
    return InputError(f"not valid JSON at line {line}, column {column}; {advice}")
