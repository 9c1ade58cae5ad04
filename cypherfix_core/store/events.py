"""The numbered log of everything that campaigns report."""

import time
from datetime import UTC, datetime

from msgspec import json

from cypherfix_core.events import Event, Logged
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

_DECODER = json.Decoder(Event)


class EventLog(ProjectRows):
    _table = schema.events

    def append(self, campaign_id: str, event: Event) -> None:
        self._insert([{"campaign_id": campaign_id, "at": time.time(), "record": encode(event)}])

    def read(self, campaign_id: str, after: int = 0) -> list[Logged]:
        columns = self._table.c
        return [
            Logged(row.number, datetime.fromtimestamp(row.at, UTC), _DECODER.decode(row.record))
            for row in self._select(columns.campaign_id == campaign_id, columns.number > after)
        ]
