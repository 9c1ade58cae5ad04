"""Nuclei's JSON Lines and JSON export, from version 2.3 on.

Requests, responses, payloads and the curl command are never parsed: they hold cookies and tokens.
"""

from collections import defaultdict
from functools import lru_cache

from msgspec import Struct, field

from cypherfix_core.addresses import Address, parse_address
from cypherfix_core.host_checks import HostCheck, HostIssue, cves_in, header_advice, issue_of
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind, Severity
from cypherfix_core.reports.interface import Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.hosts import asset_of, merged, paragraphs, signals_of
from cypherfix_core.reports.vocabulary.ratings import (
    cvss_of,
    cwes_in,
    epss_of,
    severity_named,
    severity_of_cvss,
)
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp

NAME = "nuclei"
LABEL = "Nuclei"
MARKS: tuple[str, ...] = ('"template-id"', '"templateID"')

_Texts = tuple[str, ...] | str | None
_Number = float | str | None


class _Classification(Struct, frozen=True, rename="kebab"):
    cve_id: _Texts = None
    cwe_id: _Texts = None
    cvss_score: _Number = None
    cvss_metrics: str | None = None
    epss_score: _Number = None


class _Info(Struct, frozen=True):
    name: str | None = None
    severity: str | None = None
    tags: _Texts = None
    description: str | None = None
    impact: str | None = None
    remediation: str | None = None
    classification: _Classification | None = None


class _Result(Struct, frozen=True, gc=False):
    info: _Info
    template_id: str | None = field(default=None, name="template-id")
    matcher_name: str | None = field(default=None, name="matcher-name")
    matcher_status: bool | None = field(default=None, name="matcher-status")
    matched_at: str | None = field(default=None, name="matched-at")
    matched_line: tuple[int, ...] | None = field(default=None, name="matched-line")
    extracted: _Texts = field(default=None, name="extracted-results")
    old_template_id: str | None = field(default=None, name="templateID")
    old_matcher_name: str | None = field(default=None, name="matcher_name")
    old_matched_at: str | None = field(default=None, name="matched")
    old_extracted: _Texts = field(default=None, name="extracted_results")
    type: str | None = None
    host: str | None = None
    url: str | None = None
    ip: str | None = None
    timestamp: str | None = None
    error: str | None = None
    is_fuzzing_result: bool | None = None
    fuzzing_method: str | None = None
    fuzzing_parameter: str | None = None

    @property
    def template(self) -> str:
        return self.template_id or self.old_template_id or self.info.name or "unnamed"

    @property
    def where(self) -> str:
        return self.matched_at or self.old_matched_at or self.url or self.host or ""


class _Template(Struct, frozen=True):
    """What every result of one matcher has in common."""

    problem: HostIssue
    title: str
    severity: Severity | None
    description: str
    solution: str
    cves: tuple[str, ...]
    cwes: tuple[str, ...]
    cvss: float | None
    epss: float | None
    extracts_versions: bool  # and so nothing that could be a credential


def recognises(document: Document) -> bool:
    keys = document.first_record
    return "info" in keys and ("template-id" in keys or "templateID" in keys)


def read(document: Document) -> Reading:
    results = document.parse_records(_Result)
    on_hosts: list[Observation] = []
    in_files: list[Observation] = []
    unmatched: list[str] = []
    failed: list[str] = []
    by_subject = defaultdict(list)
    for result in results:
        subject = _subject(result)
        by_subject[subject].append(result)
        if result.matcher_status is False:
            (failed if result.error else unmatched).append(result.template)
        else:
            (in_files if result.type == "file" else on_hosts).append(_observe(result, subject))
    notes = note("result", "set aside, where the template did not match", unmatched)
    notes += note("result", "set aside, where the template could not run", failed)
    scans = [_scan(subject, its_results) for subject, its_results in by_subject.items()]
    return Reading(len(results), [*merged(on_hosts), *in_files], notes, scans)


def _subject(result: _Result) -> str:
    """A report does not list the templates or targets of its run, so it vouches for a pair only."""
    if result.type == "file":
        return result.template
    target = parse_address(result.url or result.host or result.where)
    return f"{_spelled(target).rstrip('/')} ({result.template})"


