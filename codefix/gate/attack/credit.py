"""Tells which place an edit is for, where traces alone would credit it with fixing several."""

import re

from codefix.gate.sources import differences
from cypherfix_core.records.changes import Edit

_NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*+(?!\()")
_ASSIGNMENT = re.compile(r"([^=(]*?)(\+?)(?<![!<>]):?=(?![=>])(.*)")
_IMPORT = re.compile(r"\bimport\b|\brequire\(")


def undone(edit: Edit, line: int) -> Edit:
    """The edit, less what it does to one line, or to the whole file if that is 0."""
    if not line or edit.before is None or edit.after is None:
        return Edit(edit.path, edit.before, edit.before)
    old, new = _lines(edit)
    for removed, added in list(differences(old, new)):
        if removed.start < line <= removed.stop:
            if removed.stop - removed.start == added.stop - added.start:
                new[added.start + line - 1 - removed.start] = old[line - 1]
            else:
                new[added] = old[removed]
    return Edit(edit.path, edit.before, "\n".join(new).encode("latin-1"))


def passes_over(edit: Edit, function: range, statement: range) -> bool:
    """Whether it alters a function, but not this statement, nor a value that the statement uses.

    The ranges are of lines, counted from 0.
    """
    old, new = _lines(edit)
    hunks = [
        (range(removed.start, removed.stop), new[added])
        for removed, added in differences(old, new)
        if removed.start < function.stop and removed.stop > function.start
    ]
    altered = {number for removed, _ in hunks for number in removed}
    if not hunks or altered.intersection(statement):
        return False
    if any(removed.start in statement[1:] for removed, _ in hunks):
        return False
    modules = {name for line in old if _IMPORT.search(line) for name in _NAME.findall(line)}
    used = _names(
        _ASSIGNMENT.sub(r"\3", old[statement.start], 1), *old[statement.start + 1 : statement.stop]
    )
    for number in range(statement.start, function.start - 1, -1):
        if number < statement.start and (assignment := _ASSIGNMENT.match(old[number])):
            targets = _names(assignment[1]) & used
            if targets and number in altered:
                return False
            if targets:
                used = (used if assignment[2] else used - targets) | _names(assignment[3])
        # New lines that name one of its values may check it, or clean it.
        gained = (a for removed, a in hunks if removed.start == number and len(a) > len(removed))
        if (used - modules) & _names(*next(gained, ())):
            return False
    return True


def _names(*lines: str) -> set[str]:
    return set(_NAME.findall(" ".join(lines))) - {"const", "let", "var", "return", "await"}


def _lines(edit: Edit) -> tuple[list[str], list[str]]:
    before, after = (edit.before or b"").decode("latin-1"), (edit.after or b"").decode("latin-1")
    return before.split("\n"), after.split("\n")
