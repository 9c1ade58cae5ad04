"""A project's remediations, how far each has come, and which campaign holds it."""

import time
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import json
from sqlalchemy import Row, or_

from cypherfix_core.records.campaigns import Fix, Outcome, Status, Tracked
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

# After any other outcome the status stays: a pull request is still open when a second try fails.
_STATUS_AFTER = {
    Outcome.PR_CREATED: Status.PR_CREATED,
    Outcome.BRANCH_CREATED: Status.CODE_REVIEW,
    Outcome.AWAITING_REVIEW: Status.CODE_REVIEW,
    Outcome.NO_FIX: Status.NO_FIX,
}
_columns = schema.remediations.c
_IS_OPEN = _columns.status.not_in([status for status in Status if status.is_closed])


class Remediations(ProjectRows):
    _table = schema.remediations

    def all(self) -> list[Tracked]:
        """The most urgent first."""
        return _ranked(self._select())

    def get(self, ids: Collection[str]) -> list[Tracked]:
        return _ranked(self._select_ids(ids))

    def replace_all(self, remediations: Sequence[Remediation]) -> None:
        """Stores a triage's result. What was done about a remediation stays with it."""
        now = time.time()
        records = {remediation.id: encode(remediation) for remediation in remediations}
        with self._database.writing():
            stored = {row.id: row for row in self._select()}
            # Such a row's findings were regrouped, and now belong to another.
            self._delete(
                [
                    key
                    for key, row in stored.items()
                    if key not in records and row.status == Status.PENDING
                ]
            )
            for key in records.keys() & stored.keys():
                if records[key] != stored[key].record:
                    self._update(_columns.id == key, record=records[key], updated_at=now)
            untouched = {"status": Status.PENDING, "notes": "", "claimed_until": 0}
            self._insert(
                [
                    {"id": key, "record": record, "created_at": now, "updated_at": now, **untouched}
                    for key, record in records.items()
                    if key not in stored
                ]
            )

    def set_status(self, remediation_id: str, status: Status, notes: str) -> None:
        self._update(
            _columns.id == remediation_id,
            status=status,
            notes=notes,
            last_fix=None,
            updated_at=time.time(),
        )

    def record(self, fix: Fix) -> None:
        """Notes how a fix ended, unless a person closed the remediation meanwhile."""
        values: dict[str, object] = {"last_fix": encode(fix), "notes": fix.reason}
        if status := _STATUS_AFTER.get(fix.outcome):
            values["status"] = status
        if fix.branch:
            values |= {"branch": fix.branch, "pr_url": fix.pr_url}
        self._update(_columns.id == fix.remediation_id, _IS_OPEN, updated_at=time.time(), **values)

    def claim(self, remediation_id: str, campaign_id: str, seconds: float) -> bool:
        """Takes a lease. `in_progress` is never stored, so no crash leaves a row stuck in it."""
        now = time.time()
        free = or_(_columns.claimed_until <= now, _columns.claimed_by == campaign_id)
        return bool(
            self._update(
                _columns.id == remediation_id,
                free,
                claimed_by=campaign_id,
                claimed_until=now + seconds,
            )
        )

    def renew(self, campaign_id: str, seconds: float) -> None:
        self._update(_columns.claimed_by == campaign_id, claimed_until=time.time() + seconds)

    def release(self, campaign_id: str, remediation_id: str | None = None) -> None:
        which = [_columns.id == remediation_id] if remediation_id else []
        self._update(_columns.claimed_by == campaign_id, *which, claimed_by=None, claimed_until=0)


def _ranked(rows: Sequence[Row[Any]]) -> list[Tracked]:
    return sorted(map(_tracked, rows), key=lambda tracked: tracked.remediation.order)


def _tracked(row: Row[Any]) -> Tracked:
    status = Status(row.status)
    claimed = row.claimed_until > time.time() and not status.is_closed
    return Tracked(
        remediation=json.decode(row.record, type=Remediation),
        status=Status.IN_PROGRESS if claimed else status,
        notes=row.notes,
        last_fix=json.decode(row.last_fix, type=Fix) if row.last_fix else None,
        branch=row.branch,
        pr_url=row.pr_url,
        campaign_id=row.claimed_by if claimed else None,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
    )
