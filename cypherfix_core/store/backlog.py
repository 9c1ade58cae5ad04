"""How many remediations were open, by severity, at the end of each day on which that changed."""

from datetime import UTC, date, datetime

from msgspec import json
from sqlalchemy import func, select

from cypherfix_core.records.findings import Severity
from cypherfix_core.store import listing, schema
from cypherfix_core.store.rows import ProjectRows

Counts = dict[Severity, int]


class Backlog(ProjectRows):
    _table = schema.backlog

    def days(self) -> dict[date, Counts]:
        """The oldest first."""
        rows = self._select()
        return {date.fromisoformat(row.id): json.decode(row.record, type=Counts) for row in rows}

    def note_change(self) -> None:
        """Counts once, when the transaction ends, however many remediations it changes."""
        self._database.before_commit(f"backlog of {self._project_id}", self._count)

    def _count(self) -> None:
        rows = schema.remediations.c
        query = select(rows.severity, func.count()).group_by(rows.severity)
        query = query.where(rows.project_id == self._project_id, listing.IS_OPEN)
        with self._database.reading() as connection:
            found = dict(connection.execute(query).all())
        counts = {severity: found.get(severity, 0) for severity in reversed(Severity)}
        self._replace({datetime.now(UTC).date().isoformat(): counts})
