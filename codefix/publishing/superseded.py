"""Tells whether a remediation's findings were fixed on the base without its pull request."""

from collections.abc import Sequence

from codefix.git.base import Base
from codefix.git.checkout import Checkout
from codefix.git.command import GitError
from codefix.packages.placing import placed
from codefix.packages.upgrading import is_upgrade, preview_upgrade
from codefix.recipes.detecting import Detectors
from codefix.session.jobs import Job
from codefix.session.precheck import before_fixing, find_again, without_edits
from cypherfix_core.records.campaigns import Fix, Outcome, SessionOutcome, Tracked
from cypherfix_core.records.changes import Change
from cypherfix_core.records.findings import Finding
from cypherfix_core.reports import builtin
from cypherfix_core.reports.formats import bandit
from cypherfix_core.reports.scan import UnscannableError, can_scan, scan_file
from cypherfix_core.store.findings import Findings


def is_superseded(
    tracked: Tracked, change: Change | None, base: Base, tree: Checkout, stored: Findings
) -> bool:
    """`tree` is the base's. Whatever leaves a doubt is a no."""
    if change and not change.left_open and _holds(tree, change):
        return True
    remediation = tracked.remediation
    findings = placed(stored.get(remediation.finding_ids))
    if not findings or not all(finding.location for finding in findings):
        return False
    job = Job(remediation, findings, base, ())
    outcome = before_fixing(job, tree, find_again(job, tree, tree.apply))
    if not all(map(is_upgrade, findings)):
        return _is_nothing_to_fix(outcome) and _left_no_trace(findings, tree, stored)
    if outcome:
        return _is_nothing_to_fix(outcome)
    if (proposal := preview_upgrade(findings, tree)) is None:  # only its package tool can tell
        return _is_nothing_to_fix(tracked.last_fix)
    return not proposal.edits and _is_nothing_to_fix(without_edits(job, tree, findings, proposal))


def _is_nothing_to_fix(ending: SessionOutcome | Fix | None) -> bool:
    return ending is not None and ending.outcome is Outcome.NO_FIX


def _holds(tree: Checkout, change: Change) -> bool:
    def applies(*how: str) -> bool:
        try:
            tree.apply(change.patch, "--check", *how)
        except GitError:
            return False
        return True

    return applies("--reverse") and not applies()


def _left_no_trace(findings: Sequence[Finding], tree: Checkout, stored: Findings) -> bool:
    """A line that was edited may be as flawed as before, so its scanner must have looked again."""
    for path in {one.location.path for one in findings if one.location}.intersection(tree.paths):
        here = [one for one in findings if one.location and one.location.path == path]
        try:
            seen = _weaknesses_in(path, tree)
        except UnscannableError:
            return False
        if any(one.tool not in (bandit.NAME, builtin.TOOL) for one in here):
            seen.update(
                one.weakness
                for one in stored.open()  # these among them, until a later report leaves them out
                if one.location
                and (one.repository, one.location.path) == (here[0].repository, path)
            )
        if any(one.weakness in seen for one in here):
            return False
    return True


def _weaknesses_in(path: str, tree: Checkout) -> set[str]:
    """What the built-in scan sees in a file, or cannot rule out."""
    found: set[str] = {one.weakness for one in Detectors(tree).detect(path)}
    if can_scan(path):
        if (scan := scan_file(path, tree.read(path) or b"")).error:
            raise UnscannableError(scan.error)
        found.update(hit.weakness for hit in scan.hits)
    return found
