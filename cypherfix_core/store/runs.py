"""Campaigns and triages. Anyone may ask one to pause or stop, and its owner looks here to learn."""

import time
from datetime import UTC, datetime
from typing import Any, Generic

from msgspec import json
from sqlalchemy import ColumnElement, Row, select

from cypherfix_core.records.options import CampaignRequest, TriageRequest
from cypherfix_core.records.runs import R, Run, State
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

LEASE_SECONDS = 30  # an owner renews it three times as often
_LEASES_TO_START = 4  # nobody renews it until the owner's process is up, which load can delay

_LIVE = [state for state in State if state.is_live]


class Runs(ProjectRows, Generic[R]):
    _request: type[R]

    def create(self, run_id: str, request: R, by: str) -> None:
        now = time.time()
        times = {"created_at": now, "updated_at": now, "leased_until": _first_lease()}
        row = {"id": run_id, "record": encode(request), "started_by": by, "reason": ""}
        self._insert([row | times | {"state": State.RUNNING}])

    def get(self, run_id: str) -> Run[R] | None:
        return next(map(self._run, self._select_ids([run_id])), None)

    def ids_starting(self, start: str) -> set[str]:
        return self._ids(self._table.c.id.startswith(start, autoescape=True))

    def latest(self, limit: int | None = None, offset: int = 0) -> list[Run[R]]:
        query = self._table.select().where(self._mine).order_by(self._table.c.created_at.desc())
        return list(map(self._run, self._database.rows(query.limit(limit).offset(offset))))

    def count(self) -> int:
        return self._count()

    def live(self) -> list[Run[R]]:
        return list(map(self._run, self._select(self._is_live())))

    def cut_short(self, reason: str) -> list[Run[R]]:
        """Those whose owner died, and those that were stopped for this reason."""
        columns = self._table.c
        died = (columns.state == State.RUNNING) & ~self._is_live()
        stopped = columns.state.in_([State.STOPPING, State.STOPPED]) & (columns.reason == reason)
        return list(map(self._run, self._select(died | (stopped & ~self._is_live()))))

    def wish(self, run_id: str) -> tuple[State, str]:
        """The state requested of the run, and why. If another process ended it, it must stop."""
        columns = self._table.c
        query = select(columns.state, columns.reason).where(self._mine, columns.id == run_id)
        with self._database.reading() as connection:
            state, reason = connection.execute(query).first() or (State.STOPPED, "it was deleted")
        return State(state) if State(state).is_live else State.STOPPING, reason

    def renew(self, run_id: str) -> None:
        mine = self._table.c.id == run_id, self._table.c.state.in_(_LIVE)
        self._update(*mine, leased_until=time.time() + LEASE_SECONDS)

    def ask(self, run_id: str, state: State, reason: str) -> bool:
        """Asks for `PAUSING` or `STOPPING`. False when it is not live, or is stopping anyway."""
        can_hear = self._is_live() & (self._table.c.state != State.STOPPING)
        return self._set(run_id, state, reason, can_hear)

    def end(self, run_id: str, state: State, reason: str = "") -> None:
        self._set(run_id, state, reason)

    def reopen(self, run_id: str, request: R) -> bool:
        """False when it is live: of several who resume it at once, one succeeds."""
        values = {"record": encode(request), "leased_until": _first_lease()}
        return self._set(run_id, State.RUNNING, "", ~self._is_live(), **values)

    def _set(
        self, run_id: str, state: State, reason: str, *only_if: ColumnElement[bool], **more: object
    ) -> bool:
        values = {"state": state, "reason": reason, "updated_at": time.time(), **more}
        return bool(self._update(self._table.c.id == run_id, *only_if, **values))

    def _is_live(self) -> ColumnElement[bool]:
        return self._table.c.state.in_(_LIVE) & (self._table.c.leased_until > time.time())

    def _run(self, row: Row[Any]) -> Run[R]:
        state = State(row.state)
        if state.is_live and row.leased_until <= time.time():
            wished = {State.PAUSING: State.PAUSED, State.STOPPING: State.STOPPED}
            state = wished.get(state, State.INTERRUPTED)
        return Run(
            id=row.id,
            request=json.decode(row.record, type=self._request),
            state=state,
            reason=row.reason,
            started_by=row.started_by,
            created_at=datetime.fromtimestamp(row.created_at, UTC),
            updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        )


class Campaigns(Runs[CampaignRequest]):
    _table = schema.campaigns
    _request = CampaignRequest


class Triages(Runs[TriageRequest]):
    _table = schema.triages
    _request = TriageRequest


def _first_lease() -> float:
    return time.time() + _LEASES_TO_START * LEASE_SECONDS
