"""Reads the coverage of tools that measure a run as a whole: V8, Istanbul, Go and JaCoCo.

Each reader gives, for the lines of one file that hold code, whether they were executed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from posixpath import basename
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from codefix.gate.suites.runs import Coverage, Executed
from sandbox.interface import CHECKOUT

Lines = Iterator[tuple[int, bool]]

_GO_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$", re.MULTILINE)


class _Range(Struct, frozen=True, rename="camel"):
    start_offset: int
    end_offset: int
    count: int


class _Function(Struct, frozen=True):
    ranges: list[_Range]  # its own, and then its blocks, the outer before the inner


class _Script(Struct, frozen=True):
    url: str
    functions: list[_Function]


class _V8Report(Struct, frozen=True):
    result: list[_Script]


class _Position(Struct, frozen=True):
    line: int


class _Statement(Struct, frozen=True):
    start: _Position
    end: _Position


class _IstanbulFile(Struct, frozen=True, rename={"statements": "statementMap", "counts": "s"}):
    statements: dict[str, _Statement]
    counts: dict[str, int]


def gather(
    paths: Iterable[str], reports: list[bytes], read: Callable[[bytes, str], Lines]
) -> Coverage:
    """These tools cannot say which test executed a line, so none is named."""
    coverage: Coverage = {}
    for path in paths:
        for report in reports:
            with suppress(ValueError, SyntaxError, LookupError):  # a report that was cut short
                for line, was_run in read(report, path):
                    lines = coverage.setdefault(path, {})
                    found = Executed.OUTSIDE_TESTS if was_run else Executed.NEVER
                    lines[line] = max(found, lines.get(line, found))
    return coverage


def read_v8(report: bytes, path: str, source: str) -> Lines:
    """Offsets count UTF-16 units. Those of a transpiled file are not the source's, and are left."""
    for script in msgspec.json.decode(report, type=_V8Report).result:
        is_it = unquote(script.url).removeprefix("file://") == str(CHECKOUT / path)
        if not is_it or script.functions[0].ranges[0].end_offset != _units(source):
            continue
        ranges = [one for function in script.functions for one in function.ranges]
        uncalled = [f.ranges[0].start_offset for f in script.functions if not f.ranges[0].count]
        end = 0
        for number, line in enumerate(source.split("\n"), 1):
            start, end = end + len(line) - len(line.lstrip()), end + _units(line) + 1
            if around := [one for one in ranges if one.start_offset <= start < one.end_offset]:
                inner = min(reversed(around), key=lambda one: one.end_offset - one.start_offset)
                yield number, inner.count > 0 and not any(start <= at < end for at in uncalled)


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def read_istanbul(report: bytes, path: str) -> Lines:
    file = msgspec.json.decode(report, type=dict[str, _IstanbulFile])[str(CHECKOUT / path)]
    spans = [(s.start.line, s.end.line, file.counts[key] > 0) for key, s in file.statements.items()]
    lines: dict[int, bool] = {}
    # The shortest statement on a line decides, and of those the one that did not run.
    for first, last, was_run in sorted(spans, key=lambda span: (span[0] - span[1], not span[2])):
        lines |= dict.fromkeys(range(first, last + 1), was_run)
    yield from lines.items()


def read_go_profile(report: bytes, name: str) -> Lines:
    """`name` is the file's, after the import path of its package."""
    for file, first, last, count in _GO_BLOCK.findall(report.decode()):
        if file == name:
            yield from ((line, count != "0") for line in range(int(first), int(last) + 1))


def read_jacoco(report: bytes, path: str) -> Lines:
    from defusedxml import ElementTree

    for package in ElementTree.fromstring(report).iter("package"):
        for file in package.iter("sourcefile"):
            name = file.get("name")
            if name == basename(path) and f"/{path}".endswith(f"/{package.get('name')}/{name}"):
                yield from (
                    (int(one.attrib["nr"]), one.get("ci") != "0") for one in file.iter("line")
                )
