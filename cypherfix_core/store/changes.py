"""The latest checked change of each remediation. Those that await review are the review queue."""

from msgspec import json

from cypherfix_core.records.campaigns import Stage, Staged
from cypherfix_core.records.changes import Change
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class Changes(ProjectRows):
    _table = schema.changes

    def all(self) -> dict[str, Staged]:
        return {
            row.id: Staged(json.decode(row.record, type=Change), Stage(row.stage))
            for row in self._select()
        }

    def save(self, change: Change, stage: Stage) -> None:
        self._replace({change.remediation_id: change}, stage=stage)

    def discard(self, remediation_id: str) -> None:
        self._delete([remediation_id])

    def discard_unpublished(self, remediation_id: str) -> None:
        columns = self._table.c
        if self._select(columns.id == remediation_id, columns.stage != Stage.PUBLISHED):
            self.discard(remediation_id)
