"""Carries a model's change over to other files than it was made on, so it is paid for once."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from msgspec import Struct

from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree


class _Hunk(Struct, frozen=True, order=True):
    start: int
    end: int
    lines: tuple[bytes, ...]


def replay(edits: Sequence[Edit], tree: Tree) -> tuple[Edit, ...] | None:
    """The same edits to `tree`, or None where it has changed the very same lines."""
    replayed = []
    for edit in edits:
        now = tree.read(edit.path)
        if now in (edit.before, edit.after):
            after = edit.after
        elif (
            edit.before is None
            or edit.after is None
            or now is None
            or (after := merge(edit.before, edit.after, now)) is None
        ):
            return None
        if after != now:
            replayed.append(Edit(edit.path, now, after))
    return tuple(replayed)


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Unlike git, this joins changes to neighbouring lines. The gate then judges the result."""
    lines = base.splitlines(keepends=True)
    merged: list[bytes] = []
    done = 0
    for hunk in sorted({*_hunks(lines, ours), *_hunks(lines, theirs)}):
        if hunk.start < done:
            return None
        merged += [*lines[done : hunk.start], *hunk.lines]
        done = hunk.end
    merged += lines[done:]
    # A last line without its ending would run into what the other side put after it.
    return b"".join(merged) if all(line.endswith((b"\n", b"\r")) for line in merged[:-1]) else None


def _hunks(base: Sequence[bytes], changed: bytes) -> Iterator[_Hunk]:
    lines = changed.splitlines(keepends=True)
    for tag, start, end, first, last in SequenceMatcher(None, base, lines).get_opcodes():
        if tag != "equal":
            yield _Hunk(start, end, tuple(lines[first:last]))
