"""A result of OpenVAS (Greenbone), whether it came as XML or as CSV."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from cypherfix_core.addresses import Address, parse_address
from cypherfix_core.host_checks import HostCheck, cves_in, is_reliable, issue_of
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.vocabulary.hosts import asset_of, paragraphs, signals_of
from cypherfix_core.reports.vocabulary.ratings import cvss_of, severity_named, severity_of_cvss

TOOL = "openvas"

_EXPLOITED = 100  # the quality of detection of a test that exploited the flaw
_FALSE_POSITIVE, _ERROR = -1, -3  # as scores
_APPLICATION = re.compile(r"cpe:(?:/|2\.3:)a:([^:\s]++):([^:\s]++):(\d[^:\s]*+)(?::(p\d++))?")
# The output of these tests is the password that they guessed.
_PRINTS_LOGINS = re.compile(
    r"password|credential|brute.?force|default (?:account|login)|communit(?:y|ies)", re.IGNORECASE
)


class Result(Struct, frozen=True, kw_only=True, gc=False):
    ip: str
    hostname: str
    port: int | None
    protocol: str
    oid: str
    name: str
    threat: str
    score: float | None
    quality: float
    cves: str
    product: str  # a CPE
    summary: str
    impact: str
    solution: str
    solution_type: str
    output: str

    @property
    def subject(self) -> str:
        """The CVE scanner looks up the products that an earlier scan found, and tests nothing."""
        host = self.ip or self.hostname
        return f"{host} (CVE scan)" if self.oid.startswith("CVE-") else host


def reading(results: Sequence[Result], scans: Iterable[Scan], notes: Iterable[str]) -> Reading:
    observations, dismissed, failed = [], [], []
    for result in results:
        threat = result.threat.lower()
        if threat == "false positive" or result.score == _FALSE_POSITIVE:
            dismissed.append(result.name)
        elif threat in ("error", "debug") or result.score == _ERROR:
            failed.append(result.name)
        else:
            observations.append(_observe(result))
    lines = note("result", "set aside, overridden as a false positive", dismissed)
    lines += note("result", "set aside, being an error of the scan", failed)
    return Reading(len(results), observations, [*lines, *notes], list(scans))


def number_of(text: str | None) -> float | None:
    """Also with a spreadsheet's decimal comma or per cent sign."""
    try:
        return float((text or "").replace(",", ".").rstrip("% "))
    except ValueError:
        return None


def _observe(result: Result) -> Observation:
    cvss = cvss_of(result.score)
    # Before 2025 the highest threat is High, so the score tells more. Log comes with none.
    severity = severity_of_cvss(cvss) or severity_named(result.threat)
    severity = severity or severity_of_cvss(result.score)
    is_log = severity is Severity.INFO
    cves, software = _cves(result.cves, result.oid), _software(result.product)
    rule = result.oid or result.name
    problem = issue_of(
        HostCheck(
            source="gvm",
            rule=rule,
            tags=() if is_log else (result.solution_type,),
            has_cves=bool(cves),
            has_technology=software is not None,
            is_info=is_log,
            is_exploited=result.quality == _EXPLOITED and not is_log,
            is_reliable=is_reliable(result.quality),
        )
    )
    host = parse_address(result.hostname or result.ip).host
    asset = asset_of(problem, Address(host, result.port), result.ip)
    is_withheld = result.output and _prints_logins(result.name)
    return Observation(
        kind=problem.kind,
        tool=TOOL,
        rule=rule,
        title=result.name or rule or "Unnamed result",
        severity=severity,
        subject=result.subject,
        package=software if problem.kind is Kind.TECHNOLOGY else None,
        description=paragraphs(result.summary, result.impact),
        solution=result.solution,
        advisories=cves,
        cvss=cvss,
        weakness=problem.weakness,
        assets=(asset,),
        detail=f"{host} {result.port}/{result.protocol}" if result.port else host,
        evidence="The output may hold a login, so it is not shown."
        if is_withheld
        else result.output,
        signals=signals_of(problem, asset),
    )


@lru_cache(4096)
def _cves(listed: str, oid: str) -> tuple[str, ...]:
    return cves_in(f"{listed} {oid}")


@lru_cache(4096)
def _prints_logins(name: str) -> bool:
    return bool(_PRINTS_LOGINS.search(name))


@lru_cache(4096)
def _software(cpe: str) -> Package | None:
    if not (match := _APPLICATION.search(cpe)):
        return None
    vendor, product, version, patch = match.groups("")
    needs_vendor = vendor in ("apache", "microsoft") or "server" in product
    name = f"{vendor} {product}" if needs_vendor and vendor not in product else product
    return Package("", name.replace("_", " "), version + patch)
