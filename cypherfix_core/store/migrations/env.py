"""Alembic's entry point. `Database` supplies the connection, already in a transaction."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"], version_table="cypherfix_version"
)
context.run_migrations()
