"""Opens the database, brings it up to date, and hands out its connections."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlalchemy.exc import DBAPIError

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.home import Home
from cypherfix_core.store.engines import engine_for, shown, wait_for_other_writers
from cypherfix_core.store.schema import REVISION

_MIGRATING = threading.Lock()  # Alembic keeps its state in a module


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
        self._engine = engine_for(home.database_url)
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
            raise CypherFixError(f"the store at {shown(self._engine)}: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, or the one that this thread is already in."""
        if connection := getattr(self._thread, "transaction", None):
            yield connection
            return
        with self.reading() as connection, connection.begin():
            wait_for_other_writers(connection)
            self._thread.transaction, self._thread.last_steps = connection, {}
            try:
                yield connection
                for step in self._thread.last_steps.values():
                    step()
            finally:
                self._thread.transaction = None

    def before_commit(self, name: str, step: Callable[[], None]) -> None:
        """Has the transaction end with this step, once for each name."""
        with self.writing():
            self._thread.last_steps[name] = step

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
        with _MIGRATING, FileLock(lock):
            if self._engine.name == "sqlite":
                with self.reading() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.writing() as setup.attributes["connection"]:
                try:
                    command.upgrade(setup, "head")
                except util.CommandError as error:
                    raise CypherFixError(
                        f"the store at {shown(self._engine)} was written by a newer CypherFix;"
                        " upgrade this one"
                    ) from error
