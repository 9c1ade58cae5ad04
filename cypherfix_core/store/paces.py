"""Each forge credential's recent requests. They belong to no project, as several may share one."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import json
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from cypherfix_core.home import Home
from cypherfix_core.records.forges import Turns
from cypherfix_core.store.database import open_database
from cypherfix_core.store.rows import encode
from cypherfix_core.store.schema import paces


class PaceRow:
    def __init__(self, home: Home, digest: str) -> None:
        self._database = open_database(home)
        self._digest = digest
        self._query = select(paces.c.record).where(paces.c.digest == digest)

    def get(self) -> Turns:
        with self._database.reading() as connection:
            return json.decode(connection.scalar(self._query) or "{}", type=Turns)

    def change(self, how: Callable[[Turns], Turns]) -> bool:
        """No other process comes between the reading and the writing. Says if anything changed."""
        with self._database.writing() as connection:
            if connection.scalar(self._query) is None:
                with suppress(IntegrityError), connection.begin_nested():
                    connection.execute(paces.insert().values(digest=self._digest, record="{}"))
            record = connection.execute(self._query.with_for_update()).scalar_one()
            after = how(before := json.decode(record, type=Turns))
            update = paces.update().where(paces.c.digest == self._digest)
            connection.execute(update.values(record=encode(after)))
        return after != before
