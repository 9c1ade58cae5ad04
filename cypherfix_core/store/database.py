"""Opens the database, brings it up to date, and hands out its connections."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, create_engine, event, inspect, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.home import Home
from cypherfix_core.store.schema import REVISION

BUSY_SECONDS = 60


@lru_cache(maxsize=4)
def open_database(home: Home) -> "Database":
    """A server makes a `Store` for each request, and they share one pool of connections."""
    return Database(home)


class Database:
    def __init__(self, home: Home) -> None:
        try:
            home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{home.root}: {error.strerror}; set CYPHERFIX_HOME") from error
        self._is_sqlite = home.database_url.startswith("sqlite")
        arguments = {"timeout": BUSY_SECONDS} if self._is_sqlite else {}
        try:
            self._engine = create_engine(home.database_url, connect_args=arguments)
        except (ArgumentError, ImportError, ValueError) as error:
            raise InputError(f"DATABASE_URL: cannot be used ({error})") from error
        if self._is_sqlite:
            # No commit waits for the disk. A crash loses nothing, and a power cut the last moments.
            event.listen(self._engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=1"))
        self._thread = threading.local()
        if self._revision() != REVISION:
            self._migrate(home.root / "migration.lock")

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if connection := getattr(self._thread, "transaction", None):
            yield connection
            return
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise CypherFixError(f"the store at {self._engine.url}: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, or the one that this thread is already in."""
        if connection := getattr(self._thread, "transaction", None):
            yield connection
            return
        with self.reading() as connection, connection.begin():
            if self._is_sqlite:
                # Otherwise the lock is taken at the first write, and earlier reads may be stale.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            self._thread.transaction = connection
            try:
                yield connection
            finally:
                self._thread.transaction = None

    def _revision(self) -> str | None:
        with self.reading() as connection:
            if not inspect(connection).has_table("cypherfix_version"):
                return None
            return str(connection.scalar(text("SELECT version_num FROM cypherfix_version")))

    def _migrate(self, lock: Path) -> None:
        # Alembic takes longer to import than most commands take to run.
        from alembic import command, config, util
        from filelock import FileLock

        setup = config.Config()
        setup.set_main_option("script_location", "cypherfix_core.store:migrations")
        with FileLock(lock):
            if self._is_sqlite:
                with self.reading() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.writing() as setup.attributes["connection"]:
                try:
                    command.upgrade(setup, "head")
                except util.CommandError as error:
                    raise CypherFixError(
                        f"the store at {self._engine.url} was written by a newer CypherFix;"
                        " upgrade this one"
                    ) from error
