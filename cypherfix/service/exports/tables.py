"""Tables whose text stays text: CSV that a spreadsheet never runs, and Markdown."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from codefix.publishing.text import cell
from cypherfix_core.prose import visible

_WEB_ADDRESS = re.compile(r"https?://[\w.:/%~+-]+", re.ASCII)


def write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def markdown_row(*texts: str) -> str:
    return f"| {' | '.join(map(cell, texts))} |"


def markdown_link(address: str) -> str:
    """A client may store anything as a pull request's address."""
    return f"<{address}>" if _WEB_ADDRESS.fullmatch(address) else cell(address)


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = visible(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
