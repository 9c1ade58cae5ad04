"""Takes a session's candidates through the gate, whoever made them."""

from collections.abc import Sequence

from codefix.bench import SessionBench
from codefix.gate.interface import Candidate
from codefix.gate.verdict import judge
from codefix.git.checkout import Checkout
from codefix.jobs import Job, Workshop
from codefix.narrator import Narrator
from codefix.node import Shared
from cypherfix_core.events import GateRan, Phase
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Edit, Verdict


class Examiner:
    def __init__(
        self, job: Job, tree: Checkout, workshop: Workshop, node: Shared, narrator: Narrator
    ) -> None:
        self.bench = SessionBench(job.base, job.beneath, tree, workshop, node)
        self._job = job
        self._sandbox = workshop.sandbox
        self._narrator = narrator
        self._verdicts: dict[Candidate, Verdict] = {}

    def examine(
        self, candidate: Candidate, summary: str, left_open: Sequence[str] = ()
    ) -> Change | Fix:
        """A change that may be published, or the failure that blocks it."""
        narrator = self._narrator
        verdict = self._verdicts[candidate] = self._verdicts.get(candidate) or judge(
            candidate,
            self.bench,
            secrets=narrator.secrets,
            on_check=lambda name: narrator.enter(Phase.VERIFYING_FIX, f"checking {name}"),
        )
        narrator.report(GateRan(narrator.id, verdict))
        diff = self.diff(candidate.edits)
        if failure := verdict.failure:
            reason = f"the {failure.name} check failed: {failure.detail}"
            return Fix(narrator.id, Outcome.FAILED, reason, verdict, diff)
        return Change(
            remediation_id=narrator.id,
            repository=self._job.base.repository.name,
            base_commit=self._job.base.commit,
            patch=self.bench.patch(candidate.edits),
            diff=diff,
            paths=tuple(edit.path for edit in candidate.edits),
            origin=candidate.origin,
            summary=narrator.mask(summary),
            fixed=tuple(claim.id for claim in candidate.claims),
            left_open=tuple(dict.fromkeys(map(narrator.mask, left_open))),
            verdict=verdict,
            sandbox=self._sandbox,
            test_command=self._job.base.repository.test_command,
        )

    def diff(self, edits: Sequence[Edit]) -> str:
        patch = self.bench.patch(edits) if edits else b""
        return self._narrator.mask(patch.decode(errors="replace"))
