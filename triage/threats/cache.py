"""The threat data that a home holds, indexed so that a triage reads only what it asks about."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, json

from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.threats import OSV, Advisory, Feed, today
from triage.threats import limits

# SQLite's `user_version`. Raise it when a table changes, or `CachedFeed`, `Advisory` or `Package`.
LAYOUT = 0

_TABLES = (
    "held (kind TEXT PRIMARY KEY, record BLOB)",
    "scores (kind TEXT, cve TEXT, score REAL, PRIMARY KEY (kind, cve))",
    "advisories (id TEXT PRIMARY KEY, as_of TEXT, modified REAL, record BLOB)",
    "aliases (id TEXT, alias TEXT, PRIMARY KEY (id, alias))",
)
_GIVEN = "(SELECT value FROM json_each(?))"
_ADVISORY = json.Decoder(Advisory)
_WAIT_SECONDS = 60
_ANEW = "delete it and run `cypherfix threats update`"


class CachedFeed(Struct, frozen=True):
    entries: int
    as_of: date | None
    read_on: date

    @property
    def age(self) -> int:
        """In days. Data without a date is at least as old as our copy."""
        return max((today() - (self.as_of or self.read_on)).days, 0)

    @property
    def is_stale(self) -> bool:
        return self.age > limits.STALE_DAYS

    def is_no_newer_than(self, feed: Feed) -> bool:
        return not (feed.as_of and self.as_of and feed.as_of < self.as_of)

    def is_much_larger_than(self, feed: Feed) -> bool:
        return len(feed.scores) < self.entries * limits.WHOLE_SHARE


class ThreatCache:
    """Each write is one transaction, so a reader sees the old data or the new."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def held(self) -> dict[str, CachedFeed]:
        with self._selected("SELECT kind, record FROM held") as rows:
            return {kind: json.decode(record, type=CachedFeed) for kind, record in rows}

    def scores(self, kind: str, cves: Collection[str]) -> dict[str, float]:
        query = f"SELECT cve, score FROM scores WHERE kind = ? AND cve IN {_GIVEN}"
        with self._selected(query, kind, _array(cves)) as rows:
            return dict(rows)

    def advisories(self, names: Collection[str]) -> list[Advisory]:
        """Those that have one of the names, as their id or as an alias."""
        query = (
            f"SELECT record FROM advisories WHERE id IN {_GIVEN}"
            f" OR id IN (SELECT id FROM aliases WHERE alias IN {_GIVEN})"
        )
        with self._selected(query, *[_array(names)] * 2) as rows:
            return [_ADVISORY.decode(record) for (record,) in rows]

    def save_feed(self, feed: Feed) -> bool:
        """False if newer data is cached. A partial feed adds entries, and keeps the cached date."""
        with self._writing() as database:
            row = database.execute("SELECT record FROM held WHERE kind = ?", [feed.name]).fetchone()
            held = json.decode(row[0], type=CachedFeed) if row else CachedFeed(0, None, today())
            if not held.is_no_newer_than(feed):
                return False
            if not held.is_much_larger_than(feed):
                database.execute("DELETE FROM scores WHERE kind = ?", [feed.name])
                held = CachedFeed(0, feed.as_of, today())
            rows = ((feed.name, cve, score) for cve, score in feed.scores.items())
            database.executemany("REPLACE INTO scores VALUES (?, ?, ?)", rows)
            count = database.execute("SELECT count(*) FROM scores WHERE kind = ?", [feed.name])
            _describe(
                database, feed.name, CachedFeed(count.fetchone()[0], held.as_of, held.read_on)
            )
        return True

    def save_advisories(self, advisories: Iterable[Advisory]) -> None:
        """Each takes the place of the one with its id, unless that is the later version."""
        with self._writing() as database:
            for one in advisories:
                modified = one.modified.timestamp() if one.modified else 0
                saved = database.execute(
                    "INSERT INTO advisories VALUES (:id, :as_of, :modified, :record)"
                    " ON CONFLICT DO UPDATE SET as_of = :as_of, modified = :modified,"
                    " record = :record WHERE (:modified, :as_of) >= (modified, as_of)",
                    {
                        "id": one.id,
                        "as_of": one.as_of.isoformat(),
                        "modified": modified,
                        "record": json.encode(one),
                    },
                )
                if saved.rowcount:
                    database.execute("DELETE FROM aliases WHERE id = ?", [one.id])
                    pairs = ((one.id, alias) for alias in one.aliases)
                    database.executemany("REPLACE INTO aliases VALUES (?, ?)", pairs)
            query = "SELECT sum(modified != 0), max(as_of) FROM advisories"
            entries, as_of = database.execute(query).fetchone()
            if as_of:
                _describe(database, OSV, CachedFeed(entries, date.fromisoformat(as_of), today()))

    @contextmanager
    def _selected(self, query: str, *values: str) -> Iterator[Iterable[Any]]:
        if not self._path.exists():
            yield ()
            return
        with self._connected() as database:
            yield database.execute(query, values).fetchall() if self._is_laid_out(database) else ()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._connected() as database, database:
            database.execute("BEGIN IMMEDIATE")
            if not self._is_laid_out(database):
                for table in _TABLES:
                    database.execute(f"CREATE TABLE {table} WITHOUT ROWID")
                database.execute("CREATE INDEX by_alias ON aliases (alias)")
                database.execute(f"PRAGMA user_version = {LAYOUT}")
            yield database

    def _is_laid_out(self, database: sqlite3.Connection) -> bool:
        """False for a new file. One with another layout is neither read nor written to."""
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return False
        if database.execute("PRAGMA user_version").fetchone()[0] != LAYOUT:
            raise CypherFixError(
                f"{self._path}: another release of CypherFix wrote this threat data; {_ANEW}"
            )
        return True

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, _WAIT_SECONDS)) as database:
                yield database
        except (OSError, sqlite3.Error, DecodeError) as error:
            raise CypherFixError(
                f"{self._path}: the threat data cannot be used ({error}); if the file is damaged,"
                f" {_ANEW}"
            ) from None


def _describe(database: sqlite3.Connection, kind: str, held: CachedFeed) -> None:
    database.execute("REPLACE INTO held VALUES (?, ?)", [kind, json.encode(held)])


def _array(names: Iterable[str]) -> str:
    """Sorted, so that the index is read from one end to the other."""
    return json.encode(sorted(names)).decode()
