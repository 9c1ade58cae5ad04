"""The numbered log of everything that campaigns and triages report."""

import time
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, json
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Row, func, select, union_all

from cypherfix_core.events import (
    BlockDecided,
    BlockProposed,
    Event,
    FixEnded,
    Logged,
    PhaseEntered,
    TriageEvent,
)
from cypherfix_core.home import Home
from cypherfix_core.records.blocks import Block, BlockStatus
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.runs import State
from cypherfix_core.records.triages import TriageEnded
from cypherfix_core.store import schema
from cypherfix_core.store.database import Database, open_database
from cypherfix_core.store.rows import ProjectRows, batches, encode

RunEvent = Event | TriageEvent | TriageEnded
RunKey = tuple[str, str]  # a project's id, and that of one of its campaigns or triages

PAGE = 200

_DECODER = json.Decoder(Event)
_RUN_DECODER = json.Decoder(RunEvent)
_columns = schema.events.c
_BLOCK_DECODER = json.Decoder(BlockProposed | BlockDecided | FixEnded)
_BLOCK_KINDS = [kind.__struct_config__.tag for kind in (BlockProposed, BlockDecided, FixEnded)]


class LogEntry(Struct, frozen=True):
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

    def page(self, run_id: str, after: int) -> list[LogEntry]:
        return _page(self._database, self._mine, _columns.run_id == run_id, after=after)

    def entry(self, number: int) -> LogEntry | None:
        return next(iter(_page(self._database, self._mine, _columns.number == number)), None)

    def last(self, run_id: str, kind: type[RunEvent]) -> LogEntry | None:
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

    def pulls_opened(self, remediation_ids: Collection[str]) -> dict[str, float]:
        """When a fix of one of these first ended in each pull request, by its URL."""
        ends = select(_columns.at, _columns.record).where(
            self._mine, _columns.kind == _kind(FixEnded)
        )
        opened: dict[str, float] = {}
        for batch in batches(remediation_ids):
            for row in self._database.rows(ends.where(_columns.remediation_id.in_(batch))):
                if url := json.decode(row.record, type=FixEnded).fix.pr_url:
                    opened[url] = min(row.at, opened.get(url, row.at))
        return opened


class AllProjectsLog:
    """Every project's, for the one reader that hands events on to all of a server's sockets."""

    def __init__(self, home: Home) -> None:
        self._database = open_database(home)

    def end(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(select(func.max(_columns.number))) or 0

    def page(self, after: int) -> list[LogEntry]:
        return _page(self._database, after=after)

    def live_runs(self) -> set[RunKey]:
        live = [state for state in State if state.is_live]
        queries = (
            select(runs.project_id, runs.id).where(
                runs.state.in_(live), runs.leased_until > time.time()
            )
            for runs in (schema.campaigns.c, schema.triages.c)
        )
        return {(row.project_id, row.id) for row in self._database.rows(union_all(*queries))}


def _page(database: Database, *conditions: ColumnElement[bool], after: int = 0) -> list[LogEntry]:
    query = schema.events.select().where(_columns.number > after, *conditions)
    return [
        LogEntry(row.number, row.at, row.project_id, row.run_id, _RUN_DECODER.decode(row.record))
        for row in database.rows(query.order_by(_columns.number).limit(PAGE))
    ]


def _kind(event: type[RunEvent]) -> str:
    return str(event.__struct_config__.tag)


def latest_blocks(
    database: Database, project_id: str, ids: Collection[str]
) -> dict[str, list[Block]]:
    """Reads the diff blocks of many remediations' latest sessions back from the log."""
    blocks: dict[str, dict[str, Block]] = {}
    at_work: dict[str, str] = {}  # the campaign of each session that has made an edit
    for row in _block_events(database, project_id, ids):
        match _BLOCK_DECODER.decode(row.record):
            case BlockProposed(key, block):
                if at_work.get(key) != row.run_id:
                    at_work[key], blocks[key] = row.run_id, {}
                blocks[key][block.block_id] = block
            case BlockDecided(key, block_id, accepted) if block_id in blocks.get(key, ()):
                status = BlockStatus.ACCEPTED if accepted else BlockStatus.REJECTED
                blocks[key][block_id] = replace(blocks[key][block_id], status=status)
            case FixEnded(fix):
                at_work.pop(fix.remediation_id, None)
    return {key: list(its.values()) for key, its in blocks.items()}


def _block_events(database: Database, project_id: str, ids: Collection[str]) -> Iterator[Row[Any]]:
    query = select(_columns.run_id, _columns.record).order_by(_columns.number)
    query = query.where(_columns.project_id == project_id, _columns.kind.in_(_BLOCK_KINDS))
    for batch in batches(ids):
        yield from database.rows(query.where(_columns.remediation_id.in_(batch)))
