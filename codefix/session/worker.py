"""The part of a session that touches files and runs code: recipes, the agent's tools, the gate."""

import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from contextvars import copy_context
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from codefix.agent.brief import (
    write_attempt,
    write_brief,
    write_feedback,
    write_harness_brief,
    write_hint,
)
from codefix.agent.evidence import supported
from codefix.agent.interface import Briefing, EditState
from codefix.agent.limits import READS_AT_ONCE
from codefix.gate.interface import Candidate
from codefix.gate.suites.detection import as_run_for, detect_suites
from codefix.git.command import GitError
from codefix.index.questions import Overlay, Question
from codefix.packages.interface import PackageError
from codefix.packages.upgrading import is_made_in, is_upgrade, made_beneath, propose_upgrade
from codefix.recipes.catalog import propose
from codefix.session.checker import Checker
from codefix.session.jobs import CompetingPullRequest, Job
from codefix.session.precheck import before_fixing, find_again, needs_person, without_edits
from codefix.session.replay import replay
from codefix.session.reporter import EventLog, Reporter
from codefix.session.session import Attempt
from codefix.tools.blocks import Proposed, block_for
from codefix.tools.harnesses import Harnesses
from codefix.tools.shell import Shell
from codefix.tools.toolbox import CHANGING_TOOLS, SPECS, Toolbox
from codefix.tools.working_copy import WorkingCopy
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import SharedWork
from codefix.workspace.workspace import open_workspace
from cypherfix_core.errors import CypherFixError
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.changes import Change, Edit, Origin
from cypherfix_core.reported_secrets import secrets_at
from cypherfix_core.waiting import reporting_waits, waiting
from sandbox.cancellation import cancelled_by, detached

T = TypeVar("T")


