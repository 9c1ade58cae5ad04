"""Writes what happens in one campaign to the store."""

from cypherfix_core.events import CampaignEnded, CampaignStarted, Event, FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Change
from cypherfix_core.store import Store

LEASE_SECONDS = 30


class Ledger:
    def __init__(self, store: Store, campaign_id: str, *, dry_run: bool) -> None:
        self._store = store
        self._id = campaign_id
        self._dry_run = dry_run  # then only the log is written
        self._unfinished: dict[str, None] = {}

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

    def renew(self) -> None:
        self._store.remediations.renew(self._id, LEASE_SECONDS)

    def log(self, event: Event) -> None:
        self._store.events.append(self._id, event)

    def stage(self, change: Change, stage: Stage) -> None:
        self._store.changes.save(change, stage)

    def end(self, fix: Fix) -> None:
        with self._store.transaction():
            self.log(FixEnded(fix))
            if not self._dry_run:
                self._store.remediations.record(fix)
        self._unfinished.pop(fix.remediation_id, None)

    def withdraw(self, fix: Fix) -> None:
        """Ends a fix without a change, so an earlier one must not be published in its place."""
        with self._store.transaction():
            if not self._dry_run:
                self._store.changes.discard(fix.remediation_id)
            self.end(fix)

    def close(self) -> None:
        stopped = list(self._unfinished)
        with self._store.transaction():
            for key in stopped:
                self.end(Fix(key, Outcome.STOPPED, "the campaign was stopped"))
            self._store.remediations.release(self._id)
            self.log(CampaignEnded(stopped=bool(stopped)))
