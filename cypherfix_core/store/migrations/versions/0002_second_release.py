"""From the tables and records of release 0.1.0 to those of 0.2.0.

Records gain fields, whose defaults hold for the stored ones. And a regression test no longer
verifies a change, so each stored copy of such a verdict becomes regression-tested.
"""

from typing import Any

from alembic import op
from msgspec import json
from sqlalchemy import Column, Float, Integer, String, Text, column, func, select, table, text

revision = "0002"
down_revision = "0001"

_REASON = "a regression test fails without the change, but no attack was tried"
_OLD_LINE = "verified: the tests pass, and a regression test fails without the change"
_NEW_LINE = f"regression-tested: {_REASON}"
_SECRET, _TRIED = '"kind":"secret"', " The provider accepted "
# By table: its key, and the columns that can hold a verdict.
_TABLES = {
    "changes": (("project_id", "id"), ("record", "placement")),
    "remediations": (("project_id", "id"), ("last_fix",)),
    "events": (("number",), ("record",)),
}


def upgrade() -> None:
    _add_standing_rules()
    _add_revisions()
    _add_project_table("comment_commands")
    _add_rank()
    _add_closing_times()
    _add_filters()
    _add_code_owners()
    _add_project_table("notified")
    for name, (key, columns) in _TABLES.items():
        for holder in columns:
            _demote_in(name, key, holder)
    rows = table("remediations", column("notes"))  # which repeat the last fix's reason
    notes = func.replace(rows.c.notes, _OLD_LINE, _NEW_LINE)
    op.execute(rows.update().where(rows.c.notes.startswith(_OLD_LINE)).values(notes=notes))


def _add_project_table(name: str) -> None:
    keys = (Column(key, String(), primary_key=True) for key in ("project_id", "id"))
    op.create_table(name, *keys, Column("record", Text(), nullable=False))


def _add_standing_rules() -> None:
    _add_project_table("standing_rules")
    op.add_column("remediations", Column("set_aside_at", Float()))


def _add_revisions() -> None:
    keys = (Column(name, String(), primary_key=True) for name in ("project_id", "id"))
    op.create_table("rejections", *keys, Column("record", Text(), nullable=False))
    op.add_column("changes", Column("published", Text()))


def _add_code_owners() -> None:
    _add_project_table("code_owners")
    op.add_column("remediations", Column("owners", Text(), nullable=False, server_default=""))


def _add_rank() -> None:
    for name, kind, default in (
        ("tier", String(), "plan"),
        ("risk", Float(), "0"),
        ("finding_count", Integer(), "0"),
    ):
        op.add_column("remediations", Column(name, kind, nullable=False, server_default=default))
    op.drop_index("remediations_by_priority")
    order = ("project_id", "risk", "epss", "created_at", "finding_count", "priority", "id")
    filters = ("tier", "severity", "status", "set_aside_at", "claimed_until", "type")
    op.create_index("remediations_by_risk", "remediations", [*order, *filters])
    # 0.1.0 said only in words that a secret was tried.
    findings = table("findings", column("record"))
    is_tried = findings.c.record.contains(_SECRET) & findings.c.record.contains(_TRIED)
    confirmed = func.replace(findings.c.record, _SECRET, f'{_SECRET},"confidence":"confirmed"')
    op.execute(findings.update().where(is_tried).values(record=confirmed))


def _add_closing_times() -> None:
    """0.1.0 kept a dismissal's time in the log, and a scan's with the findings that it resolved."""
    for name in ("closed_at", "reopened_at", "regrouped_at"):
        op.add_column("remediations", Column(name, Float()))
    run = op.get_bind().execute
    dismissals = text("""SELECT remediation_id, max(at) AS at FROM events
        WHERE kind = 'ruled' AND record LIKE '%"ruling":"dismissed"%' GROUP BY remediation_id""")
    dismissed = {row.remediation_id: row.at for row in run(dismissals)}
    findings = text("SELECT project_id, id, gone_at FROM findings WHERE gone_at IS NOT NULL")
    gone = {(project, key): at for project, key, at in run(findings)}
    closed = text("SELECT * FROM remediations WHERE status IN ('resolved', 'dismissed')")
    update = text("UPDATE remediations SET closed_at = :at WHERE project_id = :of AND id = :id")
    for row in run(closed).all():
        if row.dismissal is not None:
            at = dismissed.get(row.id, 0)
        else:
            ids = json.decode(row.record)["finding_ids"]
            at = row.resolved_at or max((gone.get((row.project_id, k), 0) for k in ids), default=0)
        at = at if at >= row.created_at else row.updated_at  # a report may be older than its triage
        run(update, {"at": at, "of": row.project_id, "id": row.id})


def _add_filters() -> None:
    """0.1.0 kept scanners and rules with the findings alone."""
    op.add_column("remediations", Column("kev", Integer(), nullable=False, server_default="0"))
    for name in ("scanners", "rules", "paths"):
        op.add_column("remediations", Column(name, Text(), nullable=False, server_default=""))
    run, tools, rules = op.get_bind().execute, {}, {}
    for project, key, stored in run(text("SELECT project_id, id, record FROM findings")):
        one = json.decode(stored)
        tools[project, key] = one["tool"]
        rules[project, key] = (one["rule"], one.get("weakness"), *one.get("advisories", ()))
    update = text("UPDATE remediations SET record = :record WHERE project_id = :of AND id = :id")
    for project, key, stored in run(text("SELECT project_id, id, record FROM remediations")).all():
        record = json.decode(stored)
        its = [(project, one) for one in record["finding_ids"] if (project, one) in tools]
        names = {name for one in its for name in rules[one] if name}
        names = {name for name in names if not name.startswith(("CVE-", "CWE-"))}
        found = {"scanners": {tools[one] for one in its}, "rules": names}
        record |= {field: sorted(values) for field, values in found.items() if values}
        run(update, {"record": json.encode(record).decode(), "of": project, "id": key})


def _demote_in(name: str, key: tuple[str, ...], holder: str) -> None:
    connection, rows = op.get_bind(), table(name, *map(column, (*key, holder)))
    with_verdict = select(rows).where(rows.c[holder].contains('"proof"'))
    for *values, stored in connection.execute(with_verdict).all():
        if _demote(record := json.decode(stored)):
            same = (rows.c[part] == value for part, value in zip(key, values, strict=True))
            update = rows.update().where(*same)
            connection.execute(update.values({holder: json.encode(record).decode()}))


def _demote(record: dict[str, Any]) -> bool:
    """Changes a change, a fix or an event in place, and says whether it had to."""
    if not (verdict := record.get("verdict")):
        return any(_demote(record[part]) for part in ("fix", "redone") if record.get(part))
    passed = {check["name"] for check in verdict["checks"] if check["result"] == "passed"}
    if not verdict["verified"] or "proof" not in passed:
        return False
    if "reason" in record:
        record["reason"] = record["reason"].replace(_OLD_LINE, _NEW_LINE)
    verdict |= {"verified": False, "reason": _REASON}
    return True
