"""A campaign: many fix sessions at once, each of whose changes goes to review or is published."""

import asyncio

from msgspec import Struct
from msgspec.structs import replace

from codefix.admission import Admission
from codefix.crew import Crew
from codefix.dispatch import Dispatch, places_of_secrets
from codefix.git.mirror import Base
from codefix.ledger import Ledger
from codefix.outlet import Outlet, Session
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import Phase, PhaseEntered
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Staged
from cypherfix_core.records.changes import Change
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store

POLL_SECONDS = 0.2


class Plan(Struct, frozen=True, kw_only=True):
    """What is left of a campaign, when it starts or is resumed."""

    id: str
    remediation_ids: tuple[str, ...]  # the most urgent first
    settled: tuple[Fix, ...]  # those of them that get no session
    repositories: tuple[Repository, ...]
    fetched: tuple[Base, ...] = ()  # those of them that need not be fetched again
    options: FixOptions
    concurrency: int
    since: int = 0  # the number of the campaign's last event when this was planned
    is_resumed: bool = False


class Campaign:
    def __init__(self, plan: Plan, store: Store, crew: Crew) -> None:
        self._plan = plan
        self._mode = plan.options.mode
        self._store = store
        self._crew = crew
        self._ledger = Ledger(store, plan.id, plan.since, dry_run=self._mode is Mode.DRY_RUN)
        self._earlier = store.changes.all()
        self._admission = Admission(plan.concurrency, plan.options.budget, self._ledger.spent)
        self._sessions: dict[str, Session] = {}

    async def run(self) -> None:
        """Ends when it is done, or the store says to pause or stop. Raises if it cannot start."""
        work = asyncio.create_task(self._work())
        failure = None
        try:
            while not work.done() and self._ledger.beat() is not State.STOPPING:
                for key in self._ledger.to_stop & self._sessions.keys():
                    self._sessions.pop(key).cancel()
                await asyncio.wait([work], timeout=POLL_SECONDS)
        finally:
            work.cancel()
            await asyncio.wait([work])
            await self._crew.dismiss()
            self._ledger.close(failure := None if work.cancelled() else work.exception())
        if failure:
            raise failure

    async def _work(self) -> None:
        await self._crew.assemble()
        claimed = self._ledger.open(self._plan.remediation_ids)
        for fix in self._plan.settled:
            if fix.remediation_id in claimed:
                claimed.remove(fix.remediation_id)
                self._ledger.end(fix)
        dispatches = self._dispatches()
        by_repository: dict[Dispatch, dict[Session, tuple[str, ...]]] = {}
        async with asyncio.TaskGroup() as tasks:
            for remediation in (one.remediation for one in self._store.remediations.get(claimed)):
                dispatch = dispatches[str(remediation.repository)]
                session = tasks.create_task(self._fix(dispatch, remediation))
                by_repository.setdefault(dispatch, {})[session] = remediation.files
                self._sessions[remediation.id] = session
            for dispatch, sessions in by_repository.items():
                outlet = Outlet(dispatch, self._store, self._ledger, self._mode)
                tasks.create_task(outlet.run(sessions))

    def _dispatches(self) -> dict[str, Dispatch]:
        findings, crew = self._store.findings, self._crew
        secrets_at = places_of_secrets(findings.open())
        fetched = {base.repository.name: base for base in self._plan.fetched}
        return {
            one.name: Dispatch(one, fetched.get(one.name), secrets_at[one.name], findings, crew)
            for one in self._plan.repositories
        }

    async def _fix(self, dispatch: Dispatch, remediation: Remediation) -> Change | None:
        """Returns the change if it is to be published."""
        earlier = self._earlier.get(remediation.id)
        if earlier and self._only_awaits_publishing(earlier):
            return earlier.change
        afresh = self._plan.options.redo and not self._plan.is_resumed
        reusable = earlier.change if earlier and not afresh else None
        try:
            async with self._admission.of(remediation.id):
                if self._ledger.state is not State.RUNNING:
                    return None
                job = dispatch.job(remediation, await dispatch.base(), reusable)
                job = replace(job, rivals=await dispatch.rivals(job))
                asks = self._mode is Mode.EACH_EDIT
                result = await dispatch.fix(replace(job, may_use_model=True, asks_each_edit=asks))
        except CypherFixError as error:
            result = Fix(remediation.id, Outcome.FAILED, str(error))
        except asyncio.CancelledError:
            if self._ledger.state is not State.STOPPING:
                self._ledger.end(Fix(remediation.id, Outcome.STOPPED, "its session was stopped"))
            raise
        if isinstance(result, Change):
            with self._store.transaction():
                return self._stage(result, earlier)
        self._end_without_change(result, earlier)
        return None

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
            earlier and _was_accepted(earlier, change)
        ):
            self._ledger.stage(change, Stage.ACCEPTED)
            self._ledger.log(PhaseEntered(key, Phase.CHECKED, "waiting to be published"))
            return change
        else:
            self._ledger.stage(change, Stage.AWAITING_REVIEW)
            outcome, reason = Outcome.AWAITING_REVIEW, change.standing
        self._ledger.end(Fix.of(change, outcome, reason))
        return None

    def _end_without_change(self, fix: Fix, earlier: Staged | None) -> None:
        if fix.out_of_budget:
            self._ledger.pause(fix.reason)
        is_out = earlier and earlier.stage is Stage.PUBLISHED  # so others can conflict with it
        if (is_out and fix.outcome is not Outcome.NO_FIX) or fix.outcome is Outcome.STOPPED:
            self._ledger.end(fix)
        else:
            self._ledger.withdraw(fix)


def _was_accepted(earlier: Staged, change: Change) -> bool:
    """Consent carries over to a change of the very same lines, wherever they now are."""
    same = _changed_lines(earlier.change) == _changed_lines(change)
    return same and earlier.stage is not Stage.AWAITING_REVIEW


def _changed_lines(change: Change) -> list[bytes]:
    return [
        line for line in change.patch.split(b"\n") if not line.startswith((b" ", b"@@", b"index"))
    ]
