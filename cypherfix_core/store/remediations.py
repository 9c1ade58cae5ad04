"""A project's remediations, how far each has come, and which campaign holds it."""

import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any, Literal

from msgspec import convert, json, to_builtins
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Row, Select, case, func, or_, select

from cypherfix_core.home import Home
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Fix, Outcome, Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.store import listing, schema
from cypherfix_core.store.database import Database, open_database
from cypherfix_core.store.events import latest_blocks
from cypherfix_core.store.lifetimes import LIFETIMES, Lifetime
from cypherfix_core.store.listing import RemediationQuery, ranked, tracked
from cypherfix_core.store.ranks import assessed, rank_again
from cypherfix_core.store.rows import ProjectRows, batches, encode

# After any other outcome the status stays: a pull request is still open when a second try fails.
_STATUS_AFTER = {
    Outcome.PR_CREATED: Status.PR_CREATED,
    Outcome.BRANCH_CREATED: Status.CODE_REVIEW,
    Outcome.AWAITING_REVIEW: Status.CODE_REVIEW,
    Outcome.NO_FIX: Status.NO_FIX,
}
_columns = schema.remediations.c
_NOT_ASKED = {"pr_status": None, "ci_status": None}
_NO_RULING = {"resolved_at": None, "dismissal": None, "dismissed_until": None}
Counts = dict[Severity, int]


class Backlog(ProjectRows):
    """How many were open, by severity, at the end of each day on which that changed."""

    _table = schema.backlog

    def days(self) -> dict[date, Counts]:
        """The oldest first."""
        rows = self._select()
        return {date.fromisoformat(row.id): json.decode(row.record, type=Counts) for row in rows}

    def note_change(self) -> None:
        """Counts once, when the transaction ends, however many remediations it changes."""
        self._database.before_commit(f"backlog of {self._project_id}", self._save_counts)

    def _save_counts(self) -> None:
        rows = schema.remediations.c
        query = select(rows.severity, func.count()).group_by(rows.severity)
        query = query.where(rows.project_id == self._project_id, listing.IS_OPEN)
        with self._database.reading() as connection:
            found = dict(connection.execute(query).all())
        counts = {severity: found.get(severity, 0) for severity in reversed(Severity)}
        self._replace({datetime.now(UTC).date().isoformat(): counts})


