"""The repositories that a project lists."""

from msgspec import json

from cypherfix_core.records.repositories import Repository
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class Repositories(ProjectRows):
    _table = schema.repositories

    def all(self) -> dict[str, Repository]:
        return {row.id: json.decode(row.record, type=Repository) for row in self._select()}

    def save(self, repository: Repository) -> None:
        self._replace({repository.name: repository})

    def remove(self, name: str) -> None:
        self._delete([name])
