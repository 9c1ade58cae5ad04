"""GitLab's security reports: SAST, secret detection, dependency scanning and container scanning."""

import re

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Asset, Confidence, Kind
from cypherfix_core.reports.formats.code_results import place_at, reading_of
from cypherfix_core.reports.formats.packages import ADVISORY, title_of
from cypherfix_core.reports.interface import Gap, Observation, Place, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary import leaks
from cypherfix_core.reports.vocabulary.ecosystems import (
    ecosystem_named,
    ecosystem_of_file,
    image_name,
    package_of,
)
from cypherfix_core.reports.vocabulary.ratings import (
    confidence_named,
    cvss_of,
    cwes_in,
    severity_named,
)
from cypherfix_core.reports.vocabulary.timestamps import parse_timestamp
from cypherfix_core.weaknesses import classify

NAME = "gitlab"
LABEL = "GitLab"
MARKS: tuple[str, ...] = ('"remediations"', '"dependency_files"', '"raw_source_code_extract"')

_OTHER_SCAN = re.compile(r'"(?:type|category)":\s*+"(?:dast|\w+_fuzzing)"|"hostname":\s*+"http')
_SECRET_RULES = ("gitleaks_rule_id", "trufflehog_rule_id")
_LANGUAGES = {"Node.js": "npm", "Python": "PyPI", "Java": "Maven", "Ruby": "RubyGems"}
# GitLab's rules are ports of other scanners', which their identifiers name.
_PORTED_FROM = {
    "bandit_test_id": "bandit",
    "gosec_rule_id": "gosec",
    "eslint_rule_id": "eslint",
    "semgrep_id": "semgrep",
}
# "Upgrade to versions 1.2.3, 2.0.1 or above." and "Upgrade zlib from 1.2 to 1.3"
_UPGRADE = re.compile(r"Upgrade .{0,300}?\bto (?:versions? )?(v?\d[^\s,]*+(?:, v?\d[^\s,]*+)*+)")


class _Named(Struct, frozen=True):
    id: str = ""
    name: str = ""


class _Identifier(Struct, frozen=True):
    type: str = ""
    name: str = ""
    value: str | int = ""


class _Dependency(Struct, frozen=True):
    package: _Named = _Named()
    version: str = ""


class _Commit(Struct, frozen=True):
    sha: str = ""
    date: str = ""


class _Location(Struct, frozen=True):
    file: str = ""
    start_line: int | None = None
    end_line: int | None = None
    commit: _Commit = _Commit()
    dependency: _Dependency = _Dependency()
    image: str = ""
    operating_system: str = ""


class _Vector(Struct, frozen=True):
    vector: str = ""


class _Vulnerability(Struct, frozen=True):
    identifiers: list[_Identifier]
    location: _Location
    category: str = ""  # up to schema 14, as are `message` and `confidence`
    name: str | None = None
    message: str | None = None
    description: str | None = None
    severity: str | None = None
    confidence: str | None = None
    solution: str | None = None
    raw_source_code_extract: str | None = None
    cvss_vectors: list[_Vector] | None = None
    flags: list[_Identifier] | None = None

    @property
    def rule(self) -> str:
        """The first identifier is the primary one. Some scanners put a sentence in its value."""
        first = self.identifiers[0] if self.identifiers else _Identifier()
        return min(filter(None, (str(first.value), first.name)), key=len, default="unnamed")

    @property
    def cwes(self) -> tuple[str, ...]:
        its = (one for one in self.identifiers if one.type.lower() == "cwe")
        return cwes_in(text for one in its for text in (one.name, one.value))


class _Message(Struct, frozen=True):
    level: str = ""
    value: str = ""


class _Scan(Struct, frozen=True):
    type: str = ""
    scanner: _Named = _Named()
    status: str = ""
    start_time: str | None = None
    messages: list[_Message] | None = None
    partial_scan: dict[str, object] | None = None


class _DependencyFile(Struct, frozen=True):
    path: str = ""
    package_manager: str = ""


class _Report(Struct, frozen=True):
    vulnerabilities: list[_Vulnerability]
    scan: _Scan = _Scan()
    dependency_files: list[_DependencyFile] | None = None


def recognises(document: Document) -> bool:
    keys = document.keys
    if not keys >= {"version", "vulnerabilities"} or "bomFormat" in keys:
        return False
    is_gitlabs = bool(keys & {"scan", "remediations"}) or '"identifiers"' in document.text
    return is_gitlabs and not _OTHER_SCAN.search(document.text)


