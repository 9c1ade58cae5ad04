"""Ranks stored remediations again, when something other than a triage bears on their risk."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import json
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, select

from cypherfix_core.code_owners import CodeOwners
from cypherfix_core.records.findings import Finding, Kind, Location, Signal
from cypherfix_core.records.remediations import Remediation, RemediationType
from cypherfix_core.records.repositories import Importance, Repository
from cypherfix_core.risk import assess
from cypherfix_core.store import listing, schema
from cypherfix_core.store.rows import batches
from cypherfix_core.weaknesses import classify

_columns = schema.remediations.c
_KINDS = {
    RemediationType.CODE_FIX: Kind.CODE,
    RemediationType.DEPENDENCY_UPDATE: Kind.DEPENDENCY,
    RemediationType.CONFIG_CHANGE: Kind.CONFIGURATION,
    RemediationType.SECRET_ROTATION: Kind.SECRET,
    RemediationType.INFRASTRUCTURE: Kind.HOST,
}

Edited = tuple[Remediation, Collection[str]]  # with the names of the fields that a person set


def rank_again(connection: Connection, *which: ColumnElement[bool]) -> None:
    """Also renews the columns that are copied from each record."""
    by_project = defaultdict[str, list[Edited]](list)
    query = select(*_columns["project_id", "record", "edits"]).where(*which)
    for project_id, record, edits in connection.execute(query):
        stored = json.decode(record, type=Remediation)
        by_project[project_id].append((stored, json.decode(edits) if edits else ()))
    for project_id, edited in by_project.items():
        same = (_columns.project_id == project_id) & (_columns.id == bindparam("key"))
        ranked = assessed(connection, project_id, edited)
        rows = [{"key": one.id, **listing.columns(one)} for one in ranked]
        connection.execute(schema.remediations.update().where(same), rows)


def assessed(
    connection: Connection, project_id: str, edited: Collection[Edited]
) -> list[Remediation]:
    """Each with its owners, and the risk that its findings, repository and edits give it."""
    ids = {key for one, _ in edited for key in one.finding_ids}
    findings = {
        key: json.decode(record, type=Finding)
        for key, record in _records(connection, "findings", project_id, ids).items()
    }
    names = {one.repository or "" for one, _ in edited}
    importance = importance_of(connection, project_id, names)
    code_owners = dict.fromkeys(names, CodeOwners()) | {
        name: json.decode(record, type=CodeOwners)
        for name, record in _records(connection, "code_owners", project_id, names).items()
    }
    return [
        replace(
            assess(one, _as_rated(one, findings, edits), importance[one.repository or ""]),
            owners=code_owners[one.repository or ""].of(one.files),
        )
        for one, edits in edited
    ]


def importance_of(
    connection: Connection, project_id: str, names: Collection[str]
) -> dict[str, Importance]:
    """A repository that the project does not list is of normal importance."""
    return dict.fromkeys(names, Importance.NORMAL) | {
        name: json.decode(record, type=Repository).importance
        for name, record in _records(connection, "repositories", project_id, names).items()
    }


def _records(
    connection: Connection, table: str, project_id: str, ids: Collection[str]
) -> dict[str, str]:
    columns = schema.metadata.tables[table].c
    query = select(columns.id, columns.record).where(columns.project_id == project_id)
    each = (connection.execute(query.where(columns.id.in_(batch))) for batch in batches(ids))
    return {key: record for rows in each for key, record in rows}


def _as_rated(
    remediation: Remediation, findings: Mapping[str, Finding], edits: Collection[str]
) -> list[Finding]:
    """Its findings, with a person's ratings in place of the scanners'."""
    ratings: dict[str, Any] = {}
    if "severity" in edits:
        ratings |= {"severity": remediation.severity, "severity_assumed": False, "cvss": None}
    ratings |= {name: getattr(remediation, name) for name in ("cvss", "epss") if name in edits}
    own = [replace(findings[key], **ratings) for key in remediation.finding_ids if key in findings]
    return own or [_as_finding(remediation)]


def _as_finding(remediation: Remediation) -> Finding:
    """What a person wrote has no finding, so it stands for one itself."""
    return Finding(
        id=remediation.id,
        kind=_KINDS[remediation.type],
        tool="",
        scope="",
        rule="",
        title=remediation.title,
        severity=remediation.severity,
        weakness=classify("", "", remediation.cwes),
        location=Location(remediation.files[0]) if remediation.files else None,
        cwes=remediation.cwes,
        cvss=remediation.cvss,
        epss=remediation.epss,
        assets=remediation.assets,
        signals=(Signal.SECRET_EXPOSED,) * (remediation.type is RemediationType.SECRET_ROTATION),
    )
