"""Queries of the remediations table. Filters and sorts run in SQL, so that a page is cheap."""

import time
from collections import namedtuple
from collections.abc import Iterable
from datetime import UTC, datetime
from enum import StrEnum
from re import Pattern
from typing import Any

from msgspec import Struct, json
from sqlalchemy import ColumnElement, Row, and_, case, func, or_, select

from cypherfix_core.patterns import folded, lines, path_pattern, rule_pattern
from cypherfix_core.records.campaigns import Fix, Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.records.remediations import Complexity, Remediation
from cypherfix_core.store import schema
from cypherfix_core.store.rows import encode

_columns = schema.remediations.c

_IS_NOT_CLOSED = _columns.status.not_in([status for status in Status if status.is_closed])
# The stored status stays beneath a standing rule, and shows again when the rule ends.
IS_SET_ASIDE = _IS_NOT_CLOSED & _columns.set_aside_at.is_not(None)
IS_OPEN = _IS_NOT_CLOSED & _columns.set_aside_at.is_(None)
# `Tracked.open_status`, for many rows at once.
OPEN_STATUS = case(
    (
        _columns.pr_url.is_not(None)
        & func.coalesce(_columns.pr_status, "").not_in([s for s in PullStatus if s.has_ended]),
        Status.PR_CREATED.value,
    ),
    (_columns.branch.is_not(None), Status.CODE_REVIEW.value),
    else_=Status.PENDING.value,
)
# When and how a row left the open backlog: what was dismissed or set aside first was never fixed.
_WAS_SET_ASIDE = _columns.set_aside_at <= func.coalesce(_columns.closed_at, _columns.set_aside_at)
CLOSED_AT = case(
    (_WAS_SET_ASIDE & (_columns.set_aside_at < _columns.created_at), _columns.created_at),
    (_WAS_SET_ASIDE, _columns.set_aside_at),
    else_=_columns.closed_at,
)
CLOSED_AS = case(
    (_WAS_SET_ASIDE | _columns.dismissal.is_not(None), Status.DISMISSED.value),
    else_=_columns.status,
)
# A closed row that is kept only for its fix or edits. Its findings count where they are now.
IS_SUPERSEDED = ~IS_OPEN & _columns.regrouped_at.is_not(None)
_TIMES: dict[str, ColumnElement[float]] = {
    "created_since": _columns.created_at,
    "resolved_since": case((CLOSED_AS.in_([Status.RESOLVED.value]), CLOSED_AT), else_=0),
    "dismissed_since": case((CLOSED_AS.in_([Status.DISMISSED.value]), CLOSED_AT), else_=0),
    "reopened_since": case((IS_OPEN, func.coalesce(_columns.reopened_at, 0)), else_=0),
}
_PROGRESS = (
    *("id", "status", "notes", "last_fix", "branch", "pr_url", "pr_status", "ci_status"),
    *("claimed_by", "claimed_until", "created_at", "updated_at", "edits", "remarks"),
    *("resolved_at", "dismissed_until"),
)
WHOLE_ROWS = select(_columns.record, *_columns[_PROGRESS])
_edited_record = case((_columns.edits.is_not(None), _columns.record))
RECORD_IF_EDITED = select(_edited_record, *_columns[_PROGRESS])

# Several times faster to read by name than a `Row`.
_named: Any = namedtuple("Named", ("record", *_PROGRESS))._make  # type: ignore[attr-defined]
_decode = json.Decoder(Remediation).decode


class Sort(StrEnum):
    """A column, and RedAmon's name for it."""

    TIER = "tier"  # the order of work
    RISK = "risk"
    PRIORITY = "priority"
    SCORE = "score"
    SEVERITY = "severity"
    STATUS = "status"
    TITLE = "title"
    TYPE = "remediationType"
    COMPLEXITY = "fixComplexity"
    CATEGORY = "category"
    CVSS = "cvssScore"
    REPOSITORY = "targetRepo"
    CREATED_AT = "createdAt"
    UPDATED_AT = "updatedAt"
    ID = "id"


class RemediationQuery(Struct, frozen=True, kw_only=True):
    filter: Filter = Filter()
    sort: Sort = Sort.TIER
    descending: bool = False
    limit: int | None = None
    offset: int = 0


def columns(remediation: Remediation) -> dict[str, object]:
    """Its record, and the copies of its fields that queries read."""
    repository = remediation.repository or ""
    rules = [*remediation.rules, *remediation.cves, *remediation.cwes]
    words = [remediation.id, remediation.title, remediation.category, repository]
    words += [*remediation.files, *remediation.scanners, *rules, *remediation.capecs]
    words += [asset.name for asset in remediation.assets]
    return {
        "record": encode(remediation),
        "tier": remediation.tier,
        "risk": remediation.risk,
        "finding_count": len(remediation.finding_ids),
        "set_aside_at": rule.created_at.timestamp() if (rule := remediation.taken_by) else None,
        "priority": remediation.priority,
        "score": remediation.score,
        "epss": remediation.epss or 0,
        "cvss": remediation.cvss or 0,
        "severity": remediation.severity,
        "type": remediation.type,
        "complexity": remediation.complexity,
        "category": folded(remediation.category),
        "repository": repository,
        "title": folded(remediation.title),
        "kev": int(remediation.is_in_kev),
        "scanners": lines(remediation.scanners),
        "owners": lines(remediation.owners),
        "rules": lines(rules),
        "paths": lines(remediation.files),
        "words": folded(" ".join(words)),
    }


