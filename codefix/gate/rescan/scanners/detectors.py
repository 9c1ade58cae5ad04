"""Runs the recipes' detectors before and after a change, for what no other scanner reproduces."""

from collections.abc import Sequence

from msgspec.structs import replace

from codefix.gate.interface import Workspace
from codefix.gate.rescan.hits import Comparison, FileHits, ScannedEdit, compare_pairs
from codefix.gate.rescan.scanners.comparing import file_hits
from codefix.recipes.detecting import Detectors
from codefix.source.edited import EditedTree
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding
from cypherfix_core.reports.scan import Detection, Hit, UnscannableError, can_scan

NAME = "CypherFix's own detector"


def compare_detected(
    edits: Sequence[Edit], claims: Sequence[Finding], workspace: Workspace, *, is_recipes: bool
) -> Comparison:
    """A detector knows only the forms that its recipe does, so it vouches for no other's fix."""
    before, after = Detectors(workspace.tree), Detectors(EditedTree(workspace.tree, edits))
    claimed = {claim.weakness for claim in claims}
    pairs, unread, moved = [], [], list(claims)
    for edit in edits:
        try:
            old = [] if edit.before is None else before.detect(edit.path)
            new = [] if edit.after is None else after.detect(edit.path)
        except UnscannableError as error:
            unread.append(f"{NAME} could not read {edit.path} ({error})")
            continue
        if can_scan(edit.path):  # Bandit has judged the rest
            new = [one for one in new if one.weakness in claimed]
        if not is_recipes:  # what it does not understand may have been made safe
            new = [one for one in new if one.is_certain]
        moved = [_at_its_place(claim, edit.path, old) for claim in moved]
        sides = _hits(edit.path, edit.before, old), _hits(edit.path, edit.after, new)
        pairs.append(ScannedEdit(edit, *sides, is_test_file(edit.path)))
    found = compare_pairs(pairs, moved)
    seen = [claim for claim, its in zip(claims, moved, strict=True) if its in found.reproduced]
    if seen and not is_recipes:
        unread.append(f"{NAME} no longer sees it, but may miss the same flaw in another form")
    return replace(found, reproduced=seen, unknown=unread)


def _at_its_place(claim: Finding, path: str, found: Sequence[Detection]) -> Finding:
    """Other scanners may point at where a text was built, or at any line of the file."""
    if not (place := claim.location) or place.path != path:
        return claim
    alike = [one for one in found if one.weakness == claim.weakness]
    meant = [one for one in alike if one.touches(place.line, place.end_line)]
    if any(replace(one, related=()).touches(place.line, place.end_line) for one in meant):
        return claim
    if meant:
        place = replace(place, line=meant[0].line, end_line=meant[0].end_line)
    elif any(one.is_file_wide for one in alike):
        place = replace(place, line=0)
    return replace(claim, location=place)


def _hits(path: str, content: bytes | None, found: Sequence[Detection]) -> FileHits:
    hits = [
        Hit(one.weakness, one.weakness, one.severity, one.line, one.end_line, "", one.description)
        for one in found
    ]
    return file_hits(path, content, hits)
