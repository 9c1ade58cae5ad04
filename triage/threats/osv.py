"""OSV's records, reduced to what a finding may lack."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any

from msgspec import Struct

from cypherfix_core.records.findings import Package, Severity
from cypherfix_core.records.threats import Advisory
from cypherfix_core.reports.ecosystems import ecosystem_named, is_language, package_of
from cypherfix_core.reports.ratings import cvss_of, severity_named, severity_of_cvss
from triage.threats import limits

_ID = re.compile(r"[A-Za-z][A-Za-z0-9]{1,19}-[\w.:-]{1,80}", re.ASCII)
_VERSION = re.compile(r"\w[\w.+!-]{0,99}", re.ASCII)
_CVSS_VERSIONS = ("CVSS_V3", "CVSS_V4", "CVSS_V2")  # most scanners give 3, so it compares best


class _Score(Struct, frozen=True):
    type: str = ""
    score: Any = None


class _Event(Struct, frozen=True):
    fixed: str | None = None


class _Range(Struct, frozen=True):
    type: str = ""
    events: list[_Event] | None = None


class _Package(Struct, frozen=True):
    ecosystem: str = ""
    name: str = ""


class _Affected(Struct, frozen=True):
    package: _Package | None = None
    ranges: list[_Range] | None = None
    severity: list[_Score] | None = None


class _Particulars(Struct, frozen=True):
    severity: Any = None  # each database has its own idea of it


class Record(Struct, frozen=True):
    """`related` and `upstream` are left out: they name other problems."""

    id: str
    modified: datetime
    withdrawn: str | None = None
    aliases: list[str] | None = None
    severity: list[_Score] | None = None
    affected: list[_Affected] | None = None
    database_specific: _Particulars | None = None


def is_id(name: str) -> bool:
    return bool(_ID.fullmatch(name))


def aliases_among(names: Iterable[str], own: str) -> tuple[str, ...]:
    aliases = sorted(set(filter(is_id, names)) - {own})
    return tuple(aliases) if len(aliases) < limits.MOST_NAMES else ()


def advisory_of(record: Record, as_of: date) -> Advisory:
    modified = record.modified.replace(tzinfo=record.modified.tzinfo or UTC)
    if record.withdrawn:
        return Advisory(record.id, as_of, modified)
    word = record.database_specific and record.database_specific.severity
    cvss = _cvss(record)
    severity = severity_named(word if isinstance(word, str) else None) or severity_of_cvss(cvss)
    if record.id.startswith("MAL-"):  # a malicious package, which nobody scores
        severity = Severity.CRITICAL
    aliases = aliases_among(record.aliases or (), record.id)
    return Advisory(record.id, as_of, modified, aliases, severity, cvss, _fixes(record))


def _cvss(record: Record) -> float | None:
    given = record.severity or [one for its in record.affected or () for one in its.severity or ()]
    for version in _CVSS_VERSIONS:
        if scores := [
            cvss for one in given if one.type == version and (cvss := cvss_of(one.score))
        ]:
            return max(scores)
    return None


def _fixes(record: Record) -> tuple[Package, ...]:
    """Not an operating system's: those differ by release, which a finding does not name."""
    fixed = defaultdict[tuple[str, str], list[str]](list)
    for affected in record.affected or ():
        package = affected.package
        if package and is_language(ecosystem_named(package.ecosystem)):
            fixed[package.ecosystem, package.name] += (
                event.fixed
                for span in affected.ranges or ()
                if span.type != "GIT"
                for event in span.events or ()
                if event.fixed and _VERSION.fullmatch(event.fixed)
            )
    return tuple(package_of(*key, "", versions) for key, versions in fixed.items() if versions)
