"""What the store's tables have in common: rows of one project, each holding a record."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, ClassVar

from msgspec import json
from sqlalchemy import ColumnElement, Row, Table, bindparam, func, select

from cypherfix_core.store.database import Database

IDS_PER_QUERY = 10_000  # databases limit a statement's parameters


class ProjectRows:
    _table: ClassVar[Table]

    def __init__(self, database: Database, project_id: str) -> None:
        self._database = database
        self._project_id = project_id
        self._mine = self._table.c.project_id == project_id

    def _select(self, *conditions: ColumnElement[bool]) -> Sequence[Row[Any]]:
        query = self._table.select().where(self._mine, *conditions)
        return self._database.rows(query.order_by(*self._table.primary_key))

    def _ids(self, *conditions: ColumnElement[bool]) -> set[str]:
        query = select(self._table.c.id).where(self._mine, *conditions)
        return {row.id for row in self._database.rows(query)}

    def _count(self, *conditions: ColumnElement[bool]) -> int:
        query = select(func.count()).where(self._mine, *conditions)
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()

    def _select_ids(self, ids: Collection[str]) -> list[Row[Any]]:
        return [row for batch in batches(ids) for row in self._select(self._table.c.id.in_(batch))]

    def _insert(self, rows: Sequence[Mapping[str, object]]) -> None:
        """By way of the driver, as SQLAlchemy's work on each row would double the time."""
        if not rows:
            return
        whole = [{"project_id": self._project_id, **row} for row in rows]
        with self._database.writing() as connection:
            insert = self._table.insert().compile(connection, column_keys=list(whole[0]))
            names = insert.positiontup
            connection.exec_driver_sql(
                insert.string, list(map(itemgetter(*names), whole)) if names else whole
            )

    def _update(self, *conditions: ColumnElement[bool], **values: object) -> int:
        """Returns how many rows matched."""
        statement = self._table.update().where(self._mine, *conditions).values(values)
        with self._database.writing() as connection:
            return connection.execute(statement).rowcount

    def _update_each(self, rows: Mapping[str, Mapping[str, object]]) -> None:
        """By id. Every row sets the same columns."""
        if rows:
            statement = self._table.update().where(self._mine, self._table.c.id == bindparam("key"))
            with self._database.writing() as connection:
                connection.execute(statement, [{"key": key, **row} for key, row in rows.items()])

    def _delete(self, ids: Collection[str]) -> None:
        if ids:
            statement = self._table.delete().where(self._mine, self._table.c.id == bindparam("key"))
            with self._database.writing() as connection:
                connection.execute(statement, [{"key": key} for key in ids])

    def _replace(self, records: Mapping[str, object]) -> None:
        with self._database.writing():
            self._delete(records)
            self._insert([{"id": key, "record": encode(record)} for key, record in records.items()])


def batches(ids: Collection[str]) -> Iterator[list[str]]:
    remaining = iter(ids)
    while batch := list(islice(remaining, IDS_PER_QUERY)):
        yield batch


def encode(record: object) -> str:
    return json.encode(record).decode()
