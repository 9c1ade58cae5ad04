"""One fix session: a remediation in, a change that passed the gate out, or the reason why not."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from codefix.approval import Approval, UnansweredError
from codefix.bench import SessionBench
from codefix.examiner import Examiner
from codefix.gate.interface import Candidate
from codefix.git.checkout import Checkout, check_out, edits_in
from codefix.git.command import GitError
from codefix.git.mirror import Mirror
from codefix.jobs import Job, Rival, Workshop
from codefix.locate import follow, locate
from codefix.narrator import Narrator, Owner
from codefix.node import Shared
from codefix.packages.interface import PackageError
from codefix.packages.upgrading import is_made_in, is_upgrade, propose_upgrade
from codefix.recipes.catalog import propose
from codefix.replay import replay
from codefix.tools.blocks import block_for
from cypherfix_core.events import Phase
from cypherfix_core.llm.interface import Model
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Edit, Origin
from cypherfix_core.records.findings import Finding
from cypherfix_core.reported_secrets import secrets_at


def run_session(
    job: Job, workshop: Workshop, node: Shared, owner: Owner, model: Model | None
) -> Change | Fix:
    narrator = Narrator(job.remediation.id, owner, workshop.secrets)
    narrator.enter(Phase.CLONING_REPO, f"checking out {job.base.branch}")
    node.prepare(job.base)
    with check_out(
        Mirror(workshop.mirrors, job.base.repository), job.base.commit, workshop.work
    ) as checkout:
        narrator.secrets += secrets_at(job.secrets_at, checkout)
        try:
            return _Session(job, checkout, workshop, node, narrator).run(model)
        except UnansweredError as error:
            return Fix(narrator.id, Outcome.STOPPED, str(error))


class _Attempt(Struct, frozen=True):
    """What came of the try that costs nothing: a recipe, or a model's earlier change."""

    result: Change | Fix
    needs_person: bool = False  # for whatever it left undone
    breaking_upgrade: tuple[Edit, ...] = ()  # which a model may adapt the code to

    @property
    def is_final(self) -> bool:
        result = self.result
        if isinstance(result, Change):
            return not result.left_open or self.needs_person
        return result.outcome is Outcome.NO_FIX or (self.needs_person and result.verdict is None)


