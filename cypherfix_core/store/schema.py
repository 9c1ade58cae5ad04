"""The tables as they are today. A change here needs a migration, and a new `REVISION`."""

from sqlalchemy import (
    BigInteger,
    Column,
    Float,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)
from sqlalchemy.schema import SchemaItem

REVISION = "0002"

# A `record` column holds one of our records as JSON, mostly without the fields that are at their
# defaults. So a record's names and defaults are part of the format, and changing one takes a
# migration too. So does a new field, member or event, if only an empty one: by its revision, an
# older release knows to leave the store alone. Times are seconds since the epoch.
metadata = MetaData()


def _project_table(name: str, *more: SchemaItem) -> Table:
    """A table whose rows each hold one record of one project."""
    return Table(
        name,
        metadata,
        Column("project_id", String, primary_key=True),
        Column("id", String, primary_key=True),
        Column("record", Text, nullable=False),
        *more,
    )


projects = _project_table("projects")  # `id` is the project's too
notified = _project_table("notified")  # likewise
repositories = _project_table("repositories")
code_owners = _project_table("code_owners")  # by repository
redamon_rows = _project_table("redamon_rows")  # by remediation
comment_commands = _project_table("comment_commands")
rejections = _project_table("rejections")  # by remediation
reviews = _project_table("reviews")  # by remediation
scans = _project_table("scans")  # by a fingerprint of their scope
standing_rules = _project_table("standing_rules")
backlog = _project_table("backlog")  # by the day, in UTC

findings = _project_table(
    "findings",
    Column("source", Text, nullable=False),  # these three are its `LastSeen`
    Column("seen_at", Float, nullable=False),
    Column("gone_at", Float),
)

remediations = _project_table(
    "remediations",
    Column("status", String, nullable=False),
    Column("notes", Text, nullable=False),
    Column("last_fix", Text),
    Column("branch", String),
    Column("pr_url", String),
    Column("pr_status", String),  # once the forge has been asked about `pr_url`
    Column("ci_status", String),
    Column("claimed_by", String),
    Column("claimed_until", Float, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("updated_at", Float, nullable=False),
    Column("edits", Text),  # the fields of `record` that a person set
    Column("remarks", Text),
    Column("resolved_at", Float),  # by a person or a merge; not by a scan
    Column("dismissal", Text),  # its reason, which is kept while the findings are gone
    Column("dismissed_until", Float),
    Column("closed_at", Float),  # when it left the open backlog; null while it is open
    Column("reopened_at", Float),  # when it last came back
    Column("regrouped_at", Float),  # when its findings went to other remediations
    # Copied from `record`, to filter and sort by.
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
    Column("tier", String, nullable=False, server_default="plan"),
    Column("risk", Float, nullable=False, server_default="0"),
    Column("finding_count", Integer, nullable=False, server_default="0"),
    Column("kev", Integer, nullable=False, server_default="0"),
    Column("scanners", Text, nullable=False, server_default=""),  # these four are `lines`
    Column("owners", Text, nullable=False, server_default=""),
    Column("rules", Text, nullable=False, server_default=""),
    Column("paths", Text, nullable=False, server_default=""),
    Column("set_aside_at", Float),  # since when standing rules have all its findings
    # The rows are wide. This alone answers the usual pages and the counts.
    Index(
        "remediations_by_risk",
        *("project_id", "risk", "epss", "created_at", "finding_count", "priority", "id"),
        *("tier", "severity", "status", "set_aside_at", "claimed_until", "type"),
    ),
    Index("remediations_by_dismissal", "project_id", "dismissed_until"),
)

changes = _project_table(
    "changes",  # by remediation
    Column("stage", String, nullable=False),
    Column("repository", String, nullable=False),
    Column("placement", Text),
    Column("published", Text),
)

campaigns, triages = (
    _project_table(
        name,
        Column("state", String, nullable=False),
        Column("reason", Text, nullable=False),
        Column("started_by", String, nullable=False),
        Column("leased_until", Float, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float, nullable=False),
    )
    for name in ("campaigns", "triages")
)

tokens = Table(
    "tokens",
    metadata,
    Column("name", String, primary_key=True),
    Column("project_id", String),
    Column("digest", String, nullable=False, unique=True),
    Column("created_at", Float, nullable=False),
)

paces = Table(
    "paces",
    metadata,
    Column("digest", String, primary_key=True),  # of a forge's credential
    Column("record", Text, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("project_id", String, nullable=False),
    Column("run_id", String, nullable=False),  # a campaign's, a triage's, or `RULINGS`
    Column("remediation_id", String),
    Column("kind", String, nullable=False),
    Column("at", Float, nullable=False),
    Column("record", Text, nullable=False),
    Index("events_by_run", "run_id", "number"),
    Index("events_by_remediation", "remediation_id", "kind"),
    sqlite_autoincrement=True,
)
