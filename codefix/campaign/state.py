"""One campaign's state in the store: its claims, its outcomes, and requests to pause or stop."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence

from codefix.publishing.holds import KEPT, unpublished
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import (
    CampaignEnded,
    CampaignStarted,
    Event,
    FixEnded,
    Phase,
    PhaseEntered,
    Spent,
    StopAsked,
)
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.options import Mode
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage
from cypherfix_core.store import Store
from cypherfix_core.store.runs import LEASE_SECONDS


class CampaignState:
    def __init__(self, store: Store, campaign_id: str, since: int, mode: Mode) -> None:
        """A fix that ended after the event numbered `since` is not run again after a restart."""
        self.mode = mode
        self._requested = State.RUNNING
        self.spent: dict[str, Usage] = defaultdict(Usage)
        self.to_stop: set[str] = set()
        self.push_lock = asyncio.Lock()  # so that `may_push` is asked just before each push
        self._store = store
        self._id = campaign_id
        self._since = since
        self._dry_run = mode is Mode.DRY_RUN  # then only the log is written
        self._unfinished: dict[str, None] = {}
        self._renewed_at = 0.0
        self._last_read = 0
        self._opened_at: int | None = None
        self._is_superseded = False

    def open(self, remediation_ids: Sequence[str]) -> set[str]:
        """Claims the remediations that are left, and returns those that no other campaign holds."""
        log = self._store.events
        with self._store.transaction():
            ended = (one.event for one in log.read(self._id, self._since, kinds=[FixEnded]))
            over = {event.remediation_id for event in ended if isinstance(event, FixEnded)}
            self.log(CampaignStarted(left := tuple(k for k in remediation_ids if k not in over)))
            self._opened_at = log.read(self._id, self._since, kinds=[CampaignStarted])[-1].number
            for key in left:
                if self._dry_run or self._store.remediations.claim(key, self._id, LEASE_SECONDS):
                    self._unfinished[key] = None
                else:
                    self.log(FixEnded(Fix(key, Outcome.SKIPPED, "another campaign is fixing it")))
        return set(self._unfinished)

    def checked(self) -> set[str]:
        """The remediations whose changes this campaign made and accepted before it was resumed."""
        return {event.remediation_id for event in self._phases() if event.phase is Phase.CHECKED}

    def is_unfinished(self, remediation_id: str) -> bool:
        return remediation_id in self._unfinished

    @property
    def is_running(self) -> bool:
        return self._requested is State.RUNNING

    @property
    def is_stopping(self) -> bool:
        return self._requested is State.STOPPING

    def may_push(self) -> bool:
        """A pause lets sessions finish and publish. With no sessions, it holds the pushes."""
        self.poll()
        return self.is_running if self.mode is Mode.PUBLISH_ACCEPTED else not self.is_stopping

    def poll(self) -> State:
        """Renews the campaign's leases, and reads whether it is to pause or stop."""
        self._read_log()
        if self._is_superseded:
            self._requested = State.STOPPING
            return self._requested
        if time.monotonic() - self._renewed_at > LEASE_SECONDS / 3:
            self._renewed_at = time.monotonic()
            with self._store.transaction():
                self._store.campaigns.renew(self._id)
                self._store.remediations.renew(self._id, LEASE_SECONDS)
        self._requested, _ = self._store.campaigns.wish(self._id)
        return self._requested

    def pause(self, reason: str) -> None:
        if self.poll() is State.RUNNING:
            self._store.campaigns.ask(self._id, State.PAUSING, reason)
        self.poll()

    def log(self, event: Event) -> None:
        self._store.events.append(self._id, event)

    def end(self, fix: Fix) -> None:
        with self._store.transaction():
            self.log(FixEnded(fix))
            if not self._dry_run:
                self._store.remediations.record(fix)
                self._store.remediations.release(self._id, fix.remediation_id)
        self._unfinished.pop(fix.remediation_id, None)

    def withdraw(self, fix: Fix) -> None:
        """Ends a fix without a change, so an earlier one must not be published in its place."""
        with self._store.transaction():
            if not self._dry_run:
                self._store.changes.discard(fix.remediation_id)
            self.end(fix)

    def close(self, failure: BaseException | None) -> None:
        """What is unfinished ends as `stopped`, which is what a resumed campaign takes up."""
        if self._is_superseded:
            return
        ends = {State.PAUSING: State.PAUSED, State.STOPPING: State.STOPPED}
        with self._store.transaction():
            wish, reason = self._store.campaigns.wish(self._id)  # it may be newer than our poll
            state = ends.get(wish, State.STOPPED if self._unfinished else State.DONE)
            if state is State.PAUSED and not failure and not self._has_more_to_do():
                state, reason = State.DONE, ""
            if failure and wish is State.RUNNING:
                is_ours = isinstance(failure, CypherFixError)
                state, reason = State.FAILED, str(failure) if is_ours else "an internal error"
            why = f"the campaign {state if state is State.FAILED else f'was {state}'}"
            accepted = set() if self._dry_run else self._store.changes.ids(Stage.ACCEPTED)
            begun = {event.remediation_id for event in self._phases()}
            for key in list(self._unfinished):
                if key in accepted:
                    self.end(Fix(key, Outcome.STOPPED, f"{why}; {KEPT}"))
                else:
                    self.end(Fix(key, Outcome.STOPPED, why, never_began=key not in begun))
            self._store.campaigns.end(self._id, state, reason)
            self.log(CampaignEnded(state, reason))

    def _has_more_to_do(self) -> bool:
        """Whether resuming the campaign would take anything up."""
        log = self._store.events.read(self._id, self._since, kinds=[FixEnded])
        outcomes = {one.event.fix.outcome for one in log if isinstance(one.event, FixEnded)}
        run = self._store.campaigns.get(self._id)
        is_holding = run is not None and bool(unpublished(self._store, run))
        return bool(self._unfinished) or Outcome.STOPPED in outcomes or is_holding

    def _phases(self) -> list[PhaseEntered]:
        log = self._store.events.read(self._id, kinds=[PhaseEntered])
        return [one.event for one in log if isinstance(one.event, PhaseEntered)]

    def _read_log(self) -> None:
        kinds: list[type[Event]] = [StopAsked, Spent, CampaignStarted]
        for logged in self._store.events.read(self._id, self._last_read, kinds=kinds):
            self._last_read = logged.number
            match logged.event:
                case StopAsked(key) if logged.number > self._since:
                    self.to_stop.add(key)
                case Spent(key, usage):
                    self.spent[key] += usage
                case CampaignStarted() if self._opened_at and logged.number > self._opened_at:
                    self._is_superseded = True  # we stalled past our lease, and were taken for dead
