"""Dependabot's alerts, as GitHub's REST API lists them."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats import github_alerts
from cypherfix_core.reports.formats.packages import names_of
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.npm_ranges import Unversioned
from cypherfix_core.reports.vocabulary.ratings import cvss_of, cwes_in, epss_of, severity_named

NAME = "dependabot"
LABEL = "Dependabot alerts"
MARKS: tuple[str, ...] = ('"security_advisory"',)


class _Package(Struct, frozen=True):
    name: str
    ecosystem: str | None = None


class _Dependency(Struct, frozen=True):
    package: _Package | None = None
    manifest_path: str | None = None
    scope: str | None = None


class _Patched(Struct, frozen=True):
    identifier: str | None = None


class _Vulnerability(Struct, frozen=True):
    package: _Package | None = None
    severity: str | None = None
    vulnerable_version_range: str | None = None
    first_patched_version: _Patched | None = None


class _Identifier(Struct, frozen=True):
    value: str | None = None


class _Cwe(Struct, frozen=True):
    cwe_id: str | None = None


class _Cvss(Struct, frozen=True):
    score: Any = None
    vector_string: str | None = None


class _CvssVersions(Struct, frozen=True):
    cvss_v3: _Cvss | None = None
    cvss_v4: _Cvss | None = None


class _Epss(Struct, frozen=True):
    percentage: Any = None  # a probability, despite its name


class _Advisory(Struct, frozen=True):
    ghsa_id: str
    cve_id: str | None = None
    summary: str | None = None
    description: str | None = None
    severity: str | None = None
    identifiers: list[_Identifier] | None = None
    cwes: list[_Cwe] | None = None
    cvss: _Cvss | None = None
    cvss_severities: _CvssVersions | None = None
    epss: _Epss | list[_Epss] | None = None  # the schema has one, and its examples a list
    withdrawn_at: str | None = None


class Alert(github_alerts.Alert, frozen=True, kw_only=True):
    security_advisory: _Advisory
    dependency: _Dependency | None = None
    security_vulnerability: _Vulnerability | None = None

    @property
    def why_set_aside(self) -> str | None:
        withdrawn = "advisory withdrawn" if self.security_advisory.withdrawn_at else None
        return super().why_set_aside or withdrawn


def recognises(document: Document) -> bool:
    keys = document.first_record
    return "security_advisory" in keys and not keys.isdisjoint(("dependency", "number"))


def read(document: Document) -> Reading:
    return read_listed(document.parse_records(Alert))


def read_listed(alerts: Sequence[Alert]) -> Reading:
    """Its scans are partial, since a list does not show whether it is whole."""
    still_open, notes = github_alerts.sift(alerts)
    origins = dict.fromkeys(alert.origin for alert in alerts)
    scans = [Scan(tool=NAME, origin=origin, is_partial=True) for origin in origins]
    return Reading(len(alerts), list(map(_observe, still_open)), notes, scans)


def _observe(alert: Alert) -> Observation:
    advisory = alert.security_advisory
    dependency = alert.dependency or _Dependency()
    affected = alert.security_vulnerability or _Vulnerability()
    named = dependency.package or affected.package or _Package("unnamed package")
    patched = (affected.first_patched_version or _Patched()).identifier
    aliases = (one.value for one in advisory.identifiers or ())
    versions = affected.vulnerable_version_range
    epss = next(iter(advisory.epss), None) if isinstance(advisory.epss, list) else advisory.epss
    return Unversioned(
        kind=Kind.DEPENDENCY,
        tool=NAME,
        rule=advisory.ghsa_id,
        title=advisory.summary or advisory.ghsa_id,
        severity=severity_named(affected.severity) or severity_named(advisory.severity),
        place=Place(path=dependency.manifest_path) if dependency.manifest_path else None,
        origin=alert.origin,
        # An alert tells which versions are vulnerable, but not which of them is in use.
        package=package_of(named.ecosystem, named.name, "", [patched] if patched else []),
        affected=(versions or "").replace(",", "") if named.ecosystem == "npm" else "",
        description=advisory.description or "",
        advisories=names_of(advisory.ghsa_id, (advisory.cve_id, *aliases)),
        cwes=cwes_in(one.cwe_id for one in advisory.cwes or ()),
        cvss=_cvss(advisory),
        epss=epss_of(epss.percentage) if epss else None,
        evidence=f"{named.name} {versions}" if versions else "",
        is_development=dependency.scope == "development",
    )


def _cvss(advisory: _Advisory) -> float | None:
    versions = advisory.cvss_severities or _CvssVersions()
    given = filter(None, (versions.cvss_v3, advisory.cvss, versions.cvss_v4))
    scores = (cvss_of(one.score) or cvss_of(one.vector_string) for one in given)
    return next(filter(None, scores), None)
