"""Takes a session's candidates through the gate, whoever made them."""

from collections.abc import Sequence

from msgspec.structs import replace

from codefix.gate.attack.check import check_attack
from codefix.gate.interface import Candidate
from codefix.gate.verdict import judge, presentable
from codefix.packages.upgrading import manifests_id
from codefix.session.jobs import Job
from codefix.session.reporter import Reporter
from codefix.workspace.workspace import LocalWorkspace
from cypherfix_core.events import GateRan, Phase
from cypherfix_core.masking import mask, secrets_by_context
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.changes import Change, Edit, Harness, Result, Verdict
from sandbox.interface import SandboxChoice

_UNCHECKED = Verdict((), verified=False, reason="not checked yet")


class Checker:
    def __init__(
        self, job: Job, workspace: LocalWorkspace, sandbox: SandboxChoice, reporter: Reporter
    ) -> None:
        self._workspace = workspace
        self._job = job
        self._sandbox = sandbox
        self._reporter = reporter
        self._verdicts: dict[Candidate, Verdict] = {}

    def check(
        self,
        candidate: Candidate,
        summary: str,
        left_open: Sequence[str] = (),
        replaced: Sequence[Harness] = (),
    ) -> Change | SessionOutcome:
        """A change that may be published, or the failure that blocks it.

        Nobody can tell a faulty harness that was `replaced` from one that was in the way. So a
        change that fails one is a draft, and keeps no harness by which a replay could verify it.
        """
        reporter = self._reporter
        if self._job.defers_gate:
            return self._change(candidate, summary, left_open, _UNCHECKED)
        verdict = self.judge(candidate)
        if not verdict.failure and (doubted := self._doubted(verdict, candidate, replaced)):
            verdict, candidate = doubted, replace(candidate, harnesses=())
            summary = f"{summary} Note that {verdict.reason}"
        reporter.report(GateRan(reporter.id, verdict))
        if failure := verdict.failure:
            reason = f"the {failure.name} check failed: {failure.detail}"
            return SessionOutcome(Outcome.FAILED, reason, verdict, self.diff(candidate.edits))
        return self._change(candidate, summary, left_open, verdict)

    def judge(self, candidate: Candidate) -> Verdict:
        reporter = self._reporter
        verdict = self._verdicts[candidate] = self._verdicts.get(candidate) or judge(
            candidate,
            self._workspace,
            secrets=reporter.secrets,
            on_check=lambda name: reporter.enter(Phase.VERIFYING_FIX, f"checking {name}"),
            confirms_failure=self._job.confirms_failure,
        )
        return verdict

    def _change(
        self, candidate: Candidate, summary: str, left_open: Sequence[str], verdict: Verdict
    ) -> Change:
        reporter, repository = self._reporter, self._job.base.repository
        is_separate = repository.pull_policy.separate_upgrades
        return Change(
            remediation_id=reporter.id,
            repository=repository.name,
            base_commit=self._job.base.commit,
            patch=self._workspace.patch(candidate.edits),
            diff=self.diff(candidate.edits),
            paths=tuple(edit.path for edit in candidate.edits),
            origin=candidate.origin,
            summary=reporter.mask(summary),
            fixed=tuple(claim.id for claim in candidate.claims),
            left_open=tuple(dict.fromkeys(map(reporter.mask, left_open))),
            verdict=verdict,
            harnesses=candidate.harnesses,
            sandbox=self._sandbox,
            test_command=repository.test_command,
            manifests="" if is_separate else manifests_id(self._job.findings, self._workspace.tree),
            revision=self._job.revision,
        )

    def _doubted(
        self, verdict: Verdict, candidate: Candidate, replaced: Sequence[Harness]
    ) -> Verdict | None:
        """The verdict without its attack, if the change fails a harness that was replaced."""
        if not replaced:
            return None
        attack = check_attack(replace(candidate, harnesses=tuple(replaced)), self._workspace).check
        if attack.result is not Result.FAILED:
            return None
        # The detail is published, and the attack's own may quote a payload that still works.
        detail = "the model replaced a harness that this change fails"
        output = f"{attack.detail}\n\n{attack.output}"
        doubt = presentable(
            replace(attack, result=Result.SKIPPED, detail=detail, output=output),
            self._reporter.secrets,
        )
        checks = tuple(doubt if one.name == doubt.name else one for one in verdict.checks)
        return Verdict(checks, verified=False, reason=doubt.detail)

    def diff(self, edits: Sequence[Edit]) -> str:
        patch = self._workspace.patch(edits) if edits else b""
        # A hunk may start below the name that marks a value as a secret.
        files = (side for edit in edits for side in (edit.before, edit.after) if side)
        found = (secrets_by_context(file.decode(errors="replace")) for file in files)
        unnamed = [value for lines in found for values in lines.values() for value in values]
        return mask(patch.decode(errors="replace"), [*self._reporter.secrets, *unnamed])
