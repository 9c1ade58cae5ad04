"""The review queue."""

from typing import Annotated, Self

from fastapi import APIRouter, Response
from pydantic import Field, model_validator

from cypherfix.api import schemas
from cypherfix.api.access import InProject
from cypherfix.api.schemas import Body, Checked, Id, Limit, Offset, Reply
from cypherfix.service import patterns, rows
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix.service.remediations import review
from cypherfix.service.remediations.fields import Name
from cypherfix_core.errors import NotFoundError
from cypherfix_core.records.findings import Severity

router = APIRouter(prefix=f"{schemas.PROJECT}/review", tags=["review"])


class OutlinedChange(Reply):
    remediation_id: str
    digest: str = Field(description="Names this very change in a decision")
    title: str
    severity: Severity
    repository: str | None
    verified: bool
    regression_tested: bool
    left_open: list[str]


class WaitingChange(Checked, OutlinedChange):
    summary: str
    revised: str | None = Field(description="What differs from the change that it was made from")
    standing: str = Field(description="One line on how far it can be trusted")


class Shown(Body):
    remediation_id: Id
    digest: str = Field(pattern=patterns.DIGEST)


_Changes = Annotated[list[Shown], Field(min_length=1, max_length=10_000)]


class Acceptance(Body):
    """Either `changes` or `allVerified`."""

    changes: _Changes | None = None
    all_verified: bool = Field(False, description="Those that wait now, shown or not")

    @model_validator(mode="after")
    def _says_which(self) -> Self:
        if self.all_verified == (self.changes is not None):
            raise ValueError("give either changes or allVerified")
        return self


class Rejection(Body):
    changes: _Changes
    reason: Name = ""


class Decided(Reply):
    remediation_ids: list[str]
    campaign_ids: list[str] = Field(description="Those that publish the changes")


@router.get("", response_model=list[WaitingChange], responses=schemas.PAGED)
def list_waiting_changes(
    context: InProject, response: Response, limit: Limit = 100, offset: Offset = 0
) -> list[rows.Json]:
    """The most urgent first."""
    queue = review.queue(context)
    response.headers[schemas.TOTAL] = str(len(queue))
    return list(map(_row, queue[offset : offset + limit]))


@router.get("/outline", response_model=list[OutlinedChange])
def outline_waiting_changes(context: InProject) -> list[rows.Json]:
    """The whole queue without its diffs and checks, which is small enough to poll."""
    return list(map(_row, review.queue(context)))


@router.get("/changes/{id}", response_model=WaitingChange)
def show_waiting_change(context: InProject, id: Id) -> rows.Json:
    for waiting in review.queue(context):
        if waiting.change.remediation_id == id:
            return _row(waiting)
    raise NotFoundError(f"{id}: has no change waiting for review")


@router.post("/accept", status_code=202)
def accept_changes(context: InProject, body: Acceptance) -> Decided:
    """Publishes them. If one is not the change that was shown, none is accepted."""
    if body.changes:
        accepted = _as_shown(context, body.changes)
    else:
        accepted = [one for one in review.queue(context) if one.change.verdict.verified]
    started = fixing.publish(context, accepted, fixing.launch)
    return Decided(remediation_ids=_ids(accepted), campaign_ids=started)


@router.post("/reject")
def reject_changes(context: InProject, body: Rejection) -> Decided:
    """Their remediations stay open, and each change can be revised."""
    rejected = _as_shown(context, body.changes)
    review.reject(context, rejected, body.reason)
    return Decided(remediation_ids=_ids(rejected), campaign_ids=[])


def _as_shown(context: Context, changes: list[Shown]) -> list[review.QueuedChange]:
    return review.as_shown(context, {one.remediation_id: one.digest for one in changes})


def _ids(changes: list[review.QueuedChange]) -> list[str]:
    return [waiting.change.remediation_id for waiting in changes]


def _row(waiting: review.QueuedChange) -> rows.Json:
    remediation = waiting.tracked.remediation
    return rows.change_row(waiting.tracked, waiting.change) | {
        "digest": waiting.digest,
        "severity": remediation.severity,
        "standing": waiting.change.standing,
    }
