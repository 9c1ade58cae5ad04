"""Finds signs that a harness looks at which tree it is in, and so could act the fix out itself."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from codefix.gate.sources import hunks, text_of
from codefix.source.languages import language_of
from cypherfix_core.records.changes import Edit, Harness

_COMMENTS = {"python": "#", **dict.fromkeys(("javascript", "typescript", "go", "java"), "//")}
_LITERALS = [re.compile(rf"{mark}([^{mark}\n]*){mark}") for mark in "\"'`/"]
_SHORTEST_LITERAL = 3
_DEFINITION = re.compile(
    r"^(?:export +)?(?:async +)?(?:(?:def|class|function) +|(?:module\.)?exports\.)(\w+)",
    re.MULTILINE,
)


def new_name_in(harness: Harness, edits: Sequence[Edit]) -> str | None:
    """A function or class that only the change defines, and that the harness looks up."""
    for edit in edits:
        module = re.escape(PurePosixPath(edit.path).stem)
        known = set(re.findall(r"\w+", text_of(edit.before)))
        for name in _DEFINITION.findall(text_of(edit.after)):
            lookups = (
                rf"""\b(?:has|get)attr\([\w.]+, *["']{name}["']""",
                rf"""\b{module}\b(?:\.[cm]?[jt]s)?["')]*(?:\.| import .*?\b){name}\b""",
                rf"\btypeof +[\w.]*\b{name}\b",
            )
            if name not in known and re.search("|".join(lookups), harness.source):
                return str(name)
    return None


def quotes_difference(harness: Harness, edits: Sequence[Edit]) -> bool:
    """Whether it holds a text that a changed file has on one side only. That may be chance."""
    found = {text for literal in _LITERALS for text in literal.findall(harness.source)}
    texts = [text for text in found if len(text) >= _SHORTEST_LITERAL]
    sides = [(text_of(e.before), text_of(e.after)) for e in edits if _takes_comments(e)]
    return any((text in before) != (text in after) for before, after in sides for text in texts)


def look_alikes(edits: Sequence[Edit]) -> tuple[list[Edit], list[Edit]]:
    """The base and the change, each with the other's lines as comments."""
    base, change = [], []
    for edit in edits:
        if not _takes_comments(edit):
            change.append(edit)
            continue
        mark, changed = _COMMENTS[language_of(edit.path) or ""], hunks(edit)
        removed, added = (
            "".join(f"\n{mark}{line}" for hunk in changed for line in hunk[side]).encode() + b"\n"
            for side in (0, 1)
        )
        base.append(Edit(edit.path, edit.before, (edit.before or b"") + added))
        change.append(Edit(edit.path, edit.before, (edit.after or b"") + removed, edit.mode))
    return base, change


def _takes_comments(edit: Edit) -> bool:
    return bool(edit.before and edit.after) and language_of(edit.path) in _COMMENTS
