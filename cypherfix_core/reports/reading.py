"""Read a scanner's report, whatever its format."""

from collections.abc import Sequence
from pathlib import Path

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from cypherfix_core.reports.catalog import FORMATS
from cypherfix_core.reports.document import Document
from cypherfix_core.reports.interface import Format, Report, Target, UnknownReportError
from cypherfix_core.reports.normalising import make_report

MAX_BYTES = 500_000_000


def read_report(path: Path, targets: Sequence[Target]) -> Report:
    """Raises `UnknownReportError` for a file that is no report, `InputError` for a broken one."""
    document = Document(_content(path))
    reader = _format_of(document, path)
    try:
        reading = reader.read(document)
    except InputError as error:
        cause = " ".join(mask(str(error)).split())  # it may quote the scanner
        raise InputError(f"{path}: {reader.LABEL} report: {cause}") from None
    return make_report(str(path), reader.NAME, str(path.absolute()), reading, targets)


def _content(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            limit = MAX_BYTES // 1_000_000
            raise InputError(f"{path}: larger than {limit} MB; scan fewer files at a time")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); check the path") from None


def _format_of(document: Document, path: Path) -> Format:
    for reader in FORMATS:
        if reader.recognises(document):
            return reader
    start = document.text.lstrip()[:1]
    if not start:
        raise UnknownReportError(f"{path}: the file is empty; check that the scanner finished")
    if document.fault and (start in "{[" or path.suffix.lower() in (".json", ".sarif")):
        for reader in FORMATS:
            if any(mark in document.text for mark in reader.MARKS):
                raise InputError(f"{path}: {reader.LABEL} report: {document.fault}")
    known = ", ".join(reader.LABEL for reader in FORMATS)
    raise UnknownReportError(f"{path}: not a report that CypherFix knows (it reads {known})")
