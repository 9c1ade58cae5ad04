"""A project's remediations, how far each has come, and which campaign holds it."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import convert, json, to_builtins
from sqlalchemy import Row, func, or_, select

from cypherfix_core.home import Home
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Fix, Outcome, Status, Tracked
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store import listing, schema
from cypherfix_core.store.blocks import latest_blocks
from cypherfix_core.store.database import open_database
from cypherfix_core.store.listing import Query
from cypherfix_core.store.rows import ProjectRows, encode

# After any other outcome the status stays: a pull request is still open when a second try fails.
_STATUS_AFTER = {
    Outcome.PR_CREATED: Status.PR_CREATED,
    Outcome.BRANCH_CREATED: Status.CODE_REVIEW,
    Outcome.AWAITING_REVIEW: Status.CODE_REVIEW,
    Outcome.NO_FIX: Status.NO_FIX,
}
_columns = schema.remediations.c
_NOT_ASKED = {"pr_status": None, "ci_status": None}
_IS_OPEN = _columns.status.not_in([status for status in Status if status.is_closed])


class Remediations(ProjectRows):
    _table = schema.remediations

    def all(self) -> list[Tracked]:
        """The most urgent first."""
        return _ranked(self._select())

    def get(self, ids: Collection[str]) -> list[Tracked]:
        return _ranked(self._select_ids(ids))

    def page(self, query: Query) -> tuple[list[Tracked], int]:
        """One page of those that match, and how many match."""
        matching = self._mine, *listing.conditions(query)
        # Ids first: sorting whole rows costs several times as much.
        ids = select(_columns.id).where(*matching).order_by(*listing.order(query))
        with self._database.reading() as connection:
            keys = connection.scalars(ids.limit(query.limit).offset(query.offset)).all()
            total = query.offset + len(keys)
            if len(keys) in (0, query.limit):  # else this is the last page, which saves a scan
                total = connection.execute(select(func.count()).where(*matching)).scalar_one()
        rows = {row.id: row for row in self._select_ids(keys)}
        return [_tracked(rows[key]) for key in keys if key in rows], total

    def counts(self) -> Counter[tuple[Severity, Status]]:
        each = select(_columns.severity, listing.status().label("status")).where(self._mine)
        severity, status = each.subquery().c
        query = select(severity, status, func.count()).group_by(severity, status)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return Counter({(Severity(a), Status(b)): count for a, b, count in rows})

    def replace_all(self, remediations: Sequence[Remediation]) -> None:
        """Stores a triage's result. What people wrote, and what was done about it, stays."""
        fresh = {remediation.id: remediation for remediation in remediations}
        with self._database.writing():
            stored = {row.id: row for row in self._select()}
            # Such a row's findings were regrouped, and now belong to another.
            self._delete(
                [
                    key
                    for key, row in stored.items()
                    if key not in fresh and row.status == Status.PENDING and row.edits is None
                ]
            )
            for key in fresh.keys() & stored.keys():
                edits = stored[key].edits
                edited = _edited(fresh[key], json.decode(edits)) if edits else fresh[key]
                if encode(edited) != stored[key].record:
                    self._change(key, **listing.columns(edited))
            self._add([one for key, one in fresh.items() if key not in stored], edits=None)

    def add(self, remediation: Remediation) -> None:
        """One that a person wrote, which no triage replaces."""
        self._add([remediation], edits="{}")

    def edit(self, remediation_id: str, changes: Mapping[str, object]) -> None:
        """Sets fields of the `Remediation`, now and after every later triage."""
        with self._database.writing():
            for row in self._select_ids([remediation_id]):
                edits = json.decode(row.edits or "{}") | to_builtins(changes)
                edited = _edited(json.decode(row.record, type=Remediation), edits)
                self._change(row.id, edits=json.encode(edits).decode(), **listing.columns(edited))

    def annotate(
        self, remediation_id: str, *, notes: str, pr_url: str | None, remarks: Mapping[str, object]
    ) -> None:
        """Notes work that was done without us."""
        text = json.encode(remarks).decode()
        self._update(_columns.id == remediation_id, _columns.pr_url != (pr_url or ""), **_NOT_ASKED)
        self._change(remediation_id, notes=notes, pr_url=pr_url, remarks=text)

    def remove(self, ids: Collection[str]) -> None:
        self._delete(ids)

    def blocks(self, ids: Collection[str]) -> dict[str, list[Block]]:
        """By remediation, the edits of the latest session that made any."""
        return latest_blocks(self._database, self._project_id, ids)

    def set_status(self, remediation_id: str, status: Status, notes: str) -> None:
        self._change(remediation_id, status=status, notes=notes, last_fix=None)

    def record(self, fix: Fix) -> None:
        """Notes how a fix ended, unless a person closed the remediation meanwhile."""
        values: dict[str, object] = {"last_fix": encode(fix), "notes": fix.reason, "remarks": None}
        if status := _STATUS_AFTER.get(fix.outcome):
            values["status"] = status
        if fix.branch:
            values |= {"branch": fix.branch, "pr_url": fix.pr_url, **_NOT_ASKED}
        self._update(_columns.id == fix.remediation_id, _IS_OPEN, updated_at=time.time(), **values)

    def set_pull(
        self,
        remediation_id: str,
        *,
        branch: str | None = None,
        url: str | None = None,
        status: PullStatus = PullStatus.NONE,
        ci: CiStatus = CiStatus.NONE,
    ) -> None:
        """Notes what the forge says, which outweighs a client's remarks."""
        said = {"pr_url": url, "pr_status": status, "ci_status": ci} if url else _NOT_ASKED
        self._change(remediation_id, **{"branch": branch, "pr_url": None, "remarks": None, **said})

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

    def _add(self, remediations: Sequence[Remediation], edits: str | None) -> None:
        now = time.time()
        untouched = {"status": Status.PENDING, "notes": "", "claimed_until": 0, "edits": edits}
        untouched |= {"created_at": now, "updated_at": now}
        self._insert([{"id": one.id, **listing.columns(one), **untouched} for one in remediations])

    def _change(self, remediation_id: str, **values: object) -> None:
        self._update(_columns.id == remediation_id, updated_at=time.time(), **values)


def project_of(home: Home, remediation_id: str) -> str | None:
    """RedAmon's routes name a remediation without its project. No two projects share an id."""
    with open_database(home).reading() as connection:
        found = connection.scalar(select(_columns.project_id).where(_columns.id == remediation_id))
    return str(found) if found else None


def _edited(remediation: Remediation, edits: Mapping[str, object]) -> Remediation:
    return convert(to_builtins(remediation) | edits, Remediation)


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
        pr_status=PullStatus(row.pr_status or "open") if row.pr_url else PullStatus.NONE,
        ci_status=CiStatus(row.ci_status or "none"),
        campaign_id=row.claimed_by if claimed else None,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        is_edited=row.edits is not None,
        remarks=json.decode(row.remarks) if row.remarks else {},
    )
