"""Every finding that a project's triage runs have seen."""

from collections.abc import Collection, Iterable

from msgspec import json

from cypherfix_core.records.findings import Finding
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class Findings(ProjectRows):
    _table = schema.findings

    def all(self) -> dict[str, Finding]:
        return {row.id: json.decode(row.record, type=Finding) for row in self._select()}

    def get(self, ids: Collection[str]) -> tuple[Finding, ...]:
        return tuple(json.decode(row.record, type=Finding) for row in self._select_ids(ids))

    def save(self, findings: Iterable[Finding]) -> None:
        self._replace({finding.id: finding for finding in findings})
