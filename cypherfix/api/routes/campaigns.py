"""Estimating, starting, steering and reporting on campaigns."""

from collections import Counter

from fastapi import APIRouter, Response
from msgspec.structs import asdict

from cypherfix.api import shapes
from cypherfix.api.access import InProject
from cypherfix.api.campaign_shapes import (
    Campaign,
    CampaignSummary,
    Estimate,
    NewCampaign,
    Resumption,
)
from cypherfix.api.shapes import After, Id, Limit, Logged, Offset
from cypherfix.service import campaigns, fixing, planning, redamon, rows
from cypherfix.service.context import Context
from cypherfix.service.exports.campaign import Format, report_row, write_report
from cypherfix_core.errors import ConflictError
from cypherfix_core.records.spending import Budget

_REPORTS = {
    Format.MARKDOWN: ("text/markdown", "md"),
    Format.JSON: ("application/json", "json"),
    Format.CSV: ("text/csv", "csv"),
}

router = APIRouter(prefix=f"{shapes.PROJECT}/campaigns", tags=["campaigns"])


@router.post("/estimate")
def estimate_campaign(context: InProject, body: NewCampaign) -> Estimate:
    """What starting it would do. Nothing is started or stored."""
    selection, options = body.select(context), body.options(context)
    return Estimate(
        selected=len(selection.chosen),
        left_out=selection.left_out,
        model=options.model,
        **asdict(planning.estimate(context, selection.chosen, options)),
    )


@router.post("", status_code=202)
def start_campaign(context: InProject, body: NewCampaign) -> Campaign:
    redamon.pull(context)  # its statuses and settings decide what is selected, and how
    selection = body.select(context)
    if not selection.chosen:
        raise ConflictError(selection.summary)
    orders = fixing.begin(context, selection.chosen, body.options(context))
    return _campaign(context, fixing.launch(orders))


@router.get("", responses=shapes.PAGED)
def list_campaigns(
    context: InProject, response: Response, limit: Limit = 20, offset: Offset = 0
) -> list[CampaignSummary]:
    """The latest first."""
    response.headers[shapes.TOTAL] = str(context.store.campaigns.count())
    runs = context.store.campaigns.latest(limit, offset)
    return [
        CampaignSummary(**rows.campaign_row(standing), **_more(standing))
        for standing in (campaigns.standing(context, run.id) for run in runs)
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
    asked, before = body or Resumption(), campaigns.find(context, id).request.options.budget
    usd = before.usd if asked.budget_usd is None else asked.budget_usd
    budget = Budget(usd, asked.budget_tokens or before.tokens)
    fixing.launch(fixing.resume(context, id, retry_failed=asked.retry_failed, budget=budget))
    return _campaign(context, id)


@router.get("/{id}/events")
def list_campaign_events(context: InProject, id: Id, after: After = 0) -> list[Logged]:
    """The oldest first. An empty page is the end, for now."""
    return shapes.log_page(context, campaigns.find(context, id).id, after)


@router.get(
    "/{id}/report",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type, _ in _REPORTS.values()}}},
)
def report_campaign(context: InProject, id: Id, format: Format = Format.MARKDOWN) -> Response:
    text = write_report(context, campaigns.standing(context, id), format)
    media_type, suffix = _REPORTS[format]
    download = {"Content-Disposition": f'attachment; filename="campaign-{id}.{suffix}"'}
    return Response(text, headers=download, media_type=media_type)


def _campaign(context: Context, campaign_id: str) -> Campaign:
    standing = campaigns.standing(context, campaign_id)
    return Campaign(**report_row(context, standing), **_more(standing))


def _more(standing: campaigns.Standing) -> rows.Json:
    request = standing.run.request
    return {
        "mode": request.options.mode,
        "remediationIds": request.remediation_ids,
        "outcomes": Counter(fix.outcome.value for fix in standing.fixes),
    }
