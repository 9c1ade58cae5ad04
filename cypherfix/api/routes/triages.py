"""Starting, watching and stopping triage runs."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import Field

from cypherfix.api import schemas
from cypherfix.api.access import InProject
from cypherfix.api.schemas import Body, Dollars, Id, Limit, Offset, Reply, Tokens, Usage
from cypherfix.service import demo, redamon
from cypherfix.service.context import Context
from cypherfix.service.remediations.fields import Name, Title
from cypherfix.service.setup import repositories
from cypherfix.service.triaging import triage_runs, uploads
from cypherfix.service.triaging.model_review import ReviewSummary
from cypherfix.service.triaging.sources import neo4j_server
from cypherfix_core.errors import ConflictError, InputError, NotFoundError
from cypherfix_core.llm.budgets import Pricing, enforceable
from cypherfix_core.records.options import TriageRequest
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import CAMPAIGN_BUDGET

router = APIRouter(prefix=f"{schemas.PROJECT}/triages", tags=["triages"])


class NewTriage(Body):
    """With no source, it reads each repository's own reports, or else scans it."""

    reports: list[Title] = Field([], max_length=uploads.MAX_REPORTS, description="As uploaded")
    neo4j: bool = Field(False, alias="neo4j")
    github: list[Title] = Field([], max_length=100, description="Each OWNER or OWNER/NAME")
    repository: Title | None = Field(None, description="The one that the sources are about")
    repository_of: dict[Title, Title | None] = Field(
        {}, description="By report. With neither this nor `repository`, a report keeps its own"
    )
    complete: bool = Field(False, description="The scans left nothing out: resolve what they lack")
    model: Name | None = Field(None, description='The project\'s if absent, and none if ""')
    budget_usd: Dollars | None = Field(
        None, description="25 if absent. Refused for an unpriced model"
    )
    budget_tokens: Tokens | None = None


class Progress(Reply):
    phase: str
    description: str
    progress: int


class Input(Reply):
    path: str
    format: str
    results: int
    notes: list[str]


class NotSeen(Reply):
    """The findings that newer scans lack, and that stay open for one reason."""

    reason: str
    findings: int
    remediation_ids: list[str]


class Changed(Reply):
    id: str
    title: str
    repository: str | None


class TriageResult(Reply):
    remediations: int = Field(description="That its sources speak of, whether open or closed")
    by_severity: dict[str, int]
    open_by_severity: dict[str, int] | None
    by_type: dict[str, int]
    inputs: list[Input]
    changes: dict[str, int] = Field(description="How many are new, reopened, gone and unchanged")
    changed: dict[str, list[Changed]] = Field(
        description=f"The first {triage_runs.MOST_NAMED} that are new, reopened and gone"
    )
    set_aside: int = Field(description="How many findings standing rules took")
    not_seen: list[NotSeen]
    notes: list[str]
    review: Annotated[Any, schemas.schema_of(ReviewSummary | None)]
    usage: Usage


class Triage(Reply):
    triage_id: str
    state: State
    reason: str
    started_by: str
    created_at: datetime
    updated_at: datetime
    progress: Progress | None
    result: TriageResult | None


@router.post("", status_code=202)
def start_triage(context: InProject, body: NewTriage) -> Triage:
    """While one runs, asking for the same again gives that one, and for another is refused."""
    redamon.pull(context)  # its settings name the model
    request = TriageRequest(
        inputs=tuple(str(uploads.path_of(context, name)) for name in body.reports),
        neo4j=body.neo4j,
        github=tuple(body.github),
        repository=body.repository,
        repository_of=_repository_of(context, body),
        complete=body.complete,
        model=schemas.model_for(context, body.model),
        budget=CAMPAIGN_BUDGET.changed(body.budget_usd, body.budget_tokens),
    )
    _require_usable(context, request)
    return _start(context, request)


@router.post("/demo", status_code=202)
def start_demo(context: InProject) -> Triage:
    """Gives an empty project a small vulnerable web shop, and triages that."""
    demo.require_room(context)
    return _start(context, TriageRequest(demo=True))


@router.get("", responses=schemas.PAGED)
def list_triages(
    context: InProject, response: Response, limit: Limit = 20, offset: Offset = 0
) -> list[Triage]:
    """The latest first."""
    response.headers[schemas.TOTAL] = str(context.store.triages.count())
    return [_triage(context, run.id) for run in context.store.triages.latest(limit, offset)]


@router.get("/{id}")
def get_triage(context: InProject, id: Id) -> Triage:
    return _triage(context, id)


@router.post("/{id}/stop")
def stop_triage(context: InProject, id: Id) -> Triage:
    triage_runs.stop(context, id)
    return _triage(context, id)


def _start(context: Context, request: TriageRequest) -> Triage:
    run = triage_runs.find(context, triage_runs.start_triage(context, request))
    if run.request != request:
        raise ConflictError(f"triage {run.id} is running; wait for it, or stop it")
    return _triage(context, run.id)


def _repository_of(context: Context, body: NewTriage) -> dict[str, str]:
    """By each report's path."""
    known = context.store.repositories.all()
    for report, name in body.repository_of.items():
        if report not in body.reports:
            raise InputError(f"repositoryOf: {report} is not among the reports")
        if name and name not in known:
            raise NotFoundError(f"{name}: no such repository in project {context.project.id}")
    own = {} if body.repository else {one.name: one.repository for one in uploads.listed(context)}
    about = own | body.repository_of
    return {
        str(uploads.path_of(context, report)): name
        for report in body.reports
        if (name := about.get(report))
    }


def _require_usable(context: Context, request: TriageRequest) -> None:
    """What is quick to check is told in the reply, and not by a run that failed."""
    if request.repository:
        repositories.find(context, request.repository)
    if request.model:
        enforceable(request.budget, Pricing(context.model_config(request.model)))
    if request.neo4j:
        neo4j_server(context.settings)


def _triage(context: Context, run_id: str) -> Triage:
    status = triage_runs.status(context, run_id)
    run = status.run
    result = TriageResult.model_validate(status.result) if status.result else None
    if result:
        result.notes = [uploads.by_name(context, note) for note in result.notes]
        for read in result.inputs:
            read.path = uploads.by_name(context, read.path)
    return Triage(
        triage_id=run.id,
        state=run.state,
        reason=uploads.by_name(context, run.reason),
        started_by=run.started_by,
        created_at=run.created_at,
        updated_at=run.updated_at,
        progress=Progress.model_validate(status.phase) if status.phase else None,
        result=result,
    )
