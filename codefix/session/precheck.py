"""Says why there is nothing to try, from a checkout alone. Its reasons are not yet masked."""

from collections.abc import Callable, Sequence

from codefix.git.checkout import Checkout
from codefix.recipes.interface import Proposal
from codefix.session.absence import doubt
from codefix.session.jobs import Job
from codefix.source.locate import follow, locate
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.findings import Finding


def find_again(job: Job, tree: Checkout, apply: Callable[[bytes], None]) -> list[Finding]:
    """Applies the changes beneath to `tree`, and gives the findings at their lines there."""
    on_base = {path: tree.read(path) for path in job.remediation.files}
    for change in job.beneath:
        apply(change.patch)
    findings = [] if on_base else list(job.findings)
    for path, content in on_base.items():
        if content is not None:
            here = [one for one in job.findings if one.location and one.location.path == path]
            findings += follow(locate(here, content), content, tree.read(path) or b"")
    return findings


def before_fixing(job: Job, tree: Checkout, findings: Sequence[Finding]) -> SessionOutcome | None:
    """`findings` are those that were found again."""
    if obstacle := next(filter(None, map(tree.obstacle, job.remediation.files)), None):
        return SessionOutcome(Outcome.SKIPPED, f"needs a person: {obstacle}")
    if job.findings and not findings:
        gone = f"the reported code is no longer on {job.base.branch}"
        return _absent(job, tree, job.findings, gone)
    return None


def without_edits(
    job: Job, tree: Checkout, findings: Sequence[Finding], proposal: Proposal
) -> SessionOutcome:
    """For a recipe or an upgrade that declined every finding."""
    reasons = "; ".join(dict.fromkeys(one.reason for one in proposal.declined))
    if all(one.already_fixed for one in proposal.declined):
        absent = {one.finding_id for one in proposal.declined if one.is_absent}
        return _absent(job, tree, [one for one in findings if one.id in absent], reasons)
    who = "person" if needs_person(proposal) else "model"
    return SessionOutcome(Outcome.SKIPPED, f"needs a {who}: {reasons}", hint=proposal.hint)


def needs_person(proposal: Proposal) -> bool:
    """Whether a model could do nothing about what the proposal declined."""
    unfixed = [one for one in proposal.declined if not one.already_fixed]
    return all(one.needs_person for one in unfixed) if unfixed else not proposal.edits


def _absent(job: Job, tree: Checkout, findings: Sequence[Finding], gone: str) -> SessionOutcome:
    if why := doubt(findings, tree, job.base.branch):
        return SessionOutcome(Outcome.SKIPPED, f"needs a person: {why}")
    return SessionOutcome(Outcome.NO_FIX, gone)
