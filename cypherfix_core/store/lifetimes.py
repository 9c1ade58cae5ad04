"""When each remediation came and went, read without its record so that a report is cheap."""

from typing import NamedTuple

from sqlalchemy import case, select

from cypherfix_core.store import schema
from cypherfix_core.store.listing import CLOSED_AS, CLOSED_AT, IS_OPEN, IS_SUPERSEDED, OPEN_STATUS

_columns = schema.remediations.c


class Lifetime(NamedTuple):
    """Times are seconds since the epoch."""

    id: str
    tier: str
    repository: str  # "" for none
    created_at: float
    reopened_at: float | None
    closed_at: float | None
    status: str  # while it is open, by what is published; `dismissed` even if it has gone since


LIFETIMES = select(
    *_columns["id", "tier", "repository", "created_at", "reopened_at"],
    CLOSED_AT,
    case((IS_OPEN, OPEN_STATUS), else_=CLOSED_AS),
).where(~IS_SUPERSEDED)