def status() -> ColumnElement[str]:
    """As it is shown: a lease makes an open one `in_progress`, and a standing rule `dismissed`."""
    is_claimed = IS_OPEN & (_columns.claimed_until > time.time())
    shown = (is_claimed, Status.IN_PROGRESS.value), (IS_SET_ASIDE, Status.DISMISSED.value)
    return case(*shown, else_=_columns.status)


def has_lapsed() -> ColumnElement[bool]:
    """Whether a row is still stored as dismissed, although its end date has come."""
    return (_columns.dismissed_until <= time.time()) & (_columns.status == Status.DISMISSED)


def conditions(wanted: Filter) -> dict[str, ColumnElement[bool]]:
    """By the field of the filter that each comes from."""
    columns = {
        "repositories": _columns.repository,
        "statuses": status(),
        "severities": _columns.severity,
        "tiers": _columns.tier,
        "types": _columns.type,
    }
    found: dict[str, ColumnElement[bool]] = {
        name: column.in_(set(map(str, values)))
        for name, column in columns.items()
        if (values := getattr(wanted, name))
    }
    if wanted.kev:
        found["kev"] = _columns.kev == 1
    if wanted.cwe:
        found["cwe"] = _has(_columns.rules, lines([wanted.cwe]))
    if wanted.created_before:
        found["created_before"] = _columns.created_at < wanted.created_before.timestamp()
    found |= {
        name: (at >= since.timestamp()) & ~IS_SUPERSEDED
        for name, at in _TIMES.items()
        if (since := getattr(wanted, name))
    }
    if wanted.scanners:
        found["scanners"] = or_(*(_has(_columns.scanners, lines([one])) for one in wanted.scanners))
    if wanted.owners:
        found["owners"] = or_(*(_has(_columns.owners, lines([one])) for one in wanted.owners))
    if wanted.words:
        found["words"] = and_(*(_has(_columns.words, word) for word in wanted.words))
    if wanted.rules:
        found["rules"] = _fits_any(_columns.rules, map(rule_pattern, wanted.rules))
    if wanted.paths:
        found["paths"] = _fits_any(_columns.paths, map(path_pattern, wanted.paths))
    return found


def _has(column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    return column.contains(text, autoescape=True)


def _fits_any(column: ColumnElement[str], patterns: Iterable[Pattern[str]]) -> ColumnElement[bool]:
    return column.regexp_match("|".join(one.pattern for one in patterns))


def order(query: RemediationQuery) -> list[ColumnElement[Any]]:
    """Ties fall as in `ranked`, so that pages neither overlap nor skip."""
    ties = [_columns.epss.desc(), _columns.created_at, _columns.finding_count.desc()]
    ties += [_columns.priority, _columns.id]
    if query.sort is Sort.TIER:
        return [_columns.risk if query.descending else _columns.risk.desc(), *ties]
    ranked = {
        Sort.SEVERITY: _ranked(_columns.severity, reversed(Severity)),
        Sort.COMPLEXITY: _ranked(_columns.complexity, Complexity),
        Sort.STATUS: _ranked(status(), Status),
    }
    first = ranked[query.sort] if query.sort in ranked else _columns[query.sort.name.lower()]
    return [first.desc() if query.descending else first, _columns.risk.desc(), *ties]


def _ranked(column: ColumnElement[str], members: Iterable[StrEnum]) -> ColumnElement[int]:
    return case({member.value: rank for rank, member in enumerate(members)}, value=column)


def ranked(remediations: Iterable[Tracked]) -> list[Tracked]:
    """By risk, then EPSS, then the oldest, then the one with the most findings."""

    def place(one: Tracked) -> tuple[float, float, datetime, int, int, str]:
        risk, epss, findings, priority, key = one.remediation.order
        return risk, epss, one.created_at, findings, priority, key

    return sorted(remediations, key=place)


def tracked(values: Row[Any], known: Remediation | None = None) -> Tracked:
    """`known` stands in for a record that was not read."""
    row = _named(values)
    remediation = known if known and row.record is None else _decode(row.record)
    status, notes, until = Status(row.status), row.notes, _moment(row.dismissed_until)
    if rule := None if status.is_closed else remediation.taken_by:
        status, notes, until = Status.DISMISSED, f"set aside by {rule}", rule.until
    claimed = row.claimed_until > time.time() and not status.is_closed
    return Tracked(
        remediation=remediation,
        status=Status.IN_PROGRESS if claimed else status,
        notes=notes,
        last_fix=json.decode(row.last_fix, type=Fix) if row.last_fix else None,
        branch=row.branch,
        pr_url=row.pr_url,
        pr_status=PullStatus(row.pr_status or "open") if row.pr_url else PullStatus.NONE,
        ci_status=CiStatus(row.ci_status or "none"),
        campaign_id=row.claimed_by if claimed else None,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        resolved_at=_moment(row.resolved_at),
        dismissed_until=until if status is Status.DISMISSED else None,
        is_set_aside=rule is not None,
        is_edited=row.edits is not None,
        remarks=json.decode(row.remarks) if row.remarks else {},
    )


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
