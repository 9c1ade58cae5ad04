"""The numbered log of everything that campaigns and triages report."""

import time
from collections.abc import Collection
from datetime import UTC, datetime

from msgspec import Struct, json
from sqlalchemy import ColumnElement, func, select, union_all

from cypherfix_core.events import Event, FixEnded, Logged, PhaseEntered
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.runs import State
from cypherfix_core.store import schema
from cypherfix_core.store.database import Database, open_database
from cypherfix_core.store.rows import ProjectRows, encode
from cypherfix_core.triage_events import TriageEnded, TriageEvent

RunEvent = Event | TriageEvent | TriageEnded
RunKey = tuple[str, str]  # a project's id, and that of one of its campaigns or triages

PAGE = 200

_DECODER = json.Decoder(Event)
_RUN_DECODER = json.Decoder(RunEvent)
_columns = schema.events.c


class Entry(Struct, frozen=True):
    """An event of either kind of run."""

    number: int
    at: float
    project_id: str
    run_id: str
    event: RunEvent


class EventLog(ProjectRows):
    _table = schema.events

    def append(self, run_id: str, *events: RunEvent) -> None:
        self._insert(
            [
                {
                    "run_id": run_id,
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
        conditions = [_columns.run_id == campaign_id, _columns.number > after]
        if about:
            conditions.append(_columns.remediation_id == about)
        if kinds:
            conditions.append(_columns.kind.in_(map(_kind, kinds)))
        return [
            Logged(row.number, datetime.fromtimestamp(row.at, UTC), _DECODER.decode(row.record))
            for row in self._select(*conditions)
        ]

    def page(self, run_id: str, after: int) -> list[Entry]:
        return _page(self._database, self._mine, _columns.run_id == run_id, after=after)

    def entry(self, number: int) -> Entry | None:
        return next(iter(_page(self._database, self._mine, _columns.number == number)), None)

    def last(self, run_id: str, kind: type[RunEvent]) -> Entry | None:
        such = _columns.run_id == run_id, _columns.kind == _kind(kind)
        latest = select(func.max(_columns.number)).where(self._mine, *such).scalar_subquery()
        return next(iter(_page(self._database, _columns.number == latest)), None)

    def last_campaign(self, remediation_id: str, kind: type[Event] = PhaseEntered) -> str | None:
        """The latest one in which such an event was about this remediation."""
        about_it = _columns.remediation_id == remediation_id, _columns.kind == _kind(kind)
        latest = select(func.max(_columns.number)).where(self._mine, *about_it).scalar_subquery()
        return next((row.run_id for row in self._select(_columns.number == latest)), None)

    def campaign_of(self, fix: Fix) -> str | None:
        """The latest one in which a fix ended just so. A dry run may have ended another since."""
        ends = _columns.remediation_id == fix.remediation_id, _columns.kind == _kind(FixEnded)
        rows = (row for row in self._select(*ends) if _DECODER.decode(row.record) == FixEnded(fix))
        return max(((row.number, row.run_id) for row in rows), default=(0, None))[1]


class WholeLog:
    """Every project's, for the one reader that hands events on to all of a server's sockets."""

    def __init__(self, home: Home) -> None:
        self._database = open_database(home)

    def end(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(func.max(_columns.number))) or 0

    def page(self, after: int) -> list[Entry]:
        return _page(self._database, after=after)

    def live_runs(self) -> set[RunKey]:
        live = [state for state in State if state.is_live]
        queries = (
            select(runs.project_id, runs.id).where(
                runs.state.in_(live), runs.leased_until > time.time()
            )
            for runs in (schema.campaigns.c, schema.triages.c)
        )
        with self._database.reading() as connection:
            return {(row.project_id, row.id) for row in connection.execute(union_all(*queries))}


def _page(database: Database, *conditions: ColumnElement[bool], after: int = 0) -> list[Entry]:
    query = schema.events.select().where(_columns.number > after, *conditions)
    with database.reading() as connection:
        rows = connection.execute(query.order_by(_columns.number).limit(PAGE)).all()
    return [
        Entry(row.number, row.at, row.project_id, row.run_id, _RUN_DECODER.decode(row.record))
        for row in rows
    ]


def _kind(event: type[RunEvent]) -> str:
    return str(event.__struct_config__.tag)
