"""Every finding that a project's triage runs have seen, and the scans that saw them."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import json
from sqlalchemy import select

from cypherfix_core.records.findings import Finding, fingerprint
from cypherfix_core.records.scans import Imported, Trail
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, encode

_columns = schema.findings.c
_decode = json.Decoder(Finding).decode


class Findings(ProjectRows):
    _table = schema.findings

    def all(self) -> dict[str, Finding]:
        """The resolved ones too."""
        return {row.id: _decode(row.record) for row in self._select()}

    def open(self) -> list[Finding]:
        return [_decode(row.record) for row in self._select(_columns.gone_at.is_(None))]

    def get(self, ids: Collection[str]) -> tuple[Finding, ...]:
        return tuple(_decode(row.record) for row in self._select_ids(ids))

    def resolved_among(self, ids: Collection[str]) -> set[str]:
        return {row.id for row in self._select_ids(ids) if row.gone_at is not None}

    def with_trails(self) -> tuple[dict[str, Finding], dict[str, Trail]]:
        query = select(*_columns["id", "record", "source", "seen_at", "gone_at"]).where(self._mine)
        findings, trails = {}, {}
        with self._database.reading() as connection:
            for key, record, source, seen_at, gone_at in connection.execute(query):
                findings[key] = _decode(record)
                trails[key] = Trail(source, seen_at, gone_at)
        return findings, trails

    def save(self, findings: Iterable[Finding]) -> None:
        """As open, and seen just now."""
        records = {finding.id: finding for finding in findings}
        self._replace(records, source="", seen_at=time.time())

    def add(self, findings: Iterable[tuple[Finding, Trail]]) -> None:
        self._insert([{"id": one.id, "record": encode(one), **_of(its)} for one, its in findings])

    def rewrite(self, findings: Iterable[Finding]) -> None:
        self._update_each({finding.id: {"record": encode(finding)} for finding in findings})

    def follow(self, trails: Mapping[str, Trail]) -> None:
        self._update_each({key: _of(trail) for key, trail in trails.items()})

    def forget(self, ids: Collection[str]) -> None:
        self._delete(ids)


def _of(trail: Trail) -> dict[str, object]:
    return {"source": trail.source, "seen_at": trail.seen_at, "gone_at": trail.gone_at}


class Scans(ProjectRows):
    """The latest few of each scope."""

    _table = schema.scans

    def of(self, scopes: Collection[str]) -> dict[str, list[Imported]]:
        names = {fingerprint(scope): scope for scope in scopes}
        rows = self._select_ids(names)
        return {names[row.id]: json.decode(row.record, type=list[Imported]) for row in rows}

    def save(self, scans: Mapping[str, Sequence[Imported]]) -> None:
        self._replace({fingerprint(scope): its for scope, its in scans.items()})
