"""A project's profile, its repositories, and the links from its remediations to RedAmon's rows."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import case, func, select, union

from cypherfix_core.code_owners import CodeOwners
from cypherfix_core.home import Home
from cypherfix_core.records.projects import Notified, Preferences, Profile, RedAmonRow
from cypherfix_core.records.repositories import Importance, Repository
from cypherfix_core.store import listing, schema
from cypherfix_core.store.database import open_database
from cypherfix_core.store.ranks import importance_of, rank_again
from cypherfix_core.store.rows import ProjectRows


class Profiles(ProjectRows):
    _table = schema.projects

    def get(self) -> Profile:
        """A project needs no row: the commands work in any that they are given."""
        return next((json.decode(row.record, type=Profile) for row in self._select()), Profile())

    def preferences(self) -> Preferences:
        """The list of repositories has the last word on the default one, and on its branch."""
        stored = self.get().preferences
        listed = Repositories(self._database, self._project_id).all()
        if repository := listed.get(stored.default_repo or ""):
            return replace(stored, default_branch=repository.branch)
        return replace(stored, default_repo=None)

    def save(self, profile: Profile) -> None:
        self._replace({self._project_id: profile})

    def erase_project(self) -> None:
        """Its rows in every table."""
        with self._database.writing() as connection:
            for table in schema.metadata.tables.values():
                if "project_id" in table.c:
                    connection.execute(table.delete().where(table.c.project_id == self._project_id))


class Notifications(ProjectRows):
    _table = schema.notified

    def get(self) -> Notified:
        return next((json.decode(row.record, type=Notified) for row in self._select()), Notified())

    def save(self, notified: Notified) -> None:
        self._replace({self._project_id: notified})


class RedAmonRows(ProjectRows):
    _table = schema.redamon_rows

    def all(self) -> dict[str, RedAmonRow]:
        return {row.id: json.decode(row.record, type=RedAmonRow) for row in self._select()}

    def save(self, remediation_id: str, row: RedAmonRow) -> None:
        self._replace({remediation_id: row})

    def forget(self, ids: Collection[str]) -> None:
        self._delete(ids)

    def stamp(self) -> tuple[object, ...]:
        """Differs once a remediation was added, changed, removed, claimed, let go or due again."""
        rows = schema.remediations.c
        claimed = case((rows.claimed_until > time.time(), 1))
        lapsed = case((listing.has_lapsed(), 1))
        query = select(func.count(), func.max(rows.updated_at), *map(func.count, (claimed, lapsed)))
        return tuple(self._database.rows(query.where(rows.project_id == self._project_id))[0])


def project_ids(home: Home) -> list[str]:
    """Those that were created, and those in which a command has stored something."""
    tables = (schema.projects, schema.repositories, schema.remediations)
    with open_database(home).reading() as connection:
        return sorted(connection.scalars(union(*(select(one.c.project_id) for one in tables))))


class CodeOwnersFiles(ProjectRows):
    """By repository, as each was on its base branch when that was last read."""

    _table = schema.code_owners

    def all(self) -> dict[str, CodeOwners]:
        return {row.id: json.decode(row.record, type=CodeOwners) for row in self._select()}

    def save(self, repository: str, code_owners: CodeOwners) -> None:
        """If they have changed, the repository's remediations get their new owners."""
        with self._database.writing() as connection:
            stored = (
                json.decode(r.record, type=CodeOwners) for r in self._select_ids([repository])
            )
            if code_owners != next(stored, CodeOwners()):
                self._replace({repository: code_owners})
                rows = schema.remediations.c
                its = rows.project_id == self._project_id, rows.repository == repository
                rank_again(connection, *its)


class Repositories(ProjectRows):
    _table = schema.repositories

    def all(self) -> dict[str, Repository]:
        return {row.id: json.decode(row.record, type=Repository) for row in self._select()}

    def save(self, repository: Repository) -> None:
        with self._ranking_again(repository.name, repository.importance):
            self._replace({repository.name: repository})

    def remove(self, name: str) -> None:
        with self._ranking_again(name, Importance.NORMAL):
            self._delete([name])

    @contextmanager
    def _ranking_again(self, name: str, importance: Importance) -> Iterator[None]:
        """Its remediations, if the block changes its importance to this."""
        with self._database.writing() as connection:
            before = importance_of(connection, self._project_id, [name])[name]
            yield
            if before is not importance:
                rows = schema.remediations.c
                rank_again(connection, rows.project_id == self._project_id, rows.repository == name)
