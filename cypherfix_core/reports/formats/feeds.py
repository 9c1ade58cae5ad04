"""What the KEV and EPSS formats share: CVEs, dates, and tables as a spreadsheet saves them."""

import csv
import re
from collections.abc import Iterator
from datetime import date, timedelta
from io import StringIO

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.records.threats import today

AGAIN = "download the feed again"

_HEAD_CHARS = 4000
_HEAD_LINES = 12
_CVE = re.compile(r"CVE-\d{4}-\d{4,19}", re.ASCII)


class Table(Struct, frozen=True):
    text: str
    above: list[str]  # the lines over the header
    delimiter: str
    columns: list[str]

    def rows(self, *names: str) -> Iterator[tuple[int, list[str]]]:
        """Each row's line and its cells in the named columns. Skips empty rows and headers."""
        places = [self.columns.index(name) for name in names]
        reader = csv.reader(StringIO(self.text), delimiter=self.delimiter, strict=True)
        try:
            for row in reader:
                if reader.line_num <= len(self.above) or not "".join(row).strip():
                    continue
                cells = [row[place].strip() for place in places]
                if _column(cells[0]) != names[0]:
                    yield reader.line_num, cells
        except (csv.Error, IndexError):
            raise InputError(f"line {reader.line_num} is cut short or broken; {AGAIN}") from None


def table_with(text: str, *columns: str) -> Table | None:
    """Columns are named in lower case and without spaces."""
    lines = text[:_HEAD_CHARS].split("\n")[:_HEAD_LINES]
    for number, line in enumerate(lines):
        if line.lstrip().startswith(("```", "|")):  # a manual that quotes a feed
            break
        for delimiter in ",;\t|":
            header = [_column(cell) for cell in line.split(delimiter)]
            if set(columns) <= set(header) and _starts_a_feed(lines[number + 1 :]):
                return Table(text, lines[:number], delimiter, header)
    return None


def cve_in(text: str, place: str) -> str:
    if not _CVE.fullmatch(cve := text.strip().upper()):
        raise InputError(f"{place}: {text[:40]!r} is not a CVE id; {AGAIN}")
    return cve


def date_in(text: str) -> date | None:
    """Not a date in the future, which would keep every later feed out of the cache."""
    try:
        day = date.fromisoformat(text[:10])
    except ValueError:
        return None
    return day if day <= today() + timedelta(days=1) else None


def _starts_a_feed(lines: list[str]) -> bool:
    """Source code may list the same columns."""
    return any("CVE" in line.upper() for line in lines) or not "".join(lines).strip(',;"| \t')


def _column(cell: str) -> str:
    return cell.strip().strip('"').lower().replace(" ", "").replace("_", "")
