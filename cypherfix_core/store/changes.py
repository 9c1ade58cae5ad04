"""The latest checked change of each remediation. Those that await review are the review queue."""

from collections.abc import Sequence
from typing import Any

from msgspec import json
from sqlalchemy import Row, case, exists

from cypherfix_core.records.campaigns import Placement, Rejected, Stage, Staged, Status
from cypherfix_core.records.changes import Change
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

_changes, _remediations = schema.changes.c, schema.remediations.c
_IS_SHOWN = (_changes.stage == Stage.PUBLISHED) | ~exists().where(
    _remediations.project_id == _changes.project_id,
    _remediations.id == _changes.id,
    (_remediations.status == Status.RESOLVED) | _remediations.set_aside_at.is_not(None),
)


class Rejections(ProjectRows):
    """Each is kept until its remediation gets another change, or is closed."""

    _table = schema.rejections

    def get(self, remediation_id: str) -> Rejected | None:
        rows = self._select_ids([remediation_id])
        return json.decode(rows[0].record, type=Rejected) if rows else None

    def save(self, rejected: Rejected) -> None:
        self._replace({rejected.change.remediation_id: rejected})

    def forget(self, remediation_id: str) -> None:
        self._delete([remediation_id])


class Changes(ProjectRows):
    """An unpublished change is out of sight while its remediation is resolved or set aside."""

    _table = schema.changes

    def all(self) -> dict[str, Staged]:
        return _staged(self._select(_IS_SHOWN))

    def get(self, remediation_id: str) -> Staged | None:
        return _staged(self._select(_changes.id == remediation_id, _IS_SHOWN)).get(remediation_id)

    def is_revisable(self, remediation_id: str) -> bool:
        if staged := self.get(remediation_id):
            return staged.stage is not Stage.ACCEPTED
        return self.rejections.get(remediation_id) is not None

    def of(self, repository: str) -> dict[str, Staged]:
        return _staged(self._select(self._table.c.repository == repository, _IS_SHOWN))

    def ids(self, stage: Stage) -> set[str]:
        return self._ids(_changes.stage == stage, _IS_SHOWN)

    def count(self, stage: Stage) -> int:
        return self._count(_changes.stage == stage, _IS_SHOWN)

    def save(self, change: Change, stage: Stage) -> None:
        """It keeps the place of the change that it replaces. A revision keeps what is published."""
        key = change.remediation_id
        values = {"record": encode(change), "repository": change.repository, "stage": stage}
        published = None
        if change.revision and stage is not Stage.PUBLISHED:
            was_published = _changes.stage == Stage.PUBLISHED
            published = case((was_published, _changes.record), else_=_changes.published)
        with self._database.writing():
            self.rejections.forget(key)
            if not self._update(_changes.id == key, **values, published=published):
                self._insert([{"id": key, **values}])

    def advance(self, remediation_id: str, stage: Stage) -> None:
        replaced = {"published": None} if stage is Stage.PUBLISHED else {}
        self._update(_changes.id == remediation_id, stage=stage, **replaced)

    def place(self, remediation_id: str, placement: Placement) -> None:
        self._update(self._table.c.id == remediation_id, placement=encode(placement))

    def discard(self, remediation_id: str) -> None:
        self._delete([remediation_id])

    def discard_unpublished(self, remediation_id: str) -> None:
        """In place of a revision comes the published change that it was made from."""
        its = _changes.id == remediation_id
        earlier = {"record": _changes.published, "stage": Stage.PUBLISHED, "published": None}
        with self._database.writing():
            self.rejections.forget(remediation_id)
            self._update(its, _changes.published.is_not(None), **earlier)
            self._delete(self._ids(its, _changes.stage != Stage.PUBLISHED))

    @property
    def rejections(self) -> Rejections:
        return Rejections(self._database, self._project_id)


def _staged(rows: Sequence[Row[Any]]) -> dict[str, Staged]:
    return {
        row.id: Staged(
            json.decode(row.record, type=Change),
            Stage(row.stage),
            json.decode(row.placement, type=Placement) if row.placement else None,
            json.decode(row.published, type=Change) if row.published else None,
        )
        for row in rows
    }