class _Session:
    def __init__(
        self, job: Job, checkout: Checkout, workshop: Workshop, node: Shared, narrator: Narrator
    ) -> None:
        self._job = job
        self._checkout = checkout
        self._workshop = workshop
        self._node = node
        self._narrator = narrator
        self._approval = Approval(narrator, of_each_edit=job.asks_each_edit)
        self._examiner = Examiner(job, checkout, workshop, node, narrator)
        self._end = partial(Fix, narrator.id)

    def run(self, model: Model | None) -> Change | Fix:
        for path in self._job.remediation.files:
            if obstacle := self._checkout.obstacle(path):
                return self._end(Outcome.SKIPPED, f"needs a person: {obstacle}")
        findings = self._find_again()
        if self._job.findings and not findings:
            gone = f"the reported code is no longer on {self._job.base.branch}"
            return self._end(Outcome.NO_FIX, gone)

        if rival := next(filter(self._has_made_it, self._job.rivals), None):
            return self._end(Outcome.SKIPPED, f"{rival.url} is open, and makes this upgrade")

        if earlier := self._job.earlier:
            first = _Attempt(self._by_replay(earlier, findings))
        else:
            first = self._by_recipe(findings)
        if model is None or first.is_final:
            return first.result
        second = self._by_agent(model, findings, first)
        gave_up = isinstance(second, Fix) and second.outcome is not Outcome.STOPPED
        return first.result if isinstance(first.result, Change) and gave_up else second

    def _has_made_it(self, rival: Rival) -> bool:
        theirs = replace(self._job.base, commit=rival.commit)
        mirror = Mirror(self._workshop.mirrors, theirs.repository)
        try:
            self._node.prepare(theirs)
            with check_out(mirror, theirs.commit, self._workshop.work) as tree:
                bench = SessionBench(theirs, (), tree, self._workshop, self._node)
                return is_made_in(self._job.findings, tree, partial(bench.site, ()))
        except (GitError, PackageError):
            return False

    def _find_again(self) -> list[Finding]:
        """Applies the changes beneath, and returns the findings at their lines in the result."""
        checkout = self._checkout
        on_base = {path: checkout.read(path) for path in self._job.remediation.files}
        for change in self._job.beneath:
            checkout.apply(change.patch)
        findings = [] if on_base else list(self._job.findings)
        for path, content in on_base.items():
            if content is not None:
                here = [f for f in self._job.findings if f.location and f.location.path == path]
                findings += follow(locate(here, content), content, checkout.read(path) or b"")
        return findings

    def _by_recipe(self, findings: Sequence[Finding]) -> _Attempt:
        self._narrator.enter(Phase.IMPLEMENTING_FIX, "trying a recipe")
        if not findings:
            return _Attempt(self._end(Outcome.SKIPPED, "needs a model: no scanner reported it"))
        if all(map(is_upgrade, findings)):
            bench = self._examiner.bench
            open_site = partial(bench.site, ())
            proposal = propose_upgrade(findings, bench.tree, open_site, bench.unstacked_versions)
        else:
            proposal = propose(findings, self._checkout)
        unfixed = [declined for declined in proposal.declined if not declined.already_fixed]
        needs_person = bool(unfixed) and all(one.needs_person for one in unfixed)
        if not proposal.edits:
            reasons = "; ".join(dict.fromkeys(one.reason for one in proposal.declined))
            if not unfixed:
                return _Attempt(self._end(Outcome.NO_FIX, self._narrator.mask(reasons)))
            needs = f"needs a {'person' if needs_person else 'model'}: {reasons}"
            return _Attempt(self._end(Outcome.SKIPPED, self._narrator.mask(needs)), needs_person)
        by_id = {finding.id: finding for finding in findings}
        claims = tuple(by_id[key] for key in proposal.fixed)
        left_open = [f"{by_id[one.finding_id].location}: {one.reason}" for one in unfixed]
        candidate = Candidate(proposal.edits, claims, proposal.origin)
        result = self._offer(candidate, proposal.summary, left_open)
        failure = result.verdict and result.verdict.failure
        breaks = proposal.origin is Origin.UPGRADE and failure and failure.name == "tests"
        return _Attempt(result, needs_person, proposal.edits if breaks else ())

    def _by_replay(self, earlier: Change, findings: Sequence[Finding]) -> Change | Fix:
        self._narrator.enter(Phase.IMPLEMENTING_FIX, "applying the model's earlier change")
        edits = replay(self._edits_of(earlier), self._checkout)
        if edits is None:
            clash = "needs a model: other changes have since touched the lines that its fix changes"
            return self._end(Outcome.SKIPPED, clash, diff=earlier.diff)
        if not edits:
            return self._end(Outcome.NO_FIX, f"its fix is already on {self._job.base.branch}")
        claims = tuple(one for one in findings if one.id in earlier.fixed)
        newer = [
            f"{one.location or one.title}: found since" for one in findings if one not in claims
        ]
        return self._offer(Candidate(edits, claims, Origin.AGENT), earlier.summary, newer)

    def _edits_of(self, change: Change) -> tuple[Edit, ...]:
        base = replace(self._job.base, commit=change.base_commit)
        self._node.prepare(base)
        mirror = Mirror(self._workshop.mirrors, base.repository)
        return edits_in(change.patch, mirror, base.commit, self._workshop.work)

    def _offer(
        self, candidate: Candidate, summary: str, left_open: Sequence[str] = ()
    ) -> Change | Fix:
        """A change that comes whole is checked first, so that nobody is asked about a bad one."""
        result = self._examiner.examine(candidate, summary, left_open)
        for edit in candidate.edits if isinstance(result, Change) else ():
            self._approval.show(block := block_for(edit, self._narrator.secrets))
            if objection := self._approval.objection(block):
                reason = f"needs a person: the edit to {edit.path} was rejected: {objection}"
                return self._end(Outcome.SKIPPED, reason, diff=result.diff)
        return result

    def _by_agent(self, model: Model, findings: Sequence[Finding], first: _Attempt) -> Change | Fix:
        # Most sessions never get here, and an actor is the lighter for it.
        from codefix.agent.brief import write_brief
        from codefix.agent.hands import Hands
        from codefix.agent.loop import Agent
        from codefix.agent.workplace import workplace

        self._narrator.enter(Phase.EXPLORING_CODEBASE, "reading the code")
        with workplace(
            self._job, self._checkout, self._workshop, self._node, self._narrator.secrets
        ) as (workspace, toolbox):
            hands = Hands(toolbox, workspace, self._approval, self._narrator)
            if objection := hands.adopt(first.breaking_upgrade):
                return self._end(Outcome.SKIPPED, f"needs a person: {objection}")
            remediation, bench = self._job.remediation, self._examiner.bench
            brief = write_brief(
                remediation, findings, first.result, toolbox, bench, bool(hands.edits)
            )
            return Agent(model, findings, hands, self._examiner, self._narrator).run(brief)
