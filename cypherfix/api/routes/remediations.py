"""RedAmon's remediation routes, at its addresses and in its shapes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from msgspec import json
from pydantic import ConfigDict, Field, JsonValue, model_validator

from cypherfix.api.access import CurrentCaller, InProject, open_context
from cypherfix.api.filters import filter_in_query
from cypherfix.api.schemas import PAGED, TOTAL, Body, Id, Limit, Offset, Reply
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.remediations import editing
from cypherfix.service.remediations.fields import (
    Asset,
    Content,
    Fields,
    FileChanges,
    Text,
    Title,
)
from cypherfix.service.remediations.selection import by_id, checked
from cypherfix_core.errors import NotFoundError
from cypherfix_core.records.campaigns import Status, Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.forges import CiStatus
from cypherfix_core.records.remediations import Complexity, RemediationType, Tier
from cypherfix_core.store import listing
from cypherfix_core.store.remediations import project_of

MAX_BATCH = 10_000

router = APIRouter(prefix="/api", tags=["remediations"])


class SetAside(Reply):
    standing_rule_id: str
    note: str
    finding_ids: list[str]


class Remediation(Reply):
    id: str
    project_id: str
    created_at: datetime
    updated_at: datetime
    title: str
    description: str
    severity: Severity
    remediation_type: RemediationType
    fix_complexity: Complexity
    category: str
    priority: int
    estimated_files: int
    cvss_score: float | None
    epss: float | None
    affected_assets: list[Asset]
    cve_ids: list[str]
    cwe_ids: list[str]
    capec_ids: list[str]
    exploit_available: bool
    cisa_kev: bool
    evidence: str
    attack_chain_path: str
    solution: str
    target_repo: str
    target_branch: str
    status: Status
    dismissed_until: datetime | None
    fix_branch: str
    pr_url: str
    pr_status: str
    ci_status: CiStatus
    agent_session_id: str
    agent_notes: str
    file_changes: list[dict[str, JsonValue]]
    tier: Tier
    risk: float
    score: int
    signals: dict[str, int]
    finding_ids: list[str]
    files: list[str]
    owners: list[str]
    reviewed_by: str
    likely_noise: str
    set_aside: list[SetAside]
    merged_ids: list[str]


class NewRemediation(Fields):
    project_id: str
    title: Title
    description: Text


class BatchRow(Content):
    title: Title


class Batch(Body):
    project_id: str
    remediations: list[BatchRow] = Field(min_length=1, max_length=MAX_BATCH)


_KNOWN = {"project", *(field.alias for field in Remediation.model_fields.values())}


class Update(Fields):
    """Only the fields that are sent change. Those of a row that are computed are passed over."""

    model_config = ConfigDict(extra="allow")

    @model_validator(mode="after")
    def _has_no_unknown_field(self) -> "Update":
        if (self.model_extra or {}).keys() - _KNOWN:
            raise ValueError("it has a field that a remediation does not")
        return self


class Blocks(Body):
    file_changes: FileChanges


class Deleted(Reply):
    success: bool


class Health(Reply):
    status: Literal["healthy"]


def _in_its_project(
    request: Request,
    caller: CurrentCaller,
    id: Id,
    project_id: Annotated[str | None, Query(alias="projectId")] = None,
) -> Iterator[Context]:
    home = request.app.state.home
    own_id = project_of(home, id)
    if not own_id or not caller.may_see(own_id) or project_id not in (None, own_id):
        raise NotFoundError(f"{id}: no such remediation")
    with open_context(home, caller, own_id) as context:
        yield context


_InItsProject = Annotated[Context, Depends(_in_its_project)]


def _list_query(
    context: InProject,
    wanted: Annotated[Filter, Depends(filter_in_query)],
    sort: listing.Sort = listing.Sort.TIER,
    order: Literal["asc", "desc"] = "asc",
    limit: Limit | None = None,
    offset: Offset = 0,
) -> listing.RemediationQuery:
    return listing.RemediationQuery(
        filter=checked(context, wanted),
        sort=sort,
        descending=order == "desc",
        limit=limit,
        offset=offset,
    )


ListQuery = Annotated[listing.RemediationQuery, Depends(_list_query)]


@router.get("/remediations", response_model=list[Remediation], responses=PAGED)
def list_remediations(context: InProject, query: ListQuery) -> Response:
    """A filter that is given several times lets any of its values through."""
    page, total = context.store.remediations.page(query)
    body = json.encode(rows.remediation_rows(context, page))  # validating them costs as much again
    return Response(body, headers={TOTAL: str(total)}, media_type="application/json")


@router.post("/remediations", status_code=201, response_model=Remediation)
def create_remediation(request: Request, caller: CurrentCaller, body: NewRemediation) -> rows.Json:
    with open_context(request.app.state.home, caller, body.project_id) as context:
        return _row(context, editing.create(context, _sent_fields(body)))


@router.post("/remediations/batch", status_code=201, response_model=list[Remediation])
def replace_remediations(request: Request, caller: CurrentCaller, body: Batch) -> list[rows.Json]:
    """Replaces the pending rows that have no findings. Those that triage made stay."""
    with open_context(request.app.state.home, caller, body.project_id) as context:
        return rows.remediation_rows(context, editing.replace_pending(context, body.remediations))


@router.get("/remediations/{id}", response_model=Remediation)
def get_remediation(context: _InItsProject, id: Id) -> rows.Json:
    return _row(context, by_id(context, id))


@router.put("/remediations/{id}", response_model=Remediation)
def update_remediation(context: _InItsProject, id: Id, body: Update) -> rows.Json:
    return _row(context, editing.update(context, id, _sent_fields(body)))


@router.put("/remediations/{id}/blocks", response_model=Remediation)
def replace_blocks(context: _InItsProject, id: Id, body: Blocks) -> rows.Json:
    return _row(context, editing.update(context, id, {"fileChanges": body.file_changes}))


@router.delete("/remediations/{id}")
def delete_remediation(context: _InItsProject, id: Id) -> Deleted:
    """One that triage made comes back with the next triage. Dismiss it to keep it away."""
    editing.delete(context, id)
    return Deleted(success=True)


@router.get("/cypherfix/health")
async def get_health() -> Health:
    return Health(status="healthy")


def _sent_fields(body: Fields) -> dict[str, Any]:
    names = body.model_fields_set & Fields.model_fields.keys()
    return body.model_dump(mode="json", by_alias=True, include=names, exclude_unset=True)


def _row(context: Context, tracked: Tracked) -> rows.Json:
    return rows.remediation_rows(context, [tracked])[0]
