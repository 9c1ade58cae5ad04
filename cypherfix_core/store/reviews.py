"""What models said about a project's remediations, kept so that it is paid for once."""

from collections.abc import Collection, Iterable

from msgspec import json

from cypherfix_core.records.remediations import Review
from cypherfix_core.store import schema
from cypherfix_core.store.rows import ProjectRows


class Reviews(ProjectRows):
    _table = schema.reviews

    def all(self) -> list[Review]:
        return [json.decode(row.record, type=Review) for row in self._select()]

    def save(self, reviews: Iterable[Review]) -> None:
        self._replace({review.id: review for review in reviews})

    def forget(self, ids: Collection[str]) -> None:
        self._delete(ids)
