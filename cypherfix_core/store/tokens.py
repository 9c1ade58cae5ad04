"""The tokens that may use the server. Only their digests are kept."""

import time
from datetime import UTC, datetime

from msgspec import Struct
from sqlalchemy import ColumnElement

from cypherfix_core.home import Home
from cypherfix_core.store.database import open_database
from cypherfix_core.store.schema import tokens


class Token(Struct, frozen=True):
    name: str
    project_id: str | None  # None means every project
    digest: str
    created_at: datetime


class Tokens:
    """Not a part of `Store`: a token is looked up before any project is known."""

    def __init__(self, home: Home) -> None:
        self._database = open_database(home)

    def add(self, name: str, project_id: str | None, digest: str) -> bool:
        """False when the name is taken."""
        row = {"name": name, "project_id": project_id, "digest": digest, "created_at": time.time()}
        with self._database.writing() as connection:
            if self._select(tokens.c.name == name):
                return False
            connection.execute(tokens.insert(), row)
        return True

    def remove(self, name: str) -> bool:
        with self._database.writing() as connection:
            return bool(connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount)

    def find(self, digest: str) -> Token | None:
        return next(iter(self._select(tokens.c.digest == digest)), None)

    def all(self) -> list[Token]:
        return self._select()

    def _select(self, *conditions: ColumnElement[bool]) -> list[Token]:
        query = tokens.select().where(*conditions).order_by(tokens.c.name)
        return [
            Token(row.name, row.project_id, row.digest, datetime.fromtimestamp(row.created_at, UTC))
            for row in self._database.rows(query)
        ]
