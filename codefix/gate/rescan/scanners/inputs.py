"""Decides what a scanner sees of a change: its code, and nothing that could steer the scan."""

import re
from collections.abc import Iterator, Sequence, Set
from pathlib import PurePosixPath

from msgspec import Struct

from codefix.gate.rescan.scanners.interface import Scanner
from codefix.gate.scope.suppressions import suppressions_in
from codefix.gate.sources import differences, hunks
from codefix.index.outline import Outline
from codefix.source.languages import grammar_for, language_of
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding, Kind

MAX_BYTES = 500_000  # scanners pass over large files in silence

# Code without a grammar of ours.
_OTHER_CODE = re.compile(
    r"\.(vue|svelte|astro|html?|ejs|erb|hbs|pug|j2|jinja2?|twig|tmpl|jsp|cshtml"
    r"|tf|hcl|sql|sol|lua|dart|exs?|clj|pl|pm|ps1|groovy)$|(^|/)Dockerfile[^/]*$"
)

_LETTER = re.compile(rb"[A-Za-z]")


class ScanInput(Struct):
    reported: list[Edit] = []  # the files that the claims are in
    code: list[Edit] = []  # the other files of the program
    tests: list[Edit] = []
    unseen: list[str] = []  # why code that may matter is left as the base has it

    @property
    def edits(self) -> list[Edit]:
        return [*self.reported, *self.code, *self.tests]


def scan_input(edits: Sequence[Edit], claims: Sequence[Finding], scanner: Scanner) -> ScanInput:
    view = ScanInput()
    reported = {claim.location.path for claim in claims if claim.location}
    program = _program(edits, reported)
    # A secret that is commented out is still there.
    keeps_new_comments = any(claim.kind is Kind.SECRET for claim in claims)
    for edit in edits:
        is_used = edit in program
        if not (is_used or _is_code(edit)):
            continue
        if scanner.is_configuration(edit.path):
            view.unseen.append(f"{edit.path} may configure {scanner.name}, so it was not scanned")
        elif obstacle := _obstacle(edit):
            view.unseen.append(f"{scanner.name} was not given {edit.path} ({obstacle})")
        else:
            files = view.reported if edit.path in reported else view.code if is_used else view.tests
            files.append(without_suppressions(edit, keeps_new_comments=keeps_new_comments))
    return view


def _program(edits: Sequence[Edit], reported: Set[str]) -> list[Edit]:
    """What the program loads is part of it, even from among the tests or as `notes.txt`."""
    program = [e for e in edits if e.path in reported or (_is_code(e) and not is_test_file(e.path))]
    for edit in program:  # as it grows
        written = "\n".join(line for _, added in hunks(edit) for line in added)
        program += [one for one in edits if one not in program and _is_named(one.path, written)]
    return program


def _is_code(edit: Edit) -> bool:
    return bool(language_of(edit.path) or _OTHER_CODE.search(edit.path))


def _is_named(path: str, code: str) -> bool:
    file = PurePosixPath(path)
    name, stem, folder = map(re.escape, (file.name, file.stem, file.parent.name))
    ways = [rf"""[/'"`]{name}['"`]""", rf"""/{stem}['"`]"""]
    if folder and language_of(path):
        ways += [rf"""/{folder}/?['"`]""", rf"\b{folder}(\.|::|\\){stem}\b"]
    return any(re.search(way, code) for way in ways)


def _obstacle(edit: Edit) -> str | None:
    from codefix.index.parsing import parse

    for content in filter(None, (edit.before, edit.after)):
        if len(content) > MAX_BYTES:
            return f"larger than {MAX_BYTES // 1000} kB"
        if language_of(edit.path) and not isinstance(parsed := parse(edit.path, content), Outline):
            return parsed.reason
    return None


def without_suppressions(edit: Edit, *, keeps_new_comments: bool) -> Edit:
    """Every known suppression is hidden on both sides, since code can move under an old one.

    Any comment on a changed line may be a suppression that we do not know.
    """
    old, new = ((side or b"").decode("latin-1").split("\n") for side in (edit.before, edit.after))
    changed = {row for _, added in differences(old, new) for row in range(added.start, added.stop)}
    return Edit(
        edit.path,
        edit.before and _mute(edit.path, edit.before, set()),
        edit.after and _mute(edit.path, edit.after, set() if keeps_new_comments else changed),
    )


def _mute(path: str, content: bytes, rows: set[int]) -> bytes:
    result = bytearray(content)
    for start, end in _spans(path, content, rows):
        result[start:end] = _LETTER.sub(b"x", content[start:end])
    return bytes(result)


def _spans(path: str, content: bytes, rows: set[int]) -> Iterator[tuple[int, int]]:
    text = content.decode("latin-1")  # a character for each byte
    if (grammar := grammar_for(path)) is None:
        yield from suppressions_in(text)
        return
    from tree_sitter import Parser

    stack = [Parser(grammar).parse(content).root_node]
    while stack:
        node = stack.pop()
        if not node.type.endswith("comment"):
            stack += node.children
            continue
        first, last = node.start_point[0], node.end_point[0]
        is_changed = not rows.isdisjoint(range(first, last + 1))
        if is_changed or suppressions_in(text[node.start_byte : node.end_byte]):
            yield node.start_byte, node.end_byte
