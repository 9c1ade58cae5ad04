"""The "CSV Results" report of OpenVAS (Greenbone), also after a spreadsheet has saved it."""

import csv
import io
import re
from collections.abc import Iterator, Mapping

from cypherfix_core.addresses import ip_of
from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.reports.formats.openvas_results import TOOL, Result, number_of, reading
from cypherfix_core.reports.interface import Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "openvas_csv"
LABEL = "OpenVAS CSV"
MARKS: tuple[str, ...] = ()

_HEAD = 20_000  # characters within which the header must start
_LARGEST_CELL = 2**31 - 1
_COMPANIONS = {"ip", "nvtoid", "cvss", "severity"}
_LINE = re.compile(r"[^\r\n]++")
_NAME_COLUMN = re.compile(r"nvt[ _-]?name", re.IGNORECASE)
# "443", "443.0" or "8,080" from a spreadsheet, and "443/tcp" from other exports.
_PORT = re.compile(r"(\d{1,2}[.,'\s]\d{3}|\d{1,5})(?:[.,]0++)?(?:/(\w++))?")
_WAS_AN_ADDRESS = re.compile(r"\d++(?:[.,]\d++)?(?:E\+?\d++)?", re.IGNORECASE)
_SOLUTION_TYPES = {name.lower(): name for name in ("Mitigation", "Workaround")}


def recognises(document: Document) -> bool:
    return _header(document.text) is not None


def read(document: Document) -> Reading:
    if document.bad_text:
        raise InputError(f'{document.bad_text} (in Excel, as "CSV UTF-8")')
    results, passed_over = [], []
    times: dict[str, set[str]] = {}
    for line, row in _rows(document.text):
        if (row.get("ip") or row.get("hostname")) and (row.get("nvtname") or row.get("nvtoid")):
            results.append(result := _result(row, line))
            times.setdefault(result.subject, set()).add(row.get("timestamp", ""))
        elif row.get("nvtoid"):
            raise InputError(f"line {line} names no host; fill in its IP cell")
        else:
            passed_over.append(f"line {line}")
    # Nothing in the file says that the scan finished, or that no row was filtered out or deleted.
    scans = (
        Scan(
            tool=TOOL,
            subject=subject,
            at=max(filter(None, map(parse_timestamp, texts)), default=None),
            is_partial=True,
        )
        for subject, texts in times.items()
    )
    return reading(results, scans, note("row", "passed over, naming no test", passed_over))


def _header(text: str) -> tuple[int, str] | None:
    """Where the header starts, below any title or `sep=` line, and the delimiter that it uses."""
    if not _NAME_COLUMN.search(text, 0, _HEAD):
        return None
    for line in _LINE.finditer(text, 0, _HEAD):
        for delimiter in ",;\t|":
            names = set(map(_column, line[0].split(delimiter)))
            if "nvtname" in names and len(names & _COMPANIONS) > 1:
                return line.start(), delimiter
    return None


def _rows(text: str) -> Iterator[tuple[int, dict[str, str]]]:
    """Those that are not empty, each with the line where it starts."""
    start, delimiter = _header(text) or (0, ",")
    first = line = text.count("\n", 0, start) + 1
    csv.field_size_limit(_LARGEST_CELL)
    source, size = io.StringIO(text[start:]), len(text) - start
    rows = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        names = list(map(_column, next(rows)))
        line = first + rows.line_num
        for cells in rows:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(f"line {line} has more cells than the header; export it again")
            row = dict(zip(names, map(str.strip, cells), strict=False))
            # A spreadsheet may drop a row's last cells if they are empty, but it ends the line.
            is_unfinished = source.tell() == size and not text.endswith("\n")
            if is_unfinished and len(cells) < len(names) and ip_of(row.get("ip", "")):
                raise InputError(f"line {line} is cut short; export it again")
            if any(row.values()) and _column(row.get("ip", "")) != "ip":
                yield line, row
            line = first + rows.line_num
    except csv.Error as error:
        raise InputError(f"the row at line {line} is broken ({error}); export it again") from None


def _result(row: Mapping[str, str], line: int) -> Result:
    ip, port = row.get("ip", ""), _PORT.fullmatch(row.get("port", ""))
    if _WAS_AN_ADDRESS.fullmatch(ip):
        raise InputError(f"line {line}: the IP became the number {ip[:20]}; import it as text")
    return Result(
        ip=ip,
        hostname=row.get("hostname", ""),
        port=int(re.sub(r"\D", "", port[1])) if port else None,
        protocol=(row.get("portprotocol") or (port and port[2]) or "").lower(),
        oid=row.get("nvtoid", "").upper(),
        name=" ".join(row.get("nvtname", "").split()),
        threat=row.get("severity", ""),
        score=number_of(row.get("cvss")),
        quality=number_of(row.get("qod")) or 0,
        cves=row.get("cves", ""),
        product=row.get("productdetectionresult", ""),
        summary=row.get("summary", ""),
        impact=row.get("impact", ""),
        solution=row.get("solution", ""),
        solution_type=_SOLUTION_TYPES.get(row.get("solutiontype", "").lower(), ""),
        output=row.get("specificresult", ""),
    )


def _column(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
