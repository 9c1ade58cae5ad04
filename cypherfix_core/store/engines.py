"""What differs between SQLite and PostgreSQL: connecting, the writers' lock, and backups."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.home import Home

BUSY_SECONDS = 60
CONNECT_SECONDS = 10

_POSTGRESQL = ("postgres", "postgresql")
_WRITERS_LOCK = int.from_bytes(b"cypherfx")
# The second limit frees the lock of a machine that vanished in mid-transaction.
_TAKE_WRITERS_LOCK = f"""SELECT
    set_config('lock_timeout', '{BUSY_SECONDS}s', true),
    set_config('idle_in_transaction_session_timeout', '{BUSY_SECONDS}s', true),
    pg_advisory_xact_lock({_WRITERS_LOCK})"""


def engine_for(address: str) -> Engine:
    try:
        url = make_url(address)
        # Actors run in another folder, where a relative path would make a second, empty store.
        if url.get_backend_name() == "sqlite" and (url.database or "").startswith("/"):
            return _sqlite(url)
        if url.get_backend_name() in _POSTGRESQL and "@" not in f"{url.host}{url.database}":
            return _postgresql(url)
    except (ArgumentError, ValueError):  # whose text may quote a piece of the password
        pass
    raise InputError(
        "DATABASE_URL: cannot be used; write postgresql://USER:PASSWORD@HOST/NAME, with any"
        " special character percent-encoded, or sqlite:////ABSOLUTE/PATH"
    )


def shown(engine: Engine) -> str:
    """Its address without the password, which may also be among the options."""
    return str(engine.url.set(drivername=engine.name, query={}))


def wait_for_other_writers(connection: Connection) -> None:
    """What a transaction then reads stays true, and event numbers become visible in order."""
    is_sqlite = connection.dialect.name == "sqlite"
    connection.exec_driver_sql("BEGIN IMMEDIATE" if is_sqlite else _TAKE_WRITERS_LOCK)


def close(engine: Engine) -> None:
    """Moves SQLite's log into the database file, which is then whole on its own.

    Closing alone does that only for the last connection, and an actor may still hold one.
    """
    if engine.name == "sqlite":
        with suppress(DBAPIError), engine.connect() as connection:  # the log then keeps it all
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
    engine.dispose()


def _sqlite(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS})
    # Each commit waits for the disk, so that a power cut cannot undo a stop or a rejection.
    event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=FULL"))
    # Up to 64 MB, taken as needed: with the usual 2, a large triage writes each page many times.
    event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA cache_size=-64000"))
    # Records are long, and would spill out of the usual 4 KB. It holds for a new store.
    event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA page_size=16384"))
    return engine


def _postgresql(url: URL) -> Engine:
    options = {"connect_timeout": str(CONNECT_SECONDS), "client_encoding": "utf8", **url.query}
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query=options),
        pool_pre_ping=True,
        isolation_level="READ COMMITTED",  # a snapshot would date from before the writers' lock
    )

    @event.listens_for(engine, "before_cursor_execute", retval=True, named=True)
    def replace_nul(statement: str, parameters: Any, **_: object) -> tuple[str, Any]:
        return statement, _without_nul(parameters)

    return engine


def _without_nul(value: Any) -> Any:
    """PostgreSQL's text cannot hold one. Records lose nothing, as JSON escapes it."""
    match value:
        case str():
            return value.replace("\0", "\ufffd")
        case dict():
            return {name: _without_nul(one) for name, one in value.items()}
        case list():
            return [_without_nul(one) for one in value]
    return value


def back_up(home: Home, target: Path) -> None:
    """Copies a live store. It is not migrated, so the copy opens in the release that wrote it."""
    engine = engine_for(home.database_url)
    if engine.name != "sqlite":
        raise InputError("the store is in PostgreSQL; back it up with `pg_dump --format=custom`")
    if not (source := Path(str(engine.url.database))).is_file():
        raise InputError(f"{source}: there is no store to back up; check CYPHERFIX_HOME")
    if target.exists() or target.is_symlink():
        raise InputError(f"{target}: already exists; name a new file")
    if not target.parent.is_dir():
        raise InputError(f"{target}: not a file in a folder that exists")
    try:
        with TemporaryDirectory(prefix=".cypherfix-", dir=target.parent) as folder:
            draft = Path(folder, "draft")  # so that half a backup never has the name of one
            draft.touch(0o600)
            with (
                closing(sqlite3.connect(source, BUSY_SECONDS)) as store,
                closing(sqlite3.connect(draft)) as copy,
            ):
                store.backup(copy)
            draft.replace(target)
    except OSError as error:
        raise CypherFixError(f"{target}: cannot be written ({error.strerror})") from error
    except sqlite3.Error as error:
        raise CypherFixError(f"{source}: cannot be copied to {target} ({error})") from error
