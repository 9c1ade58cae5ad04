"""The latest checked change of each remediation. Those that await review are the review queue."""

from collections.abc import Sequence
from typing import Any

from msgspec import json
from sqlalchemy import Row, func, select

from cypherfix_core.records.campaigns import Placement, Stage, Staged
from cypherfix_core.records.changes import Change
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode


class Changes(ProjectRows):
    _table = schema.changes

    def all(self) -> dict[str, Staged]:
        return _staged(self._select())

    def of(self, repository: str) -> dict[str, Staged]:
        return _staged(self._select(self._table.c.repository == repository))

    def count(self, stage: Stage) -> int:
        query = select(func.count()).where(self._mine, self._table.c.stage == stage)
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()

    def save(self, change: Change, stage: Stage) -> None:
        """It keeps the place of the change that it replaces."""
        values = {"record": encode(change), "repository": change.repository, "stage": stage}
        with self._database.writing():
            if not self._update(self._table.c.id == change.remediation_id, **values):
                self._insert([{"id": change.remediation_id, **values}])

    def advance(self, remediation_id: str, stage: Stage) -> None:
        self._update(self._table.c.id == remediation_id, stage=stage)

    def place(self, remediation_id: str, placement: Placement) -> None:
        self._update(self._table.c.id == remediation_id, placement=encode(placement))

    def discard(self, remediation_id: str) -> None:
        self._delete([remediation_id])

    def discard_unpublished(self, remediation_id: str) -> None:
        columns = self._table.c
        if self._select(columns.id == remediation_id, columns.stage != Stage.PUBLISHED):
            self.discard(remediation_id)


def _staged(rows: Sequence[Row[Any]]) -> dict[str, Staged]:
    return {
        row.id: Staged(
            json.decode(row.record, type=Change),
            Stage(row.stage),
            json.decode(row.placement, type=Placement) if row.placement else None,
        )
        for row in rows
    }
