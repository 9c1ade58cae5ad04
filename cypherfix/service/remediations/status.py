"""The status report: what is open now, and what came and went in a period that ends now."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from operator import attrgetter
from statistics import median
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from cypherfix.service.context import Context
from cypherfix_core.errors import InputError
from cypherfix_core.moments import parse_moment
from cypherfix_core.records.campaigns import Stage, Status
from cypherfix_core.records.forges import CiStatus
from cypherfix_core.records.remediations import Tier
from cypherfix_core.store.lifetimes import Lifetime

T = TypeVar("T")

DAY = 86_400
_AGE_LIMITS = 7, 30, 90


class Age(StrEnum):
    WEEK = "under_7_days"
    MONTH = "7_to_30_days"
    QUARTER = "30_to_90_days"
    OLDER = "over_90_days"


class Figures(Struct, frozen=True, kw_only=True, rename="camel"):
    """One that was closed or reopened in the period counts once, by where it stands now."""

    open: int
    open_by_tier: dict[Tier, int]
    open_by_age: dict[Age, int]
    oldest_days: float | None
    new: int
    reopened: int
    resolved: int
    dismissed: int
    median_days_to_fix: float | None  # of the resolved, from when each was first found


class RepositoryFigures(Figures, frozen=True, kw_only=True, rename="camel"):
    name: str | None


class PullRequest(Struct, frozen=True, kw_only=True, rename="camel"):
    url: str
    repository: str | None
    title: str  # of its most urgent remediation, as is the tier
    tier: Tier
    remediation_ids: list[str]
    ci_status: CiStatus
    days_open: float | None  # unknown unless a campaign opened it


class StatusReport(Struct, frozen=True, kw_only=True, rename="camel"):
    project_id: str
    since: datetime
    until: datetime
    remediations: int  # all that the project has, however long closed
    total: Figures
    tiers: dict[Tier, Figures]
    repositories: list[RepositoryFigures]  # the one with the most urgent work first
    pull_requests: list[PullRequest]  # open at the last sync; the oldest first
    awaiting_review: int
    on_branches: int  # remediations whose fix is on a branch that has no pull request


def status_report(context: Context, since: str) -> StatusReport:
    """`since` is a date, or a number of days or weeks."""
    start, store = parse_moment("since", since, ago=True).astimezone(UTC), context.store
    stored = store.remediations.lifetimes()
    if start > (end := datetime.now(UTC)):
        raise InputError(f"since {since!r}: has not come yet; give an earlier date")
    first, now = start.timestamp(), end.timestamp()
    counted = [one for one in stored if max(one.created_at, one.closed_at or now) >= first]
    by_tier = _grouped(counted, attrgetter("tier"))
    repositories = [
        RepositoryFigures(name=name or None, **asdict(_figures(its, first, now)))
        for name, its in sorted(_grouped(counted, attrgetter("repository")).items())
    ]
    repositories.sort(key=lambda one: [*one.open_by_tier.values()], reverse=True)
    return StatusReport(
        project_id=context.project.id,
        since=start,
        until=end,
        remediations=len(stored),
        total=_figures(counted, first, now),
        tiers={tier: _figures(by_tier[tier], first, now) for tier in Tier},
        repositories=repositories,
        pull_requests=_pull_requests(context, counted, now),
        awaiting_review=store.changes.count(Stage.AWAITING_REVIEW),
        on_branches=sum(one.status == Status.CODE_REVIEW for one in counted),
    )


def _figures(lifetimes: Sequence[Lifetime], since: float, now: float) -> Figures:
    still_open = [one for one in lifetimes if one.closed_at is None]
    tiers = Counter(one.tier for one in still_open)
    ages = [_days(one.created_at, now) for one in still_open]
    bands = Counter(bisect(_AGE_LIMITS, age) for age in ages)
    closed = [(one, at) for one in lifetimes if (at := one.closed_at) and at >= since]
    to_fix = [_days(one.created_at, at) for one, at in closed if one.status == Status.RESOLVED]
    return Figures(
        open=len(still_open),
        open_by_tier={tier: tiers[tier] for tier in Tier},
        open_by_age={age: bands[band] for band, age in enumerate(Age)},
        oldest_days=max(ages, default=None),
        new=sum(one.created_at >= since for one in lifetimes),
        reopened=sum(one.reopened_at >= since for one in still_open if one.reopened_at),
        resolved=len(to_fix),
        dismissed=len(closed) - len(to_fix),
        median_days_to_fix=median(to_fix) if to_fix else None,
    )


def _pull_requests(
    context: Context, lifetimes: Iterable[Lifetime], now: float
) -> list[PullRequest]:
    ids = [one.id for one in lifetimes if one.status == Status.PR_CREATED]
    opened = context.store.events.pulls_opened(ids)
    by_url = _grouped(context.store.remediations.get(ids), lambda one: one.pr_url or "")
    pulls = [
        PullRequest(
            url=url,
            repository=its[0].remediation.repository,
            title=its[0].remediation.title,
            tier=its[0].remediation.tier,
            remediation_ids=[one.remediation.id for one in its],
            ci_status=its[0].ci_status,
            days_open=_days(opened[url], now) if url in opened else None,
        )
        for url, its in by_url.items()
    ]
    return sorted(pulls, key=lambda one: opened.get(one.url, now))


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> defaultdict[str, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _days(start: float, end: float) -> float:
    """Never negative, although a forge's clock may differ from ours."""
    return max(0, end - start) / DAY
