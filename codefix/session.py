"""One fix session: a remediation in, a change that passed the gate out, or the reason why not."""

from collections.abc import Callable, Sequence

from codefix.bench import SessionBench
from codefix.gate.interface import Candidate
from codefix.gate.verdict import judge
from codefix.git.checkout import Checkout, check_out
from codefix.git.mirror import Mirror
from codefix.jobs import Job, Workshop
from codefix.locate import follow, locate
from codefix.node import Shared
from codefix.recipes.catalog import propose
from codefix.recipes.interface import Proposal
from codefix.reported_secrets import secrets_at
from cypherfix_core.events import Event, Phase, PhaseEntered
from cypherfix_core.masking import mask
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change
from cypherfix_core.records.findings import Finding


class Session:
    def __init__(
        self, job: Job, workshop: Workshop, node: Shared, report: Callable[[Event], object]
    ) -> None:
        self._job = job
        self._id = job.remediation.id
        self._workshop = workshop
        self._node = node
        self._report = report
        self._secrets = workshop.secrets

    def run(self) -> Change | Fix:
        base = self._job.base
        self._enter(Phase.CLONING_REPO, f"checking out {base.branch}")
        self._node.prepare(base)
        mirror = Mirror(self._workshop.mirrors, base.repository)
        with check_out(mirror, base.commit, self._workshop.work) as checkout:
            self._secrets += secrets_at(self._job.secrets_at, checkout)
            return self._fix(checkout)

    def _fix(self, checkout: Checkout) -> Change | Fix:
        for path in self._job.remediation.files:
            if obstacle := checkout.obstacle(path):
                return Fix(self._id, Outcome.SKIPPED, f"needs a person: {obstacle}")
        findings = self._find_again(checkout)
        if not findings:
            gone = f"the reported code is no longer on {self._job.base.branch}"
            return Fix(self._id, Outcome.NO_FIX, gone)

        self._enter(Phase.IMPLEMENTING_FIX, "trying a recipe")
        proposal = propose(findings, checkout)
        if proposal.edits:
            return self._check(proposal, findings, checkout)
        reasons = self._mask("; ".join(dict.fromkeys(one.reason for one in proposal.declined)))
        if all(declined.already_fixed for declined in proposal.declined):
            return Fix(self._id, Outcome.NO_FIX, reasons)
        return Fix(self._id, Outcome.SKIPPED, f"needs a model: {reasons}")

    def _find_again(self, checkout: Checkout) -> list[Finding]:
        """Applies the changes beneath, and returns the findings at their lines in the result."""
        on_base = {path: checkout.read(path) for path in self._job.remediation.files}
        for change in self._job.beneath:
            checkout.apply(change.patch)
        findings = []
        for path, content in on_base.items():
            if content is not None:
                here = [f for f in self._job.findings if f.location and f.location.path == path]
                findings += follow(locate(here, content), content, checkout.read(path) or b"")
        return findings

    def _check(
        self, proposal: Proposal, findings: Sequence[Finding], checkout: Checkout
    ) -> Change | Fix:
        by_id = {finding.id: finding for finding in findings}
        verdict = judge(
            Candidate(
                proposal.edits, tuple(map(by_id.__getitem__, proposal.fixed)), proposal.origin
            ),
            SessionBench(self._job, checkout, self._workshop, self._node),
            secrets=self._secrets,
            on_check=lambda name: self._enter(Phase.VERIFYING_FIX, f"checking {name}"),
        )
        patch = checkout.patch(proposal.edits)
        diff = self._mask(patch.decode(errors="replace"))
        if failure := verdict.failure:
            reason = f"the {failure.name} check failed: {failure.detail}"
            return Fix(self._id, Outcome.FAILED, reason, verdict, diff)
        left_open = (
            self._mask(f"{by_id[declined.finding_id].location}: {declined.reason}")
            for declined in proposal.declined
            if not declined.already_fixed
        )
        return Change(
            remediation_id=self._id,
            base_commit=self._job.base.commit,
            patch=patch,
            diff=diff,
            paths=tuple(edit.path for edit in proposal.edits),
            origin=proposal.origin,
            summary=self._mask(proposal.summary),
            fixed=proposal.fixed,
            left_open=tuple(dict.fromkeys(left_open)),
            verdict=verdict,
            sandbox=self._workshop.sandbox,
            test_command=self._job.base.repository.test_command,
        )

    def _enter(self, phase: Phase, description: str) -> None:
        self._report(PhaseEntered(self._id, phase, description))

    def _mask(self, text: str) -> str:
        return mask(text, self._secrets)
