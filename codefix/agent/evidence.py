"""Checks a model's statement that nothing needs fixing: it needs a reason and a true quotation."""

import re
from collections.abc import Iterator, Sequence

from codefix.source.languages import language_of
from codefix.tools.view import View, split_lines
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.records.findings import Finding

_CODE_BLOCK = re.compile(r"```[^\n`]*\n(.*?)```", re.DOTALL)
_PATH = re.compile(r"[\w@./+-]*\w")
_FEWEST_WORDS = 4
_SHORTEST_QUOTE = 10  # characters, without spaces


def supported(statement: str, findings: Sequence[Finding], working_copy: WorkingCopy) -> str | None:
    """The reason and the place that it quotes, or None if it lacks either.

    The quote must be of a reported source file or, if there is none, of a file that it names.
    It is looked for on the base, as the model's own edits are not published.
    """
    base, reason = working_copy.base, _CODE_BLOCK.sub("", statement).strip()
    if len(reason.split()) < _FEWEST_WORDS:
        return None
    reported = [one.location.path for one in findings if one.location]
    sources = [path for path in reported if language_of(path)]
    for path in dict.fromkeys(sources or [*reported, *_PATH.findall(reason)]):
        text = View(base.read(path) or b"", working_copy.secrets).text
        for quote in _CODE_BLOCK.findall(statement):
            if line := next(_occurrences(quote, text), None):
                return f"{reason} (it quotes {path}:{line})"
    return None


def _occurrences(quote: str, text: str) -> Iterator[int]:
    """The numbers of the lines at which the quote's whole lines begin, whatever their spacing."""
    wanted, lines = list(_lines(quote).values()), _lines(text)
    if sum(map(len, wanted)) >= _SHORTEST_QUOTE:
        code = list(lines.values())
        for start, number in enumerate(lines):
            if code[start : start + len(wanted)] == wanted:
                yield number


def _lines(text: str) -> dict[int, str]:
    unspaced = ("".join(line.split()) for line in split_lines(text))
    return {number: line for number, line in enumerate(unspaced, 1) if line}
