"""Opens the database, brings it up to date, and hands out its connections."""

import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Executable, Row, inspect
from sqlalchemy.exc import DBAPIError

from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.home import Home
from cypherfix_core.store.engines import close, engine_for, shown, wait_for_other_writers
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
        weakref.finalize(self, close, self._engine)  # at the latest, when the process exits
        self._thread = threading.local()
        if not self._is_up_to_date():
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

    def rows(self, query: Executable) -> Sequence[Row[Any]]:
        with self.reading() as connection:
            return connection.execute(query).all()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction, or the one that this thread is already in."""
        if connection := getattr(self._thread, "transaction", None):
            yield connection
            return
        with self.reading() as connection, connection.begin():
            wait_for_other_writers(connection)
            if _revision_of(connection) != REVISION:  # it was upgraded while this process ran
                raise self._too_new()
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

    def _is_up_to_date(self) -> bool:
        with self.reading() as connection:
            is_made = inspect(connection).has_table("cypherfix_version")
            return is_made and _revision_of(connection) == REVISION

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
            with self.reading() as connection, connection.begin():
                wait_for_other_writers(connection)
                setup.attributes["connection"] = connection
                try:
                    command.upgrade(setup, "head")
                except util.CommandError as error:
                    raise self._too_new() from error

    def _too_new(self) -> CypherFixError:
        return CypherFixError(
            f"the store at {shown(self._engine)} was written by a newer CypherFix; upgrade this one"
        )


def _revision_of(connection: Connection) -> str | None:
    return connection.exec_driver_sql("SELECT version_num FROM cypherfix_version").scalar()
