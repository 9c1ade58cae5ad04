"""Estimating, starting, steering and reporting on campaigns."""

from collections import Counter
from datetime import UTC, datetime
from typing import get_args

from fastapi import APIRouter, Response
from msgspec import to_builtins
from msgspec.structs import asdict

from cypherfix.api import schemas
from cypherfix.api.access import InProject
from cypherfix.api.campaign_schemas import (
    Campaign,
    CampaignProgress,
    CampaignSummary,
    Estimate,
    NewCampaign,
    NewRevision,
    Resumption,
    Subject,
    Timeline,
)
from cypherfix.api.schemas import After, Event, Id, Limit, Logged, Offset, download, file_responses
from cypherfix.service import redamon, rows
from cypherfix.service.context import Context
from cypherfix.service.exports.campaign import report_row, write_report
from cypherfix.service.exports.formats import Format, ReportFormat
from cypherfix.service.fixes import campaigns, fixing, planning, revising, timeline
from cypherfix.service.fixes.progress import progress
from cypherfix.service.remediations.selection import by_id
from cypherfix_core.errors import ConflictError
from cypherfix_core.events import FixEnded
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.options import CampaignRequest
from cypherfix_core.records.runs import Run

router = APIRouter(prefix=f"{schemas.PROJECT}/campaigns", tags=["campaigns"])


@router.post("/estimate")
def estimate_campaign(context: InProject, body: NewCampaign) -> Estimate:
    """What starting it would do. Nothing is started or stored."""
    selection, options = body.select(context), body.options(context)
    ahead = planning.estimate(context, selection.chosen, options)
    return Estimate(
        selected=len(selection.chosen),
        left_out=selection.left_out,
        model=options.model,
        **asdict(ahead),
    )


@router.post("", status_code=202)
def start_campaign(context: InProject, body: NewCampaign) -> Campaign:
    redamon.pull(context)  # its statuses and settings decide what is selected, and how
    selection = body.select(context)
    if not selection.chosen:
        raise ConflictError(selection.summary)
    orders = fixing.begin(context, selection.chosen, body.options(context))
    return _campaign(context, fixing.launch(orders))


@router.post("/revise", status_code=202)
def revise_change(context: InProject, body: NewRevision) -> Campaign:
    """Starts a campaign in which a model revises one waiting, rejected or published change."""
    tracked = by_id(context, body.remediation_id)
    orders = revising.begin(context, tracked, body.options(context), body.message)
    return _campaign(context, fixing.launch(orders))


@router.get("", responses=schemas.PAGED)
def list_campaigns(
    context: InProject, response: Response, limit: Limit = 20, offset: Offset = 0
) -> list[CampaignSummary]:
    """The latest first."""
    response.headers[schemas.TOTAL] = str(context.store.campaigns.count())
    runs = context.store.campaigns.latest(limit, offset)
    return [
        CampaignSummary(**_summary(context, campaigns.standing(context, one.id))) for one in runs
    ]


@router.get("/{id}")
def get_campaign(context: InProject, id: Id) -> Campaign:
    return _campaign(context, id)


@router.post("/{id}/pause")
def pause_campaign(context: InProject, id: Id) -> Campaign:
    """No new session starts. Those at work finish, and what is finished is published."""
    campaigns.pause(context, id)
    return _campaign(context, id)


@router.post("/{id}/stop")
def stop_campaign(context: InProject, id: Id) -> Campaign:
    """Sessions at work are cut off. Stopping one that has ended does nothing."""
    campaigns.stop(context, id)
    return _campaign(context, id)


@router.post("/{id}/resume", status_code=202)
def resume_campaign(context: InProject, id: Id, body: Resumption | None = None) -> Campaign:
    fixing.launch(fixing.resume(context, id, **(body or Resumption()).model_dump()))
    return _campaign(context, id)


@router.get("/{id}/progress")
def get_campaign_progress(context: InProject, id: Id) -> CampaignProgress:
    standing = campaigns.standing(context, id)
    unfinished = len(campaigns.left_to_do(context, standing, retry_failed=False))
    return CampaignProgress.model_validate(
        {
            "now": progress(context, [fix.remediation_id for fix in standing.fixes]),
            "unfinished": unfinished,
            "failed": len(campaigns.left_to_do(context, standing, retry_failed=True)) - unfinished,
            "needs": standing.needs,
        }
    )


@router.get("/{id}/events")
def list_campaign_events(context: InProject, id: Id, after: After = 0) -> list[Logged]:
    """The oldest first. An empty page is the end, for now."""
    return schemas.log_page(context, campaigns.find(context, id).id, after)


@router.get("/{id}/timeline")
def get_campaign_timeline(context: InProject, id: Id, after: After = 0) -> Timeline:
    """Starts, phases, endings and merges, in one reply however long the log is."""
    run = campaigns.find(context, id)  # first, so that the log of one that has ended is whole
    outline = timeline.outline(context, run.id, after)
    asked = set(run.request.remediation_ids)
    # A change of an earlier campaign ends here again when its branch is rebuilt.
    ended = {one.event.remediation_id for one in outline.log if isinstance(one.event, FixEnded)}
    new = context.store.remediations.get(ended - asked if after else ended | asked)
    return Timeline(
        **_facts(run),
        now=datetime.now(UTC),
        last=outline.last_event,
        remediations=[Subject.model_validate(tracked.remediation) for tracked in new],
        events=[
            Logged(number=one.number, at=one.at, event=Event(to_builtins(one.event)))
            for one in outline.log
        ],
        spent=schemas.Usage.model_validate(outline.spent),
    )


@router.get(
    "/{id}/report", response_class=Response, responses=file_responses(get_args(ReportFormat))
)
def report_campaign(context: InProject, id: Id, format: ReportFormat = Format.MARKDOWN) -> Response:
    text = write_report(context, campaigns.standing(context, id), format)
    return download(f"campaign-{id}", text, format)


def _campaign(context: Context, campaign_id: str) -> Campaign:
    standing = campaigns.standing(context, campaign_id)
    return Campaign(**report_row(context, standing) | _summary(context, standing))


def _facts(run: Run[CampaignRequest]) -> rows.Json:
    return rows.run_fields(run) | {"mode": run.request.options.mode}


def _summary(context: Context, standing: campaigns.Standing) -> rows.Json:
    request = standing.run.request
    first = context.store.remediations.get(request.remediation_ids[:1])
    return _facts(standing.run) | {
        "usage": rows.usage_row(standing.usage),
        "firstTitle": first[0].remediation.title if first else "",
        "remediationIds": request.remediation_ids,
        "outcomes": Counter(fix.outcome.value for fix in standing.fixes),
        "neverBegan": sum(fix.never_began for fix in standing.fixes),
        "pullRequests": campaigns.places(standing.fixes, Outcome.PR_CREATED),
        "branches": campaigns.places(standing.fixes, Outcome.BRANCH_CREATED),
    }
