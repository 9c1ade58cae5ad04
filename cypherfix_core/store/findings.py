"""What a project's triages have seen: the findings, their scans, and models' reviews."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import json
from sqlalchemy import select

from cypherfix_core.records.findings import Finding, fingerprint
from cypherfix_core.records.remediations import Review
from cypherfix_core.records.scans import LastSeen, StoredScan
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows, batches, encode

_columns = schema.findings.c
_decode = json.Decoder(Finding).decode


class Findings(ProjectRows):
    _table = schema.findings

    def open(self) -> list[Finding]:
        return [_decode(row.record) for row in self._select(_columns.gone_at.is_(None))]

    def get(self, ids: Collection[str]) -> tuple[Finding, ...]:
        return tuple(_decode(row.record) for row in self._select_ids(ids))

    def resolved_among(self, ids: Collection[str]) -> set[str]:
        return {row.id for row in self._select_ids(ids) if row.gone_at is not None}

    def with_last_seen(self) -> tuple[dict[str, Finding], dict[str, LastSeen]]:
        query = select(*_columns["id", "record", "source", "seen_at", "gone_at"]).where(self._mine)
        findings, last_seen = {}, {}
        with self._database.reading() as connection:
            for key, record, source, seen_at, gone_at in connection.execute(query):
                findings[key] = _decode(record)
                last_seen[key] = LastSeen(source, seen_at, gone_at)
        return findings, last_seen

    def add(self, findings: Iterable[tuple[Finding, LastSeen]]) -> None:
        self._insert([{"id": one.id, "record": encode(one), **_of(its)} for one, its in findings])

    def rewrite(self, findings: Iterable[Finding]) -> None:
        self._update_each({finding.id: {"record": encode(finding)} for finding in findings})

    def update_last_seen(self, last_seen: Mapping[str, LastSeen]) -> None:
        self._update_each({key: _of(last) for key, last in last_seen.items()})

    def reopen(self, ids: Collection[str]) -> None:
        for batch in batches(ids):
            self._update(_columns.id.in_(batch), gone_at=None)

    def forget(self, ids: Collection[str]) -> None:
        self._delete(ids)


def _of(last: LastSeen) -> dict[str, object]:
    return {"source": last.source, "seen_at": last.seen_at, "gone_at": last.gone_at}


class Scans(ProjectRows):
    """The latest few of each scope."""

    _table = schema.scans

    def of(self, scopes: Collection[str]) -> dict[str, list[StoredScan]]:
        names = {fingerprint(scope): scope for scope in scopes}
        rows = self._select_ids(names)
        return {names[row.id]: json.decode(row.record, type=list[StoredScan]) for row in rows}

    def save(self, scans: Mapping[str, Sequence[StoredScan]]) -> None:
        self._replace({fingerprint(scope): its for scope, its in scans.items()})


class Reviews(ProjectRows):
    """Kept so that each is paid for once."""

    _table = schema.reviews

    def all(self) -> list[Review]:
        return [json.decode(row.record, type=Review) for row in self._select()]

    def save(self, reviews: Iterable[Review]) -> None:
        self._replace({review.id: review for review in reviews})

    def forget(self, ids: Collection[str]) -> None:
        self._delete(ids)