class Remediations(ProjectRows):
    _table = schema.remediations

    def __init__(self, database: Database, project_id: str, *, ends_lapsed: bool) -> None:
        super().__init__(database, project_id)
        self._ends_lapsed = ends_lapsed

    def all(self) -> list[Tracked]:
        """The most urgent first."""
        self._end_lapsed()
        with self._database.reading() as connection:
            return ranked(map(tracked, connection.execute(listing.WHOLE_ROWS.where(self._mine))))

    def get(self, ids: Collection[str]) -> list[Tracked]:
        self._end_lapsed()
        return ranked(map(tracked, self._read(listing.WHOLE_ROWS, ids)))

    def track(self, given: Mapping[str, Remediation]) -> list[Tracked]:
        """As `get`, for what `replace_all` was just given: only an edited record is read back."""
        self._end_lapsed()
        rows = self._read(listing.RECORD_IF_EDITED, given)
        return ranked(tracked(row, given[row.id]) for row in rows)

    def page(self, query: RemediationQuery) -> tuple[list[Tracked], int]:
        """One page of those that match, and how many match."""
        self._end_lapsed()
        matching = listing.conditions(query.filter).values()
        # Ids first: sorting whole rows costs several times as much.
        ids = select(_columns.id).where(self._mine, *matching).order_by(*listing.order(query))
        keys = [row.id for row in self._database.rows(ids.limit(query.limit).offset(query.offset))]
        total = query.offset + len(keys)
        if len(keys) in (0, query.limit):  # else this is the last page, which saves a scan
            total = self._count(*matching)
        rows = {row.id: row for row in self._read(listing.WHOLE_ROWS, keys)}
        return [tracked(rows[key]) for key in keys if key in rows], total

    def statuses(self, query: RemediationQuery) -> dict[str, Status]:
        """Of those that match, by id and in order, without reading their records."""
        self._end_lapsed()
        matching = listing.conditions(query.filter).values()
        each = select(_columns.id, listing.status()).where(self._mine, *matching)
        each = each.order_by(*listing.order(query)).limit(query.limit).offset(query.offset)
        with self._database.reading() as connection:
            return {key: Status(status) for key, status in connection.execute(each)}

    def misses(self, wanted: Filter) -> dict[str, str]:
        """For each one that does not match, by id, the first field of the filter that it fails."""
        self._end_lapsed()
        if not (conditions := listing.conditions(wanted)):
            return {}
        first = case(*((~condition, name) for name, condition in conditions.items()))
        rows = self._database.rows(select(_columns.id, first.label("field")).where(self._mine))
        return {row.id: row.field for row in rows if row.field}

    def has_any(self, wanted: Filter) -> bool:
        query = select(_columns.id).where(self._mine, *listing.conditions(wanted).values())
        return bool(self._database.rows(query.limit(1)))

    def names(self, kind: Literal["repository", "scanners", "rules", "owners"]) -> set[str]:
        """Those that occur in any remediation. All but repositories come in lower case."""
        rows = self._database.rows(select(_columns[kind]).where(self._mine).distinct())
        return {name for (text,) in rows for name in text.split("\n") if name}

    def with_open_pulls(self) -> set[str]:
        """The names of the repositories on which any has one."""
        is_open = _columns.pr_status.is_(None) | (_columns.pr_status == PullStatus.OPEN)
        query = select(_columns.repository).where(self._mine, _columns.pr_url.is_not(None), is_open)
        return {row.repository for row in self._database.rows(query.distinct())}

    def repositories_of(self, ids: Collection[str]) -> dict[str, str]:
        """By id, of those that are tied to one."""
        rows = self._read(select(_columns.id, _columns.repository), ids)
        return {row.id: row.repository for row in rows if row.repository}

    def counts(self) -> Counter[tuple[Severity, Status]]:
        self._end_lapsed()
        each = select(_columns.severity, listing.status().label("status")).where(self._mine)
        severity, status = each.subquery().c
        query = select(severity, status, func.count()).group_by(severity, status)
        with self._database.reading() as connection:
            rows = connection.execute(query)
            return Counter({(Severity(a), Status(b)): count for a, b, count in rows})

    def lifetimes(self) -> list[Lifetime]:
        self._end_lapsed()
        return list(map(Lifetime._make, self._database.rows(LIFETIMES.where(self._mine))))

    def closed_findings(self) -> tuple[set[str], set[str]]:
        """Those of the resolved, and of the dismissed even if they have gone. It writes nothing."""
        in_force = _columns.dismissed_until.is_(None) | (_columns.dismissed_until > time.time())

        def findings(condition: ColumnElement[bool]) -> set[str]:
            records = (json.decode(row.record, type=Remediation) for row in self._select(condition))
            return {key for one in records for key in one.finding_ids}

        is_dismissed = _columns.dismissal.is_not(None) & in_force
        return findings(_columns.status == Status.RESOLVED), findings(is_dismissed)

    def backlog(self) -> dict[date, Counts]:
        self._end_lapsed()
        return self._backlog.days()

    def replace_all(self, remediations: Sequence[Remediation], keep: Collection[str] = ()) -> None:
        """Stores a triage's result. What people wrote, and what was done about it, stays."""
        fresh = {remediation.id: remediation for remediation in remediations}
        stored = _columns.id, _columns.record, _columns.edits, _columns.status
        query = select(*stored, listing.IS_SET_ASIDE, _columns.regrouped_at).where(self._mine)
        with self._database.writing() as connection:
            now, regrouped, changed, returned, refilled = time.time(), [], {}, [], []
            for key, record, edits, status, was_aside, regrouped_at in connection.execute(query):
                if remediation := fresh.pop(key, None):
                    edited = self._edited(remediation, json.decode(edits)) if edits else remediation
                    if encode(edited) != record:
                        changed[key] = {"updated_at": now, **listing.columns(edited)}
                    if was_aside and not edited.taken_by:
                        returned.append(key)
                    if regrouped_at:
                        refilled.append(key)
                elif status == Status.PENDING and edits is None and key not in keep:
                    regrouped.append(key)  # its findings now belong to another
            self._delete(regrouped)
            self._update_each(changed)
            self._change_all(returned, reopened_at=now)
            self._change_all(refilled, regrouped_at=None)
            self._add(list(fresh.values()), edits=None)
            self._backlog.note_change()

    def rewrite(self, remediations: Sequence[Remediation]) -> None:
        """Replaces stored records as they are given, without counting as a person's edit."""
        self._update_each({one.id: listing.columns(one) for one in remediations})

    def add(self, remediation: Remediation) -> None:
        """One that a person wrote, which no triage replaces."""
        self._add([self._edited(remediation, {})], edits="{}")
        self._backlog.note_change()

    def edit(self, remediation_id: str, changes: Mapping[str, object]) -> None:
        """Sets fields of the `Remediation`, now and after every later triage."""
        with self._database.writing():
            for row in self._select_ids([remediation_id]):
                edits = json.decode(row.edits or "{}") | to_builtins(changes)
                edited = self._edited(json.decode(row.record, type=Remediation), edits)
                self._change(row.id, edits=json.encode(edits).decode(), **listing.columns(edited))
            self._backlog.note_change()

    def note_reproduced(self, remediation_id: str) -> None:
        """A harness showed that the flaw is real, which raises its risk."""
        with self._database.writing() as connection:
            for row in self._select_ids([remediation_id]):
                known = replace(json.decode(row.record, type=Remediation), is_reproduced=True)
                self._update(_columns.id == row.id, record=encode(known))
                rank_again(connection, self._mine, _columns.id == row.id)

    def annotate(
        self, remediation_id: str, *, notes: str, pr_url: str | None, remarks: Mapping[str, object]
    ) -> None:
        """Records work that was done outside CypherFix."""
        text = json.encode(remarks).decode()
        self._update(_columns.id == remediation_id, _columns.pr_url != (pr_url or ""), **_NOT_ASKED)
        self._change(remediation_id, notes=notes, pr_url=pr_url, remarks=text)

    def remove(self, ids: Collection[str]) -> None:
        if ids:
            self._delete(ids)
            self._backlog.note_change()

    def blocks(self, ids: Collection[str]) -> dict[str, list[Block]]:
        """By remediation, the edits of the latest session that made any."""
        return latest_blocks(self._database, self._project_id, ids)

    def set_status(
        self,
        remediation_id: str,
        status: Status,
        notes: str,
        until: datetime | None = None,
        *,
        at: datetime | None = None,
    ) -> None:
        """Sets the status that a person or the forge gave `at`. `until` ends a dismissal."""
        when = at.timestamp() if at else time.time()
        ruling = _NO_RULING | (_closed(status, when) if status.is_closed else _opened(when))
        if status is Status.DISMISSED:
            ruling |= {"dismissal": notes, "dismissed_until": until and until.timestamp()}
        elif status is Status.RESOLVED:
            ruling |= {"resolved_at": time.time()}
        with self._database.writing():
            self._change(remediation_id, status=status, notes=notes, last_fix=None, **ruling)
            self._backlog.note_change()

    def resolve(self, ids: Collection[str], notes: str) -> None:
        """Resolves what a scan showed to be gone. A dismissal is kept in case it returns."""
        is_open = _columns.status != Status.RESOLVED
        closed_at = func.coalesce(_columns.closed_at, time.time())
        self._change_all(ids, is_open, status=Status.RESOLVED, notes=notes, closed_at=closed_at)

    def reopen(self, ids: Collection[str]) -> None:
        """For resolved ones whose findings are back."""
        is_dismissed = _columns.dismissal.is_not(None)
        self._change_all(
            ids,
            status=case((is_dismissed, Status.DISMISSED.value), else_=listing.OPEN_STATUS),
            notes=func.coalesce(_columns.dismissal, "reopened: a later scan found it again"),
            resolved_at=None,
            closed_at=case((is_dismissed, _columns.closed_at)),
            reopened_at=case((is_dismissed, _columns.reopened_at), else_=time.time()),
        )

    def end_dismissals(self, ids: Collection[str], notes: str) -> None:
        """Opens those that are dismissed."""
        is_dismissed = _columns.status == Status.DISMISSED
        opened = _NO_RULING | _opened(time.time())
        self._change_all(ids, is_dismissed, status=listing.OPEN_STATUS, notes=notes, **opened)

    def pass_on(self, predecessors: Mapping[str, str]) -> None:
        """Gives remediations the status of those that their findings came from, and its reason."""
        rows = {row.id: row._asdict() for row in self._select_ids(set(predecessors.values()))}
        names = ("status", "notes", "closed_at", "reopened_at", *_NO_RULING)
        self._update_each({k: {n: rows[old][n] for n in names} for k, old in predecessors.items()})

    def note_regrouped(self, ids: Collection[str]) -> None:
        """Their findings are now in others, until `replace_all` is given them again."""
        self._change_all(ids, _columns.regrouped_at.is_(None), regrouped_at=time.time())

    def backdate(self, first_seen: Mapping[str, datetime]) -> None:
        """A regrouped remediation is as old as the oldest that its findings came from."""
        self._update_each({key: {"created_at": at.timestamp()} for key, at in first_seen.items()})

    def record(self, fix: Fix) -> None:
        """Notes how a fix ended, unless a person closed the remediation meanwhile."""
        values: dict[str, object] = {"last_fix": encode(fix), "notes": fix.reason, "remarks": None}
        if status := _STATUS_AFTER.get(fix.outcome):
            values["status"] = status
        if fix.branch:
            values |= {"branch": fix.branch, "pr_url": fix.pr_url, **_NOT_ASKED}
        if fix.verdict and fix.verdict.reproduced:
            self.note_reproduced(fix.remediation_id)
        self._end_lapsed()
        self._update(
            _columns.id == fix.remediation_id, listing.IS_OPEN, updated_at=time.time(), **values
        )

    def set_pull(
        self,
        remediation_id: str,
        *,
        branch: str | None = None,
        url: str | None = None,
        status: PullStatus = PullStatus.NONE,
        ci: CiStatus = CiStatus.NONE,
    ) -> None:
        """Records the forge's state of the pull request, in place of any client's remarks."""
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

    def _edited(self, remediation: Remediation, edits: Mapping[str, object]) -> Remediation:
        """With a person's edits, and ranked by them."""
        edited = convert(to_builtins(remediation) | edits, Remediation)
        with self._database.reading() as connection:
            return assessed(connection, self._project_id, [(edited, edits)])[0]

    def _read(self, query: Select[Any], ids: Collection[str]) -> list[Row[Any]]:
        each = (query.where(self._mine, _columns.id.in_(batch)) for batch in batches(ids))
        return [row for one in each for row in self._database.rows(one)]

    def _add(self, remediations: Sequence[Remediation], edits: str | None) -> None:
        now = time.time()
        untouched = {"status": Status.PENDING, "notes": "", "claimed_until": 0, "edits": edits}
        untouched |= {"created_at": now, "updated_at": now}
        self._insert([{"id": one.id, **listing.columns(one), **untouched} for one in remediations])

    def _change(self, remediation_id: str, **values: object) -> None:
        self._update(_columns.id == remediation_id, updated_at=time.time(), **values)

    def _change_all(
        self, ids: Collection[str], *only: ColumnElement[bool], **values: object
    ) -> None:
        for batch in batches(ids):
            self._update(_columns.id.in_(batch), *only, updated_at=time.time(), **values)
            self._backlog.note_change()

    def _end_lapsed(self) -> None:
        """Whoever looks first after an end date opens the remediation, so no timer is needed."""
        if self._ends_lapsed and (ids := self._ids(listing.has_lapsed())):
            notes = func.rtrim("its dismissal has ended: " + _columns.dismissal, ": ")
            opened = {"status": listing.OPEN_STATUS, "notes": notes, **_NO_RULING}
            self._change_all(
                ids, listing.has_lapsed(), **opened, **_opened(_columns.dismissed_until)
            )

    @property
    def _backlog(self) -> Backlog:
        return Backlog(self._database, self._project_id)


def project_of(home: Home, remediation_id: str) -> str | None:
    """RedAmon's routes name a remediation without its project. No two projects share an id."""
    with open_database(home).reading() as connection:
        found = connection.scalar(select(_columns.project_id).where(_columns.id == remediation_id))
    return str(found) if found else None


def _closed(status: Status, at: float) -> dict[str, object]:
    """A row that already has this status keeps its time."""
    return {"closed_at": case((_columns.status == status, _columns.closed_at), else_=at)}


def _opened(at: float | ColumnElement[float]) -> dict[str, object]:
    """A row that is already open has not come back."""
    reopened_at = case((listing.IS_OPEN, _columns.reopened_at), else_=at)
    return {"closed_at": None, "reopened_at": reopened_at}
