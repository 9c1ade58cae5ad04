"""How old the threat data is, and fetching it anew."""

from datetime import date

from fastapi import APIRouter
from pydantic import Field

from cypherfix.api.access import InProject
from cypherfix.api.schemas import PROJECT, Reply
from cypherfix.service.triaging import threats

router = APIRouter(prefix=f"{PROJECT}/threats", tags=["threats"])


class HeldFeed(Reply):
    entries: int
    as_of: date | None
    age_days: int
    stale: bool


class ThreatData(Reply):
    kev: HeldFeed | None
    epss: HeldFeed | None
    osv: HeldFeed | None


class ThreatUpdate(Reply):
    changed: int = Field(description="How many of the project's findings")
    notes: list[str]
    failures: list[str] = Field(description="What could not be fetched. The rest is kept")


@router.get("")
def get_threats(context: InProject) -> ThreatData:
    """All projects share it."""
    return ThreatData.model_validate(threats.load(context).row())


@router.post("/update")
def update_threats(context: InProject) -> ThreatUpdate:
    """From the addresses in the server's environment. Then the project is ranked again."""
    return ThreatUpdate.model_validate(threats.update(context, ()))
