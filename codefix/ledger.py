"""Writes what happens in one campaign to the store, and reads there what people want of it."""

import time
from collections import defaultdict
from collections.abc import Sequence

from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import CampaignEnded, CampaignStarted, Event, FixEnded, Spent, StopAsked
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage
from cypherfix_core.store import Store
from cypherfix_core.store.runs import LEASE_SECONDS


class Ledger:
    def __init__(self, store: Store, campaign_id: str, since: int, *, dry_run: bool) -> None:
        """Fixes that ended after the event numbered `since` are over, though we were restarted."""
        self.state = State.RUNNING
        self.spent: dict[str, Usage] = defaultdict(Usage)
        self.to_stop: set[str] = set()
        self._store = store
        self._id = campaign_id
        self._since = since
        self._dry_run = dry_run  # then only the log is written
        self._unfinished: dict[str, None] = {}
        self._reason = ""
        self._renewed_at = 0.0
        self._heard = 0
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

    def is_unfinished(self, remediation_id: str) -> bool:
        return remediation_id in self._unfinished

    def beat(self) -> State:
        """Keeps the campaign's leases, and learns whether it is to pause or stop."""
        self._listen()
        if self._is_superseded:
            self.state = State.STOPPING
            return self.state
        if time.monotonic() - self._renewed_at > LEASE_SECONDS / 3:
            self._renewed_at = time.monotonic()
            with self._store.transaction():
                self._store.campaigns.renew(self._id)
                self._store.remediations.renew(self._id, LEASE_SECONDS)
        self.state, self._reason = self._store.campaigns.wish(self._id)
        return self.state

    def pause(self, reason: str) -> None:
        self._store.campaigns.ask(self._id, State.PAUSING, reason)
        self.beat()

    def log(self, event: Event) -> None:
        self._store.events.append(self._id, event)

    def stage(self, change: Change, stage: Stage) -> None:
        self._store.changes.save(change, stage)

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
        state = ends.get(self.state, State.STOPPED if self._unfinished else State.DONE)
        if failure:
            is_ours = isinstance(failure, CypherFixError)
            state, self._reason = State.FAILED, str(failure) if is_ours else "an internal error"
        why = f"the campaign {'failed' if failure else f'was {state}'}"
        with self._store.transaction():
            for key in list(self._unfinished):
                self.end(Fix(key, Outcome.STOPPED, why))
            self._store.campaigns.end(self._id, state, self._reason)
            self.log(CampaignEnded(state, self._reason))

    def _listen(self) -> None:
        kinds: list[type[Event]] = [StopAsked, Spent, CampaignStarted]
        for logged in self._store.events.read(self._id, self._heard, kinds=kinds):
            self._heard = logged.number
            match logged.event:
                case StopAsked(key) if logged.number > self._since:
                    self.to_stop.add(key)
                case Spent(key, usage):
                    self.spent[key] += usage
                case CampaignStarted() if self._opened_at and logged.number > self._opened_at:
                    self._is_superseded = True  # we stalled past our lease, and were taken for dead
