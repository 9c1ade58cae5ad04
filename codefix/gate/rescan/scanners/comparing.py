"""Compares a scanner's hits before and after a change, and checks that it was not silenced."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.gate.interface import Workspace
from codefix.gate.rescan.hits import Comparison, FileHits, FunctionSpan, ScannedEdit, compare_pairs
from codefix.gate.rescan.scanners.inputs import ScanInput, scan_input
from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
from codefix.gate.sources import text_of
from codefix.index.outline import Outline
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding
from cypherfix_core.reports.scan import Hit

_FUNCTIONS = ("function", "method", "constructor")
_LOAD_ANY_NAME = ("javascript", "typescript", "php", "ruby", "bash")


def compare_scans(
    scanner: Scanner, edits: Sequence[Edit], claims: Sequence[Finding], workspace: Workspace
) -> Comparison:
    view = scan_input(edits, claims, scanner)
    if not view.edits:
        return Comparison(unknown=view.unseen)
    if not workspace.has_sandbox:
        return Comparison(unknown=[f"{scanner.name} runs only in a sandbox"])
    rescan = _Rescan(scanner, view, workspace)
    if (before := rescan.scan({edit.path: edit.before for edit in view.edits})).problem:
        return Comparison(unknown=[f"on the base, {scanner.name} {before.problem}"])
    if (after := rescan.scan({edit.path: edit.after for edit in view.edits})).problem:
        return Comparison(unknown=[f"with the change, {scanner.name} {after.problem}"])
    elsewhere = [
        Edit(path, content, content)
        for path, hits in after.hits.items()
        if hits != before.hits.get(path) and all(edit.path != path for edit in view.edits)
        if (content := workspace.tree.read(path)) is not None
    ]
    found = rescan.compare([*view.edits, *elsewhere], claims, before, after)
    found.unknown += view.unseen
    if found.reproduced and not (found.remaining or found.introduced or found.unknown):
        found.unknown += rescan.doubts(found.reproduced, set(found.rules), before)
    return found


class _Rescan:
    def __init__(self, scanner: Scanner, view: ScanInput, workspace: Workspace) -> None:
        self._scanner = scanner
        self._view = view
        self._bench = workspace

    def scan(self, files: dict[str, bytes | None]) -> ScanResult:
        """Scans the tree with these files in place of its own."""
        present = [path for path, content in files.items() if content is not None]
        edits = [Edit(path, self._bench.tree.read(path), after) for path, after in files.items()]
        if not present and self._scanner.targets(list(files)):
            return ScanResult()
        changed = [edit for edit in edits if edit.before != edit.after]
        return self._bench.scan_with(self._scanner, changed, self._scanner.targets(present))

    def compare(
        self,
        edits: Sequence[Edit],
        claims: Sequence[Finding],
        before: ScanResult,
        after: ScanResult,
    ) -> Comparison:
        pairs, unread = [], []
        for edit in edits:
            if why := _complaint(before, edit.path) or _complaint(after, edit.path):
                unread.append(f"{self._scanner.name} could not read {edit.path} ({why})")
            else:
                old, new = (
                    file_hits(edit.path, edit.before, before.hits.get(edit.path, ())),
                    file_hits(edit.path, edit.after, after.hits.get(edit.path, ())),
                )
                is_test = is_test_file(edit.path) and edit not in self._view.code
                pairs.append(ScannedEdit(edit, old, new, is_test))
        return replace(compare_pairs(pairs, claims), unknown=unread)

    def doubts(
        self, claims: Sequence[Finding], rules: set[str], before: ScanResult
    ) -> Iterator[str]:
        """Scans once more, with only the reported files changed.

        No other file of the change can then have silenced the scanner, whatever scripts it loads.
        Each other file of the program is replaced by a decoy, the reported code of the base: where
        the scanner misses that, it would miss the same code after a move.
        """
        view, name = self._view, self._scanner.name
        others = [*view.code, *view.tests]
        decoys = dict(self._decoys(claims))
        if not decoys and not (others and self._scanner.runs_repository_code):
            return
        scan = self.scan(
            {edit.path: edit.before for edit in others}
            | {edit.path: edit.after for edit in view.reported}
            | {path: source.before for path, source in decoys.items()}
        )
        rest = listed(edit.path for edit in others)
        if scan.problem:
            yield f"cannot tell that {rest} did not silence {name}: tried apart, it {scan.problem}"
            return
        found = self.compare(view.reported, claims, before, scan)
        yield from found.unknown
        if found.remaining:
            yield f"{listed(found.remaining)} goes only with {rest}, which may silence {name}"
        for path, source in decoys.items():
            expected = rules & {hit.rule for hit in before.hits[source.path]}
            if not expected <= {hit.rule for hit in scan.hits.get(path, ())}:
                yield f"{name} would miss the reported code in {path}, so it may have moved there"

    def _decoys(self, claims: Sequence[Finding]) -> Iterator[tuple[str, Edit]]:
        paths = {claim.location.path for claim in claims if claim.location}
        sources = [edit for edit in self._view.reported if edit.path in paths]
        for edit in self._view.code:
            fitting = (source for source in sources if _could_move(source.path, edit.path))
            if edit.after is not None and (source := next(fitting, None)):
                yield edit.path, source


def _could_move(source: str, target: str) -> bool:
    old, new = language_of(source), language_of(target)
    if old is None:
        return PurePosixPath(source).suffix == PurePosixPath(target).suffix
    if new is None:
        return old in _LOAD_ANY_NAME and not target.endswith(".json")
    return {old, new} in ({old}, {"javascript", "typescript"}, {"c", "cpp"})


def _complaint(scan: ScanResult, path: str) -> str | None:
    """Returns the scanner's warning about a file. Semgrep names the file only in its text."""
    named = re.compile(rf"(^|[\s'\"`]|\./|/workspace/){re.escape(path)}(?![\w/]|\.\w)")
    about = (one for one in scan.complaints if one.path == path or named.search(one.text))
    return next((one.text or "no cause given" for one in about), None)


def file_hits(path: str, content: bytes | None, found: Sequence[Hit]) -> FileHits:
    lines = dict(enumerate(text_of(content).split("\n"), 1))
    hits = [replace(hit, code=lines.get(hit.line, "").strip()) for hit in found]
    return FileHits(hits, _functions(path, content or b""))


def _functions(path: str, content: bytes) -> list[FunctionSpan]:
    """Lists a file's functions. If it cannot be parsed, the whole file counts as one."""
    from codefix.index.parsing import parse

    if not language_of(path) or not isinstance(outline := parse(path, content), Outline):
        return []
    functions = (one for one in outline.definitions if one.kind in _FUNCTIONS)
    return [FunctionSpan(one.qualified, one.line, one.last_line) for one in functions]
