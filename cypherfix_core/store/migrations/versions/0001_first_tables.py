"""The tables of release 0.1.0. Stores hold them as they are here, so this file never changes."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Integer, String, Text
from sqlalchemy.schema import SchemaItem

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_record_table("projects")
    _create_record_table("redamon_rows")
    _create_record_table("repositories")
    _create_record_table(
        "findings",
        Column("source", Text, nullable=False),
        Column("seen_at", Float, nullable=False),
        Column("gone_at", Float),
    )
    _create_record_table("scans")
    _create_record_table("backlog")
    _create_record_table("reviews")
    _create_record_table(
        "remediations",
        Column("status", String, nullable=False),
        Column("notes", Text, nullable=False),
        Column("last_fix", Text),
        Column("branch", String),
        Column("pr_url", String),
        Column("pr_status", String),
        Column("ci_status", String),
        Column("claimed_by", String),
        Column("claimed_until", Float, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float, nullable=False),
        Column("edits", Text),
        Column("remarks", Text),
        Column("resolved_at", Float),
        Column("dismissal", Text),
        Column("dismissed_until", Float),
        Column("priority", Integer, nullable=False),
        Column("score", Integer, nullable=False),
        Column("epss", Float, nullable=False),
        Column("cvss", Float, nullable=False),
        Column("severity", String, nullable=False),
        Column("type", String, nullable=False),
        Column("complexity", String, nullable=False),
        Column("category", String, nullable=False),
        Column("repository", String, nullable=False),
        Column("title", Text, nullable=False),
        Column("words", Text, nullable=False),
    )
    _create_record_table(
        "changes",
        Column("stage", String, nullable=False),
        Column("repository", String, nullable=False),
        Column("placement", Text),
    )
    for runs in ("campaigns", "triages"):
        _create_record_table(
            runs,
            Column("state", String, nullable=False),
            Column("reason", Text, nullable=False),
            Column("started_by", String, nullable=False),
            Column("leased_until", Float, nullable=False),
            Column("created_at", Float, nullable=False),
            Column("updated_at", Float, nullable=False),
        )
    op.create_table(
        "tokens",
        Column("name", String, primary_key=True),
        Column("project_id", String),
        Column("digest", String, nullable=False, unique=True),
        Column("created_at", Float, nullable=False),
    )
    op.create_table(
        "paces",
        Column("digest", String, primary_key=True),
        Column("record", Text, nullable=False),
    )
    op.create_table(
        "events",
        Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        Column("project_id", String, nullable=False),
        Column("run_id", String, nullable=False),
        Column("remediation_id", String),
        Column("kind", String, nullable=False),
        Column("at", Float, nullable=False),
        Column("record", Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "remediations_by_priority",
        "remediations",
        ["project_id", "priority", "epss", "id", "severity", "status", "claimed_until", "type"],
    )
    op.create_index("remediations_by_dismissal", "remediations", ["project_id", "dismissed_until"])
    op.create_index("events_by_run", "events", ["run_id", "number"])
    op.create_index("events_by_remediation", "events", ["remediation_id", "kind"])


def _create_record_table(name: str, *columns: SchemaItem) -> None:
    op.create_table(
        name,
        Column("project_id", String, primary_key=True),
        Column("id", String, primary_key=True),
        Column("record", Text, nullable=False),
        *columns,
    )