def _scan(subject: str, results: list[_Result]) -> Scan:
    at = max(filter(None, (parse_timestamp(result.timestamp) for result in results)), default=None)
    has_failed = any(result.error for result in results)
    is_partial = has_failed or any(result.type == "file" for result in results)
    return Scan(
        tool=NAME,
        subject=subject,
        at=at,
        is_whole=not is_partial,
        is_partial=is_partial,
        has_failed=has_failed,
    )


def _observe(result: _Result, subject: str) -> Observation:
    matcher = result.matcher_name or result.old_matcher_name
    rule = f"{result.template}:{matcher}" if matcher else result.template
    address, parameter = parse_address(result.where), result.fuzzing_parameter or ""
    is_dast = bool(result.is_fuzzing_result)
    template = _template(result.info, rule, bool(address.origin), is_dast, bool(parameter))
    if result.type == "file":
        return _in_file(result, rule, template, subject)
    method, where = result.fuzzing_method or "", _spelled(address)
    asset = asset_of(template.problem, address, result.ip or "", method)
    evidence = f"Matched at {where}" + (parameter and f"\nParameter: {parameter}")
    extracted = result.extracted or result.old_extracted
    if extracted and (template.extracts_versions or result.type == "ssl"):
        evidence += f"\nFound: {_joined(extracted)}"
    return Observation(
        kind=template.problem.kind,
        tool=NAME,
        rule=rule,
        title=template.title,
        severity=template.severity,
        subject=subject,
        description=template.description,
        solution=template.solution,
        advisories=template.cves,
        cwes=template.cwes,
        cvss=template.cvss,
        epss=template.epss,
        weakness=template.problem.weakness,
        assets=(asset,),
        # The path of a CVE's probe is often random, and the flaw is the service's.
        detail=f"{address.host} {address.port}"
        if template.cves and not is_dast
        else f"{method} {where} {parameter}".strip(),
        evidence=evidence,
        signals=signals_of(template.problem, asset),
    )


def _in_file(result: _Result, rule: str, template: _Template, subject: str) -> Observation:
    """A `file` template searches source code, mostly for keys."""
    line = max(0, min(result.matched_line or (0,)))
    is_secret = not _tags(result.info).isdisjoint(("token", "key", "keys", "secret"))
    return Observation(
        kind=Kind.SECRET if is_secret else Kind.CODE,
        tool=NAME,
        rule=rule,
        title=template.title,
        severity=template.severity,
        subject=subject,
        place=Place(path=result.where, line=line, end_line=line),
        description=template.description,
        solution=template.solution,
        cwes=template.cwes,
    )


@lru_cache(4096)
def _template(
    info: _Info, rule: str, is_at_url: bool, is_dast: bool, has_parameter: bool
) -> _Template:
    rating, tags = info.classification or _Classification(), _tags(info)
    name = rule.partition(":")[0]
    own = cves_in(name) if cves_in(name) == (name.upper(),) else ()
    cves = cves_in(_joined((*own, _joined(rating.cve_id))))
    cwes = cwes_in(rating.cwe_id)
    cvss = cvss_of(rating.cvss_score) or cvss_of(rating.cvss_metrics)
    severity = severity_named(info.severity) or severity_of_cvss(cvss)
    problem = issue_of(
        HostCheck(
            source=NAME,
            rule=rule,
            tags=tuple(tags),
            cwes=cwes,
            has_cves=bool(cves),
            is_at_url=is_at_url,
            is_info=severity is Severity.INFO,
            is_dast=is_dast,
            is_injectable=is_dast and has_parameter,
        )
    )
    header = problem.missing_header
    return _Template(
        problem,
        title=f"Missing {header} header" if header else info.name or name,
        severity=severity,
        description=paragraphs(info.description, info.impact),
        solution=paragraphs(info.remediation) or header_advice(header),
        cves=cves,
        cwes=cwes,
        cvss=cvss,
        epss=epss_of(rating.epss_score),
        extracts_versions="tech" in tags and tags.isdisjoint(("exposure", "token")),
    )


def _spelled(address: Address) -> str:
    if address.origin:
        return address.url
    return f"{address.host}:{address.port}" if address.port else address.host


def _tags(info: _Info) -> set[str]:
    return {tag.strip().lower() for tag in _joined(info.tags).split(",")}


def _joined(texts: _Texts) -> str:
    return ", ".join(texts) if isinstance(texts, tuple) else texts or ""
