"""The latest checked change of each remediation. Those that await review are the review queue."""

from collections.abc import Sequence
from typing import Any

from msgspec import json
from sqlalchemy import Row, exists

from cypherfix_core.records.campaigns import Placement, Stage, Staged, Status
from cypherfix_core.records.changes import Change
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

_changes, _remediations = schema.changes.c, schema.remediations.c
_IS_SHOWN = (_changes.stage == Stage.PUBLISHED) | ~exists().where(
    _remediations.project_id == _changes.project_id,
    _remediations.id == _changes.id,
    (_remediations.status == Status.RESOLVED) | _remediations.set_aside_at.is_not(None),
)


class Changes(ProjectRows):
    """An unpublished change is out of sight while its remediation is resolved or set aside."""

    _table = schema.changes

    def all(self) -> dict[str, Staged]:
        return _staged(self._select(_IS_SHOWN))

    def of(self, repository: str) -> dict[str, Staged]:
        return _staged(self._select(self._table.c.repository == repository, _IS_SHOWN))

    def ids(self, stage: Stage) -> set[str]:
        return self._ids(_changes.stage == stage, _IS_SHOWN)

    def count(self, stage: Stage) -> int:
        return self._count(_changes.stage == stage, _IS_SHOWN)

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
        self._delete(self._ids(_changes.id == remediation_id, _changes.stage != Stage.PUBLISHED))


def _staged(rows: Sequence[Row[Any]]) -> dict[str, Staged]:
    return {
        row.id: Staged(
            json.decode(row.record, type=Change),
            Stage(row.stage),
            json.decode(row.placement, type=Placement) if row.placement else None,
        )
        for row in rows
    }