class SessionWorker:
    """A `Worker`. `start` comes first, and `start_agent` or the like before any tool."""

    def __init__(self, config: NodeConfig, node: SharedWork, log: EventLog) -> None:
        self.config = config
        self.node = node
        self._reporter = Reporter("", log, config.secrets)  # the campaign's own, until `start`
        self._applied: tuple[Edit, ...] = ()  # what the agent starts from
        self._hint = ""
        self._undecided: tuple[Proposed, ...] = ()
        self._files = ExitStack()
        self._busy = threading.Lock()
        self._closed = threading.Event()

    def call(self, step: Callable[["SessionWorker"], T]) -> T:
        """Runs a step so that `close` can end it, and reports what it waits for."""
        with self._busy, cancelled_by(self._closed), reporting_waits(self._reporter.report_wait):
            return step(self)

    def close(self) -> None:
        """From any thread. It returns when the session's commands and files are gone."""
        self._closed.set()
        with self._busy:
            self._files.close()

    def start(self, job: Job) -> tuple[tuple[str, ...], SessionOutcome | None]:
        self._job, reporter = job, self._reporter
        reporter.id = job.remediation.id
        workspace = self._files.enter_context(open_workspace(job.base, self.config, self.node))
        self._workspace = workspace
        reporter.secrets += secrets_at(job.secrets_at, workspace.tree)
        self._checker = Checker(job, workspace, self.config.sandbox, reporter)
        self._findings = find_again(job, workspace.tree, workspace.stack)
        self._harnesses = Harnesses(self._findings, workspace, job.harnesses)
        outcome = before_fixing(job, workspace.tree, self._findings)
        if not outcome and (other := next(filter(self._has_made_it, job.competitors), None)):
            reason = f"{other.url} is open, and makes this upgrade"
            outcome = SessionOutcome(Outcome.SKIPPED, reason)
        return reporter.secrets, outcome and self._masked(outcome)

    def attempt(self) -> Attempt:
        if self._job.to_check:
            return Attempt(self._check_together(self._job.to_check))
        return self._by_replay(earlier) if (earlier := self._job.earlier) else self._by_recipe()

    def start_agent(self, earlier: Change | SessionOutcome) -> Briefing:
        self._harnesses.findings = tuple(self._findings)
        self._open_toolbox(may_edit=True)
        job, workspace, is_applied = self._job, self._workspace, bool(self._applied)
        is_upgraded = is_applied and bool(self._findings) and all(map(is_upgrade, self._findings))
        if job.feedback:
            past = write_feedback(job.feedback, earlier, is_applied=is_applied)
        else:
            past = write_attempt(earlier, is_applied=is_applied)
        brief = write_brief(
            job.remediation, self._harnesses, past, self._toolbox, workspace, is_upgraded
        )
        brief += write_hint(earlier, self._hint)
        wants_test = workspace.has_sandbox and not (is_upgraded or self._harnesses.can_attack)
        return Briefing(brief, SPECS, CHANGING_TOOLS, self.keep(()), wants_test)

    def start_harness_writer(self) -> Briefing:
        self._open_toolbox(may_edit=False)
        brief = write_harness_brief(
            self._job.remediation, self._harnesses.findings, self._toolbox, self._workspace
        )
        return Briefing(brief, SPECS, CHANGING_TOOLS, None)

    def read(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        with ThreadPoolExecutor(READS_AT_ONCE) as threads:
            runs = [threads.submit(copy_context().run, self._toolbox.run, call) for call in calls]
        return [run.result().result for run in runs]

    def change(self, call: ToolCall) -> tuple[ToolResult, list[Block]]:
        run = self._toolbox.run(call)
        self._undecided = run.proposed
        return run.result, [proposed.block for proposed in run.proposed]

    def keep(self, block_ids: Collection[str]) -> EditState:
        for proposed in self._undecided:
            if proposed.block.block_id in block_ids:
                self._copy.keep(proposed.edit)
            else:
                self._copy.restore(proposed.edit.path)
        self._undecided = ()
        return hash(edits) if (edits := self._copy.edits) else None

    def diff(self) -> str:
        return self._checker.diff(self._copy.edits)

    def check(self, summary: str) -> Change | SessionOutcome:
        edits = self._copy.edits
        result = self._gate(Candidate(edits, tuple(self._findings), Origin.AGENT), summary)
        if isinstance(result, Change) and result.revision and self._job.feedback:
            edited = {edit.path for edit in {*edits} ^ {*self._applied}}
            paths = tuple(sorted(edited.union(result.revision.paths)))
            return replace(result, revision=replace(result.revision, paths=paths))
        return result

    def evidence(self, statement: str) -> str | None:
        if self._harnesses.reproduce_a_finding():
            return None
        return supported(statement, self._findings, self._copy)

    def _open_toolbox(self, *, may_edit: bool) -> None:
        """Commands may do anything to the agent's checkout, so the gate keeps to its own."""
        job, workspace, focus = self._job, self._workspace, self._job.remediation.files
        own = self._files.enter_context(self.config.check_out(job.base, workspace.stacked))
        self._copy = WorkingCopy(own.root, workspace.tree, self._reporter.secrets)
        for edit in self._applied:
            self._copy.keep(edit)
            self._copy.restore(edit.path)
        shell = Shell(self._copy, job.base.repository, focus, workspace.sandboxes)
        self._files.enter_context(closing(shell))
        self._toolbox = Toolbox(
            self._copy,
            shell if workspace.has_sandbox else None,
            self._look_up,
            focus,
            self._harnesses if self._harnesses.can_attack else None,
            may_edit=may_edit,
        )

    def _has_made_it(self, competitor: CompetingPullRequest) -> bool:
        base = replace(self._job.base, commit=competitor.commit)
        try:
            with open_workspace(base, self.config, self.node) as theirs:
                return is_made_in(self._job.findings, theirs.tree, partial(theirs.workdir, ()))
        except (GitError, PackageError):
            return False

    def _by_recipe(self) -> Attempt:
        findings, workspace = self._findings, self._workspace
        if not findings:
            return Attempt(SessionOutcome(Outcome.SKIPPED, "needs a model: no scanner reported it"))
        if all(map(is_upgrade, findings)):
            workdir = partial(workspace.workdir, ())
            proposal = propose_upgrade(
                findings, workspace.tree, workdir, workspace.unstacked_versions
            )
            if self._job.defers_gate and not proposal.edits:
                proposal = made_beneath(
                    findings, workspace.tree, workspace.unstacked_versions, proposal
                )
        else:
            list_refs = partial(self.node.action_refs, self._job.base)
            proposal = propose(findings, workspace.tree, list_refs)
        self._hint = self._reporter.mask(proposal.hint)
        if not proposal.edits and not proposal.fixed:
            outcome = without_edits(self._job, workspace.tree, findings, proposal)
            return Attempt(self._masked(outcome), needs_person(proposal))
        by_id = {finding.id: finding for finding in findings}
        claims = tuple(by_id[key] for key in proposal.fixed)
        unfixed = (one for one in proposal.declined if not one.already_fixed)
        left_open = [f"{by_id[one.finding_id].location}: {one.reason}" for one in unfixed]
        candidate = Candidate(
            proposal.edits, claims, proposal.origin, keeps_behaviour=proposal.keeps_behaviour
        )
        attempt = self._checked(candidate, proposal.summary, left_open)
        if isinstance(attempt.result, Change):
            change = replace(
                attempt.result,
                majors=proposal.majors,
                upgraded_to=proposal.upgraded_to,
                hint=self._hint,
            )
            attempt = replace(attempt, result=change)
        if self._job.defers_gate:
            self._test_base_ahead(candidate.edits)
            self._reporter.report_wait("the other upgrades, to be tested together")
            return attempt
        harnesses = self._harnesses
        harnesses.findings = claims
        is_unverified = isinstance(attempt.result, Change) and not attempt.result.verdict.verified
        wants_harness = (
            is_unverified and harnesses.can_attack and not harnesses.reproduce_a_finding()
        )
        return replace(attempt, needs_person=needs_person(proposal), wants_harness=wants_harness)

    def _by_replay(self, earlier: Change) -> Attempt:
        base = replace(self._job.base, commit=earlier.base_commit)
        detached(lambda: self.node.prepare(base))
        edits = replay(self.config.edits_in(earlier.patch, base), self._workspace.tree)
        if edits is None:
            clash = "needs a model: other changes have since touched the lines that its fix changes"
            return Attempt(SessionOutcome(Outcome.SKIPPED, clash, diff=earlier.diff))
        if not edits:
            return Attempt(SessionOutcome(Outcome.NO_FIX, f"its fix is already on {base.branch}"))
        claims = tuple(one for one in self._findings if one.id in earlier.fixed)
        newer = (one for one in self._findings if one not in claims)
        left_open = [f"{one.location or one.title}: found since" for one in newer]
        return self._checked(Candidate(edits, claims, Origin.AGENT), earlier.summary, left_open)

    def _check_together(self, changes: Sequence[Change]) -> SessionOutcome:
        """Every claim is checked on the last state, as one upgrade can undo another."""
        job, workspace = self._job, self._workspace
        paths = dict.fromkeys(path for change in changes for path in change.paths)
        patches = [*workspace.stacked, *(change.patch for change in changes)]
        with self.config.check_out(job.base, patches) as after:
            edits = tuple(Edit(path, workspace.tree.read(path), after.read(path)) for path in paths)
        fixed = {key for change in changes for key in change.fixed}
        claims = tuple(one for one in job.findings if one.id in fixed)
        candidate = Candidate(edits, claims, Origin.UPGRADE)
        verdict = self._checker.judge(candidate)
        self._reporter.report_wait("the other upgrades")
        return SessionOutcome(Outcome.SKIPPED, verdict.reason, verdict)

    def _test_base_ahead(self, edits: Sequence[Edit]) -> None:
        """Has the node test the base while the other upgrades are made."""
        workspace, base = self._workspace, self._job.base
        if self._job.beneath or not workspace.has_sandbox:
            return
        found = detect_suites(workspace.tree, [edit.path for edit in edits], workspace.test_command)
        suites = as_run_for(edits, found, workspace)

        def run() -> None:
            with suppress(CypherFixError):  # the session that checks them meets it too
                for suite in suites:
                    self.node.base_tests(base, suite)

        threading.Thread(target=run, daemon=True).start()

    def _gate(
        self, candidate: Candidate, summary: str, left_open: Sequence[str] = ()
    ) -> Change | SessionOutcome:
        candidate = replace(candidate, harnesses=self._harnesses.for_a_fix())
        return self._checker.check(candidate, summary, left_open, self._harnesses.replaced)

    def _checked(self, candidate: Candidate, summary: str, left_open: Sequence[str]) -> Attempt:
        result = self._gate(candidate, summary, left_open)
        failure = result.verdict and result.verdict.failure
        breaks_tests = candidate.origin is Origin.UPGRADE and failure and failure.name == "tests"
        if breaks_tests or self._job.feedback:
            self._applied = candidate.edits
        shown = candidate.edits if isinstance(result, Change) else self._applied
        return Attempt(result, blocks=tuple(block_for(e, self._reporter.secrets) for e in shown))

    def _look_up(self, question: Question, overlay: Overlay) -> str:
        job, tree = self._job, self._workspace.tree
        beneath = {path: tree.read(path) for change in job.beneath for path in change.paths}
        with waiting("the code index"):
            return detached(lambda: self.node.look_up(job.base, question, {**beneath, **overlay}))

    def _masked(self, outcome: SessionOutcome) -> SessionOutcome:
        mask = self._reporter.mask
        return replace(outcome, reason=mask(outcome.reason), hint=mask(outcome.hint))
