"""A project's own row, and the list of all projects."""

from msgspec import json
from sqlalchemy import select, union

from cypherfix_core.records.projects import Profile
from cypherfix_core.store import schema
from cypherfix_core.store.database import Database
from cypherfix_core.store.rows import ProjectRows


class Profiles(ProjectRows):
    _table = schema.projects

    def get(self) -> Profile:
        """A project needs no row: the commands work in any that they are given."""
        return next((json.decode(row.record, type=Profile) for row in self._select()), Profile())

    def save(self, profile: Profile) -> None:
        self._replace({self._project_id: profile})


def project_ids(database: Database) -> list[str]:
    tables = (schema.projects, schema.repositories, schema.remediations)
    with database.reading() as connection:
        return sorted(connection.scalars(union(*(select(one.c.project_id) for one in tables))))
