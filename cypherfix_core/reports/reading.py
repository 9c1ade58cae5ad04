"""Read a scanner's report, whatever its format and however it was saved."""

import os
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.reports.catalog import FORMATS
from cypherfix_core.reports.interface import (
    Format,
    Gap,
    Reading,
    Report,
    Target,
    UnknownReportError,
    UnsupportedReportError,
)
from cypherfix_core.reports.normalising import make_report
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.parsing.json_values import CUT_SHORT
from cypherfix_core.reports.parsing.unpacking import (
    REPORT_SUFFIXES,
    UNKNOWN,
    Entry,
    Unpacker,
    printable,
    suffix_of,
    unreadable,
)
from cypherfix_core.reports.unsupported import advice_on

EMPTY = "empty"  # the format of a report that does not show which scanner wrote it

ReadResult = Report | InputError  # an `UnknownReportError` if the file is no report

# Nuclei and TruffleHog write nothing when they find nothing, and so does a scanner that crashes.
_BLANK = Gap(
    "empty, so it names no scanner and resolves nothing; check that the scan finished,"
    " and if it did and found nothing, write [] into the file"
)
_BARE_LIST_NOTE = "lists no findings, but it names no scanner, so it resolves nothing"
_OUTPUT_SUFFIXES = REPORT_SUFFIXES | {"", ".txt", ".log", ".out"}
_PAGE_SUFFIXES = {".html", ".yaml", ".yml"}
_MAX_CAUSE = 400


def read_content(name: str, content: bytes, targets: Sequence[Target]) -> Report:
    """The one report in it. Raises `UnknownReportError` for none, `InputError` for a broken one."""
    results = read_bytes(name, content, targets)
    if isinstance(results[0], InputError) and len(results) == 1:
        raise results[0]
    if not (reports := reports_in(results)):
        raise UnknownReportError("\n".join(map(str, results)))
    first, *others = reports
    if others:
        raise InputError(f"{name}: holds {len(others) + 1} reports; unpack it and give one")
    return first


def read_file(path: Path, targets: Sequence[Target], *, is_named: bool = True) -> list[ReadResult]:
    """One result, or for a zip one for each file in it. Not `is_named` if met in a folder."""
    name = printable(path)
    try:
        file = path.open("rb")
    except OSError as error:
        return [unreadable(name, error)]
    with file:
        size = os.fstat(file.fileno()).st_size
        entries = Unpacker(name, _looks_like_report).entries(file, size, is_named)
        return _read(name, printable(path.parent.resolve() / path.name), entries, targets)


def read_bytes(name: str, content: bytes, targets: Sequence[Target]) -> list[ReadResult]:
    unpacker = Unpacker(name, _looks_like_report)
    return _read(name, "", unpacker.entries(BytesIO(content), len(content), True), targets)


def reports_in(results: Iterable[ReadResult]) -> list[Report]:
    """Raises one `InputError` with a line for each broken report, if there is any."""
    reports, broken = [], []
    for result in results:
        if isinstance(result, Report):
            reports.append(result)
        elif not isinstance(result, UnknownReportError):
            broken.append(str(result))
    if broken:
        raise InputError("\n".join(broken))
    return reports


def _read(
    name: str, source: str, entries: Iterable[Entry | InputError], targets: Sequence[Target]
) -> list[ReadResult]:
    try:
        results = list(_results(name, source, entries, targets))
    except MemoryError:
        return [InputError(f"{name}: too large for the memory; allow more, or scan less at a time")]
    if len(results) != 1 and all(type(one) is UnknownReportError for one in results):
        return [UnknownReportError(f"{name}: holds no report that CypherFix knows")]
    return results


def _results(
    name: str, source: str, entries: Iterable[Entry | InputError], targets: Sequence[Target]
) -> Iterator[ReadResult]:
    for entry in entries:
        if isinstance(entry, InputError):
            yield entry
            continue
        try:
            format_name, reading = _reading_of(entry)
        except InputError as error:
            yield type(error)(f"{entry.name}: {error}")
        else:
            its_source = source and source + entry.name.removeprefix(name)
            yield make_report(entry.name, format_name, its_source, reading, targets)


def _reading_of(entry: Entry) -> tuple[str, Reading]:
    document, suffix = Document(entry.content), suffix_of(entry.name)
    is_blank = not document.text or document.text.isspace()
    is_bare_list = document.rows == [] and not document.fault
    if is_bare_list or (is_blank and (entry.is_named or suffix in REPORT_SUFFIXES)):
        if not (document.has_banner and (reader := _reader_of(document))):
            if is_blank:
                return EMPTY, Reading(0, (), gaps=[_BLANK])
            return EMPTY, Reading(0, (), [_BARE_LIST_NOTE])
    elif not (reader := _reader_of(document)):
        raise _refusal(document, suffix)
    try:
        return reader.NAME, reader.read(document)
    except InputError as error:
        if _may_be_a_quotation(document, suffix):
            raise UnknownReportError(UNKNOWN) from None
        raise _broken(reader, str(error)) from None


def _reader_of(document: Document) -> Format | None:
    return next((reader for reader in FORMATS if reader.recognises(document)), None)


def _looks_like_report(head: bytes) -> bool:
    document = Document(head)
    return bool(document.syntax or _reader_of(document))


def _refusal(document: Document, suffix: str) -> InputError:
    """The error for a file that no format recognises, which may be a badly broken report."""
    if _may_be_a_quotation(document, suffix):
        return UnknownReportError(UNKNOWN)
    if fault := _fault_of(document, suffix):
        marks = {reader: sum(mark in document.text for mark in reader.MARKS) for reader in FORMATS}
        if marks[reader := max(marks, key=marks.__getitem__)]:
            return _broken(reader, fault)
    advice = advice_on(document) if suffix in _OUTPUT_SUFFIXES | _PAGE_SUFFIXES else None
    is_cut_short = fault and fault.startswith(CUT_SHORT) and suffix in REPORT_SUFFIXES
    if fault and (suffix == ".sarif" or is_cut_short):
        return InputError(fault if is_cut_short else advice or fault)
    return UnsupportedReportError(advice) if advice else UnknownReportError(UNKNOWN)


def _fault_of(document: Document, suffix: str) -> str | None:
    if document.syntax == "json":
        return document.fault
    # A folder may hold long XML of other kinds, which is not worth parsing.
    marks = (mark for reader in FORMATS for mark in reader.MARKS if mark.startswith("<"))
    if document.syntax == "xml" and suffix == ".xml" and any(m in document.text for m in marks):
        try:
            document.parse_xml()
        except InputError as error:
            return str(error)
    if not document.syntax and suffix in REPORT_SUFFIXES - {".csv"}:
        return "line 1 opens neither JSON nor XML; write the report again"
    return None


def _may_be_a_quotation(document: Document, suffix: str) -> bool:
    """Source code and manuals quote parts of reports."""
    return document.has_banner and suffix not in _OUTPUT_SUFFIXES


def _broken(reader: Format, cause: str) -> InputError:
    line = printable(" ".join(mask(cause).split()))  # it may quote the scanner
    if len(line) > _MAX_CAUSE:
        line = f"{line[: _MAX_CAUSE // 2]}…{line[-_MAX_CAUSE // 2 :]}"
    return InputError(f"{reader.LABEL} report: {line}")
