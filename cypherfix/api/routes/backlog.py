"""A project's remediations beyond RedAmon's rows: counts, details, dismissals and exports."""

import datetime

from fastapi import APIRouter, Response
from pydantic import Field

from cypherfix.api.access import InProject
from cypherfix.api.filters import FilterBody
from cypherfix.api.routes.remediations import MAX_BATCH, ListQuery, Remediation
from cypherfix.api.schemas import (
    PROJECT,
    After,
    Body,
    Event,
    Fix,
    Id,
    Logged,
    Reply,
    download,
    file_responses,
    log_page,
)
from cypherfix.service import rows
from cypherfix.service.exports.backlog import write_backlog
from cypherfix.service.exports.formats import Format
from cypherfix.service.remediations import dismissal, selection
from cypherfix.service.remediations.fields import Asset, Name
from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix_core.events import RULINGS
from cypherfix_core.records.campaigns import Stage, Status
from cypherfix_core.records.findings import Severity

router = APIRouter(prefix=PROJECT, tags=["remediations"])


class Counts(Reply):
    total: int
    by_status: dict[Status, int]
    by_severity: dict[Severity, int]
    open_by_severity: dict[Severity, int]
    awaiting_review: int


class Day(Reply):
    date: datetime.date
    open_by_severity: dict[Severity, int]


class Package(Reply):
    ecosystem: str
    name: str
    version: str
    fixed_versions: list[str]


class Finding(Reply):
    id: str
    tool: str
    rule: str
    title: str
    description: str
    evidence: str = Field(description="In a file, each line starts with its number")
    severity: Severity
    severity_assumed: bool
    path: str | None
    line: int | None
    assets: list[Asset]
    scope: str
    advisories: list[str]
    package: Package | None
    epss: float | None
    resolved: bool = Field(description="Whether a later scan showed it to be gone")


class Detail(Remediation):
    rank_reason: str = Field(description="The four estimates behind its risk, as a sentence")
    reasons: dict[str, str] = Field(description="Why it earned each of its signals")
    findings: list[Finding] = Field(description="The worst first")
    last_fix: Fix | None
    last_campaign_id: str | None = Field(description="Of the last fix, or else the last session")
    model_campaign_id: str | None = Field(description="Of the latest session with a model")
    referral: str | None = Field(description="Why a campaign with the project's model skips it")
    revisable: bool = Field(description="Whether it has a waiting, rejected or published change")
    dismissed_by: str | None
    edited: bool = Field(description="Whether a person wrote or changed any of its fields")
    transcript: list[Event] = Field(description="Of the latest session with a model")


class Dismissal(Body):
    """It needs `ids`, a `filter` that is not empty, or both."""

    ids: list[Id] | None = Field(None, min_length=1, max_length=MAX_BATCH)
    filter: FilterBody = FilterBody()
    dry_run: bool = Field(False, description="Gives the rows that it would take, and changes none")
    reason: Name = ""
    until: Name | None = Field(None, description="When it ends: an ISO date or time, or `30d`")
    undo: bool = Field(False, description="Opens them again")


@router.get("/counts")
def count_remediations(context: InProject) -> Counts:
    by_status = dict.fromkeys(Status, 0)
    by_severity, still_open = (dict.fromkeys(reversed(Severity), 0) for _ in range(2))
    for (severity, status), count in context.store.remediations.counts().items():
        by_status[status] += count
        by_severity[severity] += count
        still_open[severity] += 0 if status.is_closed else count
    return Counts(
        total=sum(by_status.values()),
        by_status=by_status,
        by_severity=by_severity,
        open_by_severity=still_open,
        awaiting_review=context.store.changes.count(Stage.AWAITING_REVIEW),
    )


@router.get("/owners")
def list_owners(context: InProject) -> list[str]:
    """The code owners that any remediation has, in lower case."""
    return sorted(context.store.remediations.names("owners"))


@router.get("/backlog")
def list_backlog(context: InProject) -> list[Day]:
    """At the end of each day (UTC), the oldest first. A day that is left out changed nothing."""
    days = context.store.remediations.backlog()
    return [Day(date=day, open_by_severity=counts) for day, counts in days.items()]


@router.get("/remediations/{id}", response_model=Detail)
def explain_remediation(context: InProject, id: Id, transcript: bool = True) -> rows.Json:
    """`transcript=false` leaves that empty, as it can be long."""
    return rows.detail_row(context, selection.by_id(context, id), with_transcript=transcript)


@router.post("/dismissals", response_model=list[Remediation])
def dismiss_remediations(context: InProject, body: Dismissal) -> list[rows.Json]:
    """All of them, or none. Dismissing one ends its session and drops its waiting change."""
    until = end_of_dismissal(body.until, undo=body.undo)
    named = selection.by_whole_ids(context, set(body.ids)) if body.ids else None
    chosen = dismissal.choose(context, body.filter.parsed(), named, undo=body.undo).chosen
    if not body.dry_run:
        chosen = dismissal.dismiss(context, chosen, body.reason, until, undo=body.undo)
    return rows.remediation_rows(context, chosen)


@router.get("/rulings")
def list_rulings(context: InProject, after: After = 0) -> list[Logged]:
    """Who accepted, rejected or dismissed what, the oldest first. An empty page is the end."""
    return log_page(context, RULINGS, after)


class Match(Reply):
    id: str
    status: Status


@router.get("/export", response_class=Response, responses=file_responses(Format))
def export_remediations(
    context: InProject, query: ListQuery, format: Format = Format.CSV
) -> Response:
    """Takes the filters and the order of the list."""
    matching, _ = context.store.remediations.page(query)
    text = write_backlog(
        context, matching, format, with_resolved=Status.RESOLVED in query.filter.statuses
    )
    return download(f"remediations-{context.project.id}", text, format)


@router.get("/matches")
def list_matches(context: InProject, query: ListQuery) -> list[Match]:
    """The list with only each row's id and status, for acting on many at once."""
    statuses = context.store.remediations.statuses(query)
    return [Match(id=key, status=status) for key, status in statuses.items()]