def read(document: Document) -> Reading:
    report = document.parse(_Report)
    scan, found = report.scan, report.vulnerabilities
    has_failed = scan.status == "failure"
    if has_failed and not found:
        raise InputError("the scan failed; run the job again")
    # Each analyzer writes a report of its own, which says nothing of what another found.
    subject = f"{scan.scanner.id} {scan.type.replace('_', ' ')}".strip()
    managers = {one.path: one.package_manager for one in report.dependency_files or ()}
    secrets = [one for one in found if _is_secret(one, scan)]
    leaked, notes = _observe_secrets(secrets)
    images = [one.location.image for one in found if one.location.image]
    images = [image_name(image) for image in images if not _ecosystem_in(image)]
    others = [
        _observe(one, subject, managers, images[0] if images else image_name(""))
        for one in found
        if not _is_secret(one, scan)
    ]
    problems = [one.value for one in scan.messages or () if one.level in ("warn", "fatal")]
    subjects = dict.fromkeys(one.subject for one in others)
    # A clean scan of an image does not name it.
    if not found and scan.type in ("sast", "dependency_scanning"):
        subjects = {subject: None}
    at, is_partial = parse_timestamp(scan.start_time), bool(scan.partial_scan or problems)
    scans = [Scan(tool=NAME, subject=one, at=at, is_partial=is_partial) for one in subjects]
    # Secret detection reads only the commits that were pushed, unless it is told otherwise.
    scans += leaks.scans_of(NAME, leaked, is_partial=True)
    notes += note("warning", "from the analyzer", problems)
    gaps = [Gap("the scan failed, so its results may be incomplete")] * has_failed
    return replace(reading_of([*leaked, *others], scans, notes), results=len(found), gaps=gaps)


def _is_secret(one: _Vulnerability, scan: _Scan) -> bool:
    has_rule = any(identifier.type in _SECRET_RULES for identifier in one.identifiers)
    return has_rule or "secret_detection" in (scan.type, one.category)


def _observe_secrets(found: list[_Vulnerability]) -> tuple[list[Observation], list[str]]:
    severities = {one.rule: severity_named(one.severity) for one in found}
    observations, notes = leaks.observe(NAME, map(_leak, found))
    return [replace(one, severity=severities[one.rule]) for one in observations], notes


def _leak(one: _Vulnerability) -> leaks.Leak:
    at = one.location
    return leaks.Leak(
        rule=one.rule,
        value=leaks.value_of(one.raw_source_code_extract),
        path=at.file,
        line=at.start_line or 0,
        end_line=at.end_line or 0,
        commit=at.commit.sha if at.commit.sha.strip("0") else "",
        date=at.commit.date,
    )


def _observe(
    one: _Vulnerability, subject: str, managers: dict[str, str], image: str
) -> Observation:
    at = one.location
    is_doubted = any(flag.type == "flagged-as-likely-false-positive" for flag in one.flags or ())
    seen = Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=one.rule,
        title=one.name or one.message or one.rule,
        severity=severity_named(one.severity),
        confidence=Confidence.LOW if is_doubted else confidence_named(one.confidence),
        subject=subject,
        description=one.description or "",
        solution=one.solution or "",
        cwes=one.cwes,
    )
    if at.dependency.package.name:
        return _in_package(seen, one, managers.get(at.file, ""), image)
    place = place_at(at.file, at.start_line, at.end_line) if at.file else None
    return replace(seen, place=place, weakness=_weakness(one))


def _weakness(one: _Vulnerability) -> str:
    """Empty where only the CWEs tell. Bandit's rules come first, as its CWEs mislead."""
    for kind, tool in _PORTED_FROM.items():
        for rule in (str(each.value) for each in one.identifiers if each.type == kind):
            weakness = classify(tool, rule)
            if tool == "bandit" or weakness != f"{tool}:{rule}":
                return weakness
    return ""


def _in_package(seen: Observation, one: _Vulnerability, manager: str, scanned: str) -> Observation:
    at = one.location
    system = re.split("[ :]", at.operating_system)[0]
    language = _ecosystem_in(at.image)
    ecosystem = language or ecosystem_of_file(at.file) or ecosystem_named(manager or system)
    name = at.dependency.package.name
    upgrade = _UPGRADE.match(seen.solution)
    package = package_of(
        ecosystem,
        name.replace("/", ":") if ecosystem == "Maven" else name,
        at.dependency.version,
        [upgrade[1].removesuffix(".")] if upgrade else [],
    )
    named = (name for each in one.identifiers for name in ADVISORY.findall(str(each.value)))
    advisories = tuple(dict.fromkeys(named)) or (one.rule,)
    image = scanned if language else at.image and image_name(at.image)
    return replace(
        seen,
        kind=Kind.IMAGE if image and not language else Kind.DEPENDENCY,
        rule=advisories[0],
        title=title_of(advisories[0], package, None if image else one.name),
        place=Place(path=at.file) if at.file and not image else None,
        subject=image or seen.subject,
        package=package,
        advisories=advisories,
        cvss=next(filter(None, (cvss_of(each.vector) for each in one.cvss_vectors or ())), None),
        assets=(Asset("image", image),) if image else (),
    )


def _ecosystem_in(image: str) -> str:
    """For a language's package, Trivy writes the language or the manifest in the image's place."""
    return _LANGUAGES.get(image) or ecosystem_of_file(image)
