"""Takes a person's or another tool's change through the gate, or tries a harness on the base."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.attack.interface import Reproduction
from codefix.gate.attack.places import places_of
from codefix.gate.attack.reproduction import reproduce
from codefix.gate.interface import Candidate
from codefix.git.checkout import Checkout
from codefix.git.outside import apply_branch, apply_patch
from codefix.session.checker import Checker
from codefix.session.jobs import Job
from codefix.session.precheck import before_fixing, find_again
from codefix.session.reporter import Reporter
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.workspace import open_workspace
from cypherfix_core.errors import ConflictError, InputError
from cypherfix_core.events import Event, PhaseEntered
from cypherfix_core.prose import listed
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Check, Edit, Harness, Origin, Result, Verdict
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.forges import Forge
from cypherfix_core.reported_secrets import secrets_at
from sandbox.cancellation import alone


class Submission(Struct, frozen=True):
    """With neither a patch nor a branch, its first harness is tried on the base."""

    patch: bytes | None = None
    branch: str | None = None
    harnesses: tuple[Harness, ...] = ()

    @property
    def has_change(self) -> bool:
        return self.patch is not None or self.branch is not None


class Judged(Struct, frozen=True):
    fix: Fix  # as a dry run would end
    reproduction: Reproduction | None = None  # of a harness alone


def check_outside(
    job: Job, submission: Submission, config: NodeConfig, forge: Forge, tell: Callable[[str], None]
) -> Judged:
    key = job.remediation.id
    with alone(), open_workspace(job.base, config, Node(config, forge)) as workspace:
        secrets = config.secrets + secrets_at(job.secrets_at, workspace.tree)
        reporter = Reporter(key, _PhaseLog(tell), secrets)
        findings = tuple(find_again(job, workspace.tree, workspace.stack))
        if outcome := before_fixing(job, workspace.tree, findings):
            raise ConflictError(reporter.mask(f"{key}: cannot be checked; {outcome.reason}"))
        shown = tuple(_masked(harness, reporter) for harness in submission.harnesses)
        if not submission.has_change:
            tell("Attacking the base")
            found = reproduce(submission.harnesses[0], findings, workspace)
            return _reproduced(found, findings, shown[0], reporter)
        edits = _edits(job, submission, config, forge, workspace.tree)
        candidate = Candidate(edits, findings, Origin.OUTSIDE, submission.harnesses)
        result = Checker(job, workspace, config.sandbox, reporter).check(candidate, "")
    if isinstance(result, Change):
        fix = Fix.of(result, Outcome.SKIPPED, result.standing)
    else:
        fix = result.as_fix(key)
    return Judged(replace(fix, harnesses=shown))


def _masked(harness: Harness, reporter: Reporter) -> Harness:
    ordinary = tuple(map(reporter.mask, harness.ordinary))
    return replace(harness, source=reporter.mask(harness.source), ordinary=ordinary)


def _edits(
    job: Job, submission: Submission, config: NodeConfig, forge: Forge, base: Checkout
) -> tuple[Edit, ...]:
    with config.check_out(job.base) as changed:
        if submission.branch is not None:
            apply_branch(changed, submission.branch, job.base, forge)
        else:
            apply_patch(changed, submission.patch or b"", job.base)
        if edits := changed.edits_from(base):
            return edits
    raise InputError(f"{submission.branch or 'the patch'} changes nothing on {job.base.branch}")


def _reproduced(
    found: Reproduction, findings: Sequence[Finding], harness: Harness, reporter: Reporter
) -> Judged:
    outcome, result = Outcome.SKIPPED, Result.SKIPPED
    if found.reproduces is None:
        outcome, result = Outcome.FAILED, Result.FAILED
        said = f"could not be tried: {found.problem}"
    elif found.reproduces:
        said = f"reproduces: {len(found.worked)} of {found.tried} payloads worked"
        if found.problem:
            said += f"; this harness can verify no fix: {found.problem}"
        elif missed := places_of(one for one in findings if one.id in found.missed):
            said += f"; but this harness shows nothing of {listed(missed)}"
    else:
        said = f"does not reproduce with this harness: {found.problem}"
    reason = reporter.mask(f"the finding {said}")
    attack = Check("attack", result, reason, reporter.mask(found.output))
    verdict = Verdict((attack,), verified=False, reason=reason)
    fix = Fix(reporter.id, outcome, reason, verdict, harnesses=(harness,))
    return Judged(fix, replace(found, worked=tuple(map(reporter.mask, found.worked))))


class _PhaseLog:
    """An `EventLog` that stores nothing, and through which nobody guides or decides."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell

    def report(self, *events: Event) -> None:
        for event in events:
            if isinstance(event, PhaseEntered):
                self._tell(event.description.capitalize())

    def guidance(self, remediation_id: str) -> Sequence[str]:
        return ()

    def decision(self, remediation_id: str, block_id: str) -> None:
        return None

    def decide(self, decision: object) -> bool:
        return False
