"""A project's standing rules."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import Field

from cypherfix.api.access import InProject
from cypherfix.api.schemas import PROJECT, Body, Id, Reply
from cypherfix.service import rows
from cypherfix.service.remediations import standing_rules
from cypherfix.service.remediations.fields import Name

router = APIRouter(prefix=f"{PROJECT}/standing-rules", tags=["remediations"])


class StandingRule(Reply):
    id: str
    rules: list[str]
    paths: list[str]
    repository: str | None
    reason: str
    author: str
    created_at: datetime
    until: datetime | None
    findings: int = Field(description="The open ones that it sets aside, and no older rule does")


class NewStandingRule(Body):
    """It takes the findings that have one of the rules and one of the paths. None means any."""

    rules: list[Name] = Field([], max_length=100)
    paths: list[Name] = Field([], max_length=100)
    repository: Name | None = None
    reason: Name
    until: Name | None = Field(None, description="When it ends: an ISO date or time, or `30d`")


@router.get("", response_model=list[StandingRule])
def list_standing_rules(context: InProject) -> list[rows.Json]:
    """Those in force, the oldest first."""
    return list(map(rows.standing_rule_row, standing_rules.listed(context)))


@router.post("", status_code=201, response_model=StandingRule)
def add_standing_rule(context: InProject, body: NewStandingRule) -> rows.Json:
    """Sets aside present and future findings. The token's name is kept as the author."""
    return rows.standing_rule_row(standing_rules.add(context, **body.model_dump()))


@router.delete("/{id}", status_code=204)
def undo_standing_rule(context: InProject, id: Id) -> None:
    """Its findings return at once, unless another rule covers them."""
    standing_rules.undo(context, id)
