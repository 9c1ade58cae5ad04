"""A campaign: many fix sessions at once, each of whose changes goes to review or is published."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from codefix.campaign.dispatcher import Dispatcher, places_of_secrets
from codefix.campaign.executor import Executor
from codefix.campaign.precheck import Prechecker
from codefix.campaign.scheduler import Scheduler
from codefix.campaign.state import CampaignState
from codefix.campaign.upgrades import JointUpgrades
from codefix.git.base import Base
from codefix.publishing.holds import held
from codefix.publishing.queue import PublishQueue, Session
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Phase, PhaseEntered, Waiting
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Staged
from cypherfix_core.records.changes import Change, Origin, Revision
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.remediations import Remediation, RemediationType
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from cypherfix_core.waiting import reporting_waits

POLL_SECONDS = 0.2


class Plan(Struct, frozen=True, kw_only=True):
    """What is left of a campaign, when it starts or is resumed."""

    id: str
    remediation_ids: tuple[str, ...]  # the most urgent first
    settled: tuple[Fix, ...]  # those of them that get no session
    repositories: tuple[Repository, ...]
    fetched: tuple[Base, ...] = ()  # those of them that have been fetched and prechecked
    options: FixOptions
    concurrency: int
    since: int = 0  # the number of the campaign's last event when this was planned
    is_resumed: bool = False


class Campaign:
    def __init__(
        self, plan: Plan, store: Store, executor: Executor, secrets: tuple[str, ...] = ()
    ) -> None:
        self._plan = plan
        self._mode = plan.options.mode
        self._store = store
        self._executor = executor
        self._state = CampaignState(store, plan.id, plan.since, self._mode)
        self._earlier = store.changes.all()
        self._prechecker = Prechecker(store, secrets, plan.options)
        self._checked = self._state.checked()
        self._held = held(store, plan.remediation_ids)
        self._scheduler = Scheduler(plan.concurrency, plan.options.budget, self._state.spent)
        self._upgrades = JointUpgrades(store, self._state, self._scheduler)
        self._sessions: dict[str, Session] = {}
        self._prechecks: dict[Dispatcher, asyncio.Task[None]] = {}

    async def run(self) -> None:
        """Ends when it is done, or the store says to pause or stop. Raises if it cannot start."""
        work = asyncio.create_task(self._work())
        failure = None
        try:
            while not work.done() and self._state.poll() is not State.STOPPING:
                for key in self._state.to_stop & self._sessions.keys():
                    self._sessions.pop(key).cancel()
                await asyncio.wait([work], timeout=POLL_SECONDS)
        finally:
            work.cancel()
            await asyncio.wait([work])
            await self._executor.close()
            self._state.close(failure := None if work.cancelled() else work.exception())
        if failure:
            raise failure

    async def _work(self) -> None:
        with reporting_waits(lambda what: self._state.log(Waiting("", what))):
            await self._executor.start()
            await self._fix_all()

    async def _fix_all(self) -> None:
        claimed = _open(self._plan, self._state)
        remediations = [one.remediation for one in self._store.remediations.get(claimed)]
        dispatchers = self._dispatchers()
        by_repository: dict[Dispatcher, dict[Session, tuple[str, ...]]] = {}
        async with asyncio.TaskGroup() as tasks:
            for remediation in remediations:
                dispatcher = dispatchers[str(remediation.repository)]
                self._scheduler.reserve(remediation.id)
                session = tasks.create_task(self._fix(dispatcher, remediation))
                by_repository.setdefault(dispatcher, {})[session] = remediation.files
                self._sessions[remediation.id] = session
            for dispatcher, sessions in by_repository.items():
                precheck = self._precheck(dispatcher, remediations)
                self._prechecks[dispatcher] = tasks.create_task(precheck)
                if len(joint := self._joint(dispatcher.repository, remediations)) > 1:
                    self._upgrades.plan(joint)
                    after = self._prechecks[dispatcher]
                    tasks.create_task(self._upgrades.run(dispatcher, joint, after))
                queue = PublishQueue(dispatcher, self._executor, self._store, self._state)
                tasks.create_task(queue.run(sessions))

    def _dispatchers(self) -> dict[str, Dispatcher]:
        findings = self._store.findings
        secrets_at = places_of_secrets(findings.open())
        fetched = {base.repository.name: base for base in self._plan.fetched}
        shared = findings, self._executor, self._plan.options
        return {
            one.name: Dispatcher(one, fetched.get(one.name), secrets_at[one.name], *shared)
            for one in self._plan.repositories
        }

    def _joint(
        self, repository: Repository, remediations: Sequence[Remediation]
    ) -> list[Remediation]:
        """Those that may be upgrades to make together."""
        if self._mode is Mode.EACH_EDIT or repository.pull_policy.separate_upgrades:
            return []
        return [
            one
            for one in remediations
            if (one.repository, one.type) == (repository.name, RemediationType.DEPENDENCY_UPDATE)
            and not (
                (earlier := self._reusable(one))
                and (earlier.change.origin is Origin.AGENT or self._only_awaits_publishing(earlier))
            )
        ]

    def _reusable(self, remediation: Remediation) -> Staged | None:
        afresh = self._plan.options.redo and remediation.id not in self._checked
        return None if afresh else self._earlier.get(remediation.id)

    async def _precheck(self, dispatcher: Dispatcher, remediations: Sequence[Remediation]) -> None:
        """Ends the fixes that need no session, wherever they stand in the queue."""
        if any(base.repository.name == dispatcher.repository.name for base in self._plan.fetched):
            return
        with suppress(CypherFixError):  # each session then reports it
            base = await dispatcher.base()
            found = await asyncio.to_thread(self._prechecker.check, base, remediations)
            for fix in found.settled:
                if self._state.is_unfinished(key := fix.remediation_id) and key in self._sessions:
                    self._state.end(fix)
                    self._sessions.pop(key).cancel()

    async def _fix(self, dispatcher: Dispatcher, remediation: Remediation) -> Change | None:
        """Returns the change if it is to be published."""
        earlier, reusable = self._earlier.get(remediation.id), self._reusable(remediation)
        if reusable and self._only_awaits_publishing(reusable):
            return reusable.change
        try:
            result: Change | Fix | None = await self._upgrades.change(remediation.id)
            if result is None:
                async with self._scheduler.turn(remediation.id, str(remediation.repository)):
                    await asyncio.shield(self._prechecks[dispatcher])
                    if not self._state.is_running:
                        return None
                    result = await self._run_session(dispatcher, remediation, reusable)
        except CypherFixError as error:
            result = Fix(remediation.id, Outcome.FAILED, str(error))
            if reusable:  # an outage or a crash says nothing against the earlier change
                self._state.end(result)
                return None
        except asyncio.CancelledError:
            if self._state.is_unfinished(remediation.id) and not self._state.is_stopping:
                self._state.end(Fix(remediation.id, Outcome.STOPPED, "its session was stopped"))
            raise
        if isinstance(result, Change):
            with self._store.transaction():
                return self._stage(result, earlier)
        self._end_without_change(result, earlier)
        return None

    async def _run_session(
        self, dispatcher: Dispatcher, remediation: Remediation, earlier: Staged | None
    ) -> Change | Fix:
        key, change = remediation.id, earlier.change if earlier else None
        feedback = self._plan.options.feedback
        is_revised = change and change.revision and change.revision.id == self._plan.id
        if feedback is None or is_revised:  # a retry does not revise it a second time
            return await dispatcher.fix(remediation, change)
        if feedback.rejection is not None:
            rejected = self._store.changes.rejections.get(key)
            change = rejected.change if rejected else None
        if change is None:
            return Fix(key, Outcome.SKIPPED, "its change has gone since; there is none to revise")
        is_further = bool(earlier and earlier.is_out)
        revision = Revision(id=self._plan.id, message=feedback.message, is_further=is_further)
        is_published = earlier and (earlier.change, earlier.stage) == (change, Stage.PUBLISHED)
        if change.revision and not is_published:  # one commit will hold both
            revision = replace(revision, paths=change.revision.paths)
        return await dispatcher.revise(remediation, change, revision)

    def _only_awaits_publishing(self, earlier: Staged) -> bool:
        if self._mode is Mode.PUBLISH_ACCEPTED:
            return earlier.stage is not Stage.AWAITING_REVIEW
        was_cut_short = self._plan.is_resumed and earlier.stage is Stage.ACCEPTED
        return was_cut_short and self._mode is not Mode.DRY_RUN

    def _stage(self, change: Change, earlier: Staged | None) -> Change | None:
        key = change.remediation_id
        if self._mode is Mode.DRY_RUN:
            outcome, reason = Outcome.SKIPPED, f"dry run; {change.standing}"
        elif self._mode in (Mode.PUBLISH, Mode.EACH_EDIT) or (
            earlier and key not in self._held and _was_accepted(earlier, change)
        ):
            self._store.changes.save(change, Stage.ACCEPTED)
            self._state.log(PhaseEntered(key, Phase.CHECKED, "waiting to be published"))
            return change
        else:
            self._store.changes.save(change, Stage.AWAITING_REVIEW)
            outcome, reason = Outcome.AWAITING_REVIEW, change.standing
        self._state.end(Fix.of(change, outcome, reason))
        return None

    def _end_without_change(self, fix: Fix, earlier: Staged | None) -> None:
        if fix.out_of_budget or fix.model_unusable:
            self._state.pause(fix.reason)
        is_out = earlier and earlier.is_out  # so others can conflict with it
        if self._plan.options.feedback:  # the change that was not revised stays as it is
            is_moot = fix.outcome is Outcome.NO_FIX
            self._state.end(replace(fix, outcome=Outcome.SKIPPED) if is_moot else fix)
        elif (is_out and fix.outcome is not Outcome.NO_FIX) or fix.outcome is Outcome.STOPPED:
            self._state.end(fix)
        else:
            self._state.withdraw(fix)


def run_without_sessions(plan: Plan, store: Store) -> None:
    """Runs a campaign whose every fix is settled already, which needs no cluster."""
    state = CampaignState(store, plan.id, plan.since, plan.options.mode)
    _open(plan, state)
    state.close(None)


def _open(plan: Plan, state: CampaignState) -> set[str]:
    """Claims the plan's remediations, ends the settled ones, and returns the others."""
    claimed = state.open(plan.remediation_ids)
    for fix in plan.settled:
        if fix.remediation_id in claimed:
            state.end(fix)
    return set(filter(state.is_unfinished, claimed))


def _was_accepted(earlier: Staged, change: Change) -> bool:
    """Consent carries over to a change of the very same lines, wherever they now are."""
    same = _changed_lines(earlier.change) == _changed_lines(change)
    return same and earlier.stage is not Stage.AWAITING_REVIEW


def _changed_lines(change: Change) -> list[bytes]:
    return [
        line for line in change.patch.split(b"\n") if not line.startswith((b" ", b"@@", b"index"))
    ]
