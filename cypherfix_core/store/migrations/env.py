"""Alembic's entry point. `Database` supplies the connection, already in a transaction."""

from alembic import context

from cypherfix_core.store.ranks import rank_again
from cypherfix_core.store.schema import REVISION

connection = context.config.attributes["connection"]
context.configure(connection=connection, version_table="cypherfix_version")
context.run_migrations()
# What is computed from the records is made by today's code, so it waits for today's tables.
if context.get_context().get_current_revision() == REVISION:
    rank_again(connection)
