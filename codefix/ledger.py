"""Writes what happens in one campaign to the store, and reads there what people want of it."""

import time

from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import CampaignEnded, CampaignStarted, Event, FixEnded, Logged, StopAsked
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from cypherfix_core.store.runs import LEASE_SECONDS


class Ledger:
    def __init__(self, store: Store, campaign_id: str, *, dry_run: bool) -> None:
        self.state = State.RUNNING
        self._store = store
        self._id = campaign_id
        self._dry_run = dry_run  # then only the log is written
        self._unfinished: dict[str, None] = {}
        self._reason = ""
        self._renewed_at = 0.0
        self._heard = max((one.number for one in self._stops(after=0)), default=0)

    def open(self, remediation_ids: tuple[str, ...]) -> set[str]:
        """Claims the remediations, and returns those that no other campaign holds."""
        with self._store.transaction():
            self.log(CampaignStarted(remediation_ids))
            for key in remediation_ids:
                if self._dry_run or self._store.remediations.claim(key, self._id, LEASE_SECONDS):
                    self._unfinished[key] = None
                else:
                    self.log(FixEnded(Fix(key, Outcome.SKIPPED, "another campaign is fixing it")))
        return set(self._unfinished)

    def beat(self) -> State:
        """Keeps the campaign's leases, and learns whether it is to pause or stop."""
        if time.monotonic() - self._renewed_at > LEASE_SECONDS / 3:
            self._renewed_at = time.monotonic()
            with self._store.transaction():
                self._store.campaigns.renew(self._id)
                self._store.remediations.renew(self._id, LEASE_SECONDS)
        if (run := self._store.campaigns.get(self._id)) and run.state.is_live:
            self.state, self._reason = run.state, run.reason
        return self.state

    def sessions_to_stop(self) -> set[str]:
        new = self._stops(after=self._heard)
        self._heard = new[-1].number if new else self._heard
        return {one.event.remediation_id for one in new if isinstance(one.event, StopAsked)}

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

    def _stops(self, after: int) -> list[Logged]:
        return self._store.events.read(self._id, after, kinds=[StopAsked])
