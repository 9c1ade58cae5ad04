"""A copy of the database file, or what `backup` writes, is the whole store."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cypherfix_core.store.engines import engine_for
from tests.cli.terminal import answer, cypherfix, home_with
from tests.repositories import CLIENT, make_repository


@pytest.fixture
def database(tmp_path):
    cypherfix("triage", "--repo", make_repository(tmp_path / "shop", {"client.py": CLIENT}))
    return Path(os.environ["CYPHERFIX_HOME"], "cypherfix.db")


def test_commits_wait_for_the_disk(database):
    engine = engine_for(f"sqlite:///{database}")
    with engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    engine.dispose()


def test_file_alone_is_whole_after_a_command(tmp_path, database):
    assert list(database.parent.glob("cypherfix.db*")) == [database]
    rows = answer("list", env=home_with(tmp_path / "first", database))["remediations"]
    assert len(rows) == 2

    with closing(sqlite3.connect(database)) as idle:
        idle.execute("SELECT * FROM remediations").fetchall()
        cypherfix("dismiss", rows[0]["id"])
        copied = home_with(tmp_path / "second", database)

    assert answer("list", env=copied)["remediations"][0]["status"] == "dismissed"


def test_backup_beside_a_writer_restores_all_that_was_committed(tmp_path, database):
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.execute("UPDATE remediations SET notes = 'only in the log'")
        writer.execute("BEGIN IMMEDIATE")
        writer.execute("DELETE FROM remediations")
        cypherfix("backup", file := tmp_path / "backup.db")

    restored = answer("list", env=home_with(tmp_path / "restored", file))

    assert restored == answer("list")
    assert [row["agentNotes"] for row in restored["remediations"]] == ["only in the log"] * 2
    assert file.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(file)) as copy:
        assert copy.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_backup_replaces_nothing_and_names_what_it_leaves_out(tmp_path, database):
    (key := database.with_name("encryption.key")).touch()

    assert answer("backup", tmp_path / "a.db")["leftOut"] == [str(key)]
    for taken in (tmp_path / "a.db", database, tmp_path):
        assert "already exists" in cypherfix("backup", taken, status=2).stderr
    assert "folder" in cypherfix("backup", tmp_path / "no/a.db", status=2).stderr


def test_no_backup_is_written_of_a_missing_or_damaged_store_or_of_postgresql(tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (text := tmp_path / "text").write_text("no database\n" * 100)
    postgresql = os.environ | {"DATABASE_URL": "postgresql:///cypherfix"}

    assert "no store" in cypherfix("backup", folder / "a", status=2).stderr
    assert "pg_dump" in cypherfix("backup", folder / "a", status=2, env=postgresql).stderr
    damaged = home_with(tmp_path / "damaged", text)
    assert "not a database" in cypherfix("backup", folder / "a", status=1, env=damaged).stderr
    assert list(folder.iterdir()) == []
