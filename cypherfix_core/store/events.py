"""The numbered log of everything that campaigns report."""

import time
from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import json
from sqlalchemy import func, select

from cypherfix_core.events import Event, Logged, PhaseEntered
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

_DECODER = json.Decoder(Event)
_columns = schema.events.c


class EventLog(ProjectRows):
    _table = schema.events

    def append(self, campaign_id: str, *events: Event) -> None:
        self._insert(
            [
                {
                    "campaign_id": campaign_id,
                    "remediation_id": getattr(event, "remediation_id", None),
                    "kind": _kind(type(event)),
                    "at": time.time(),
                    "record": encode(event),
                }
                for event in events
            ]
        )

    def read(
        self,
        campaign_id: str,
        after: int = 0,
        *,
        about: str | None = None,
        kinds: Collection[type[Event]] = (),
    ) -> list[Logged]:
        """All of a campaign's events, or those about one remediation or of some kinds."""
        conditions = [_columns.campaign_id == campaign_id, _columns.number > after]
        if about:
            conditions.append(_columns.remediation_id == about)
        if kinds:
            conditions.append(_columns.kind.in_(map(_kind, kinds)))
        return [
            Logged(row.number, datetime.fromtimestamp(row.at, UTC), _DECODER.decode(row.record))
            for row in self._select(*conditions)
        ]

    def last_campaign(self, remediation_id: str, kind: type[Event] = PhaseEntered) -> str | None:
        """The latest one in which such an event was about this remediation."""
        about_it = _columns.remediation_id == remediation_id, _columns.kind == _kind(kind)
        latest = select(func.max(_columns.number)).where(self._mine, *about_it).scalar_subquery()
        return next((row.campaign_id for row in self._select(_columns.number == latest)), None)


def _kind(event: type[Event]) -> str:
    return str(event.__struct_config__.tag)
