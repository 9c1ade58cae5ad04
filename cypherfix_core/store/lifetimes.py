"""When each remediation came and went, read without its record so that a report is cheap."""

from typing import NamedTuple

from sqlalchemy import case, select

from cypherfix_core.records.campaigns import Status
from cypherfix_core.store import schema
from cypherfix_core.store.listing import IS_OPEN, IS_SET_ASIDE, OPEN_STATUS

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
    case(
        (IS_SET_ASIDE & (_columns.set_aside_at < _columns.created_at), _columns.created_at),
        (IS_SET_ASIDE, _columns.set_aside_at),
        else_=_columns.closed_at,
    ),
    case(
        (IS_OPEN, OPEN_STATUS),
        (
            _columns.dismissal.is_not(None) | _columns.set_aside_at.is_not(None),
            Status.DISMISSED.value,
        ),
        else_=_columns.status,
    ),
)
