"""The answers of SonarQube's `api/issues/search` and `api/hotspots/search`, page after page."""

import re

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.host_checks import named_weakness
from cypherfix_core.prose import listed
from cypherfix_core.records.findings import Confidence, Kind, Severity
from cypherfix_core.reports.formats.code_results import Outcome, place_at, reading_of
from cypherfix_core.reports.formats.packages import ADVISORY, title_of
from cypherfix_core.reports.interface import Gap, Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import ecosystem_of_file, package_of
from cypherfix_core.reports.vocabulary.ratings import cwes_in, severity_named
from cypherfix_core.weaknesses import Weakness, classify

NAME = "sonarqube"
LABEL = "SonarQube"
MARKS: tuple[str, ...] = ('"pageIndex"', '"effortTotal"', '"vulnerabilityProbability"')

_SUBJECTS = {"issues": "", "hotspots": "hotspots"}
_SEVERITIES = {
    "BLOCKER": Severity.CRITICAL,
    "CRITICAL": Severity.HIGH,
    "MAJOR": Severity.MEDIUM,
    "MINOR": Severity.LOW,
}
_NOT_OPEN = {
    **dict.fromkeys(("FALSE-POSITIVE", "FALSE_POSITIVE", "WONTFIX", "ACCEPTED"), "suppressed"),
    **dict.fromkeys(("FIXED", "REMOVED", "CLOSED"), "closed"),
    "SAFE": "reviewed as safe",
}
# The message of Dependency-Check's plug-in: "Filename: a-1.2.jar | ... | Reference: CVE-..."
_LIBRARY = re.compile(r"Filename: (\S{1,200}?)[-:](\d\S{0,50}?)(\.jar)? \|")
_REFERENCES = re.compile(r"\| References?: ([^|]*+)")


class _Range(Struct, frozen=True, rename="camel"):
    start_line: int = 0
    end_line: int = 0


class _Impact(Struct, frozen=True, rename="camel"):
    software_quality: str = ""
    severity: str = ""


class _Issue(Struct, frozen=True, rename="camel"):
    """Or a hotspot, which has `rule_key` and the two fields after it."""

    component: str
    key: str = ""
    project: str = ""
    rule: str = ""
    type: str = ""
    severity: str = ""
    impacts: tuple[_Impact, ...] = ()
    message: str = ""
    line: int = 0
    text_range: _Range = _Range()
    status: str = ""
    issue_status: str = ""
    resolution: str = ""
    branch: str = ""
    pull_request: str = ""
    rule_key: str = ""
    security_category: str = ""
    vulnerability_probability: str = ""


class _Component(Struct, frozen=True):
    key: str
    path: str = ""


class _Paging(Struct, frozen=True):
    total: int


class _Page(Struct, frozen=True):
    paging: _Paging
    issues: list[_Issue] | None = None
    hotspots: list[_Issue] | None = None
    components: list[_Component] = []


def recognises(document: Document) -> bool:
    keys = document.first_record
    return "paging" in keys and not keys.isdisjoint(_SUBJECTS)


def read(document: Document) -> Reading:
    pages = document.parse_records(_Page)
    paths = {one.key: one.path for page in pages for one in page.components}
    outcomes, scans, gaps, projects = [], [], [], set()
    for name, subject in _SUBJECTS.items():
        if not (its := [page for page in pages if getattr(page, name) is not None]):
            continue
        issues: list[_Issue] = [*dict.fromkeys(one for page in its for one in getattr(page, name))]
        projects |= {issue.project for issue in issues if issue.project}
        outcomes += [_observe(issue, paths.get(issue.component, ""), subject) for issue in issues]
        if (total := max(page.paging.total for page in its)) > len(issues):
            step = "append the other pages to the same file"
            gaps.append(Gap(f"holds {len(issues)} of {total} {name}; {step}"))
        branch = next(filter(None, map(_branch, issues)), "")
        scans.append(Scan(tool=NAME, subject=subject, branch=branch))
    if len(projects) > 1:  # their files may have the same names
        names = listed(sorted(projects), most=3)
        raise InputError(f"holds several projects ({names}); ask for one with componentKeys=KEY")
    if not scans:
        raise InputError("lists neither issues nor hotspots; write the report again")
    reading = reading_of(outcomes, scans)
    observations = [one for seen in reading.observations for one in _by_advisory(seen)]
    return replace(reading, observations=observations, gaps=gaps)


def _branch(issue: _Issue) -> str:
    return f"refs/pull/{issue.pull_request}/head" if issue.pull_request else issue.branch


def _observe(issue: _Issue, path: str, subject: str) -> Outcome:
    impact = next((one.severity for one in issue.impacts if one.software_quality == "SECURITY"), "")
    if not (subject or impact or issue.type in ("VULNERABILITY", "SECURITY_HOTSPOT")):
        return "not about security"
    for state in (issue.resolution, issue.issue_status, issue.status):
        if state in _NOT_OPEN:
            return _NOT_OPEN[state]
    if not path and issue.component != issue.project:
        path = issue.component.removeprefix(f"{issue.project}:")
    rule, lines = issue.rule or issue.rule_key or "unnamed", issue.text_range
    word = impact or issue.vulnerability_probability or issue.severity
    return Observation(
        kind=Kind.CODE,
        tool=NAME,
        rule=rule,
        title=issue.message or rule,
        severity=_SEVERITIES.get(word.strip().upper()) or severity_named(word),
        # A hotspot is code that someone should look at, where no flaw was shown.
        confidence=Confidence.LOW if subject and issue.resolution != "ACKNOWLEDGED" else None,
        place=place_at(path, lines.start_line or issue.line, lines.end_line) if path else None,
        subject=subject,
        description=issue.message,
        weakness=_weakness(rule, issue.security_category),
    )


def _weakness(rule: str, category: str) -> str:
    engine, _, name = rule.partition(":")
    if engine == "secrets":
        return Weakness.HARDCODED_SECRET.value
    if engine.startswith("external_"):  # imported from another scanner's report
        return classify(engine.removeprefix("external_").removesuffix("_repo"), name)
    known = classify(NAME, rule)
    return known if known != f"{NAME}:{rule}" else named_weakness(category)


def _by_advisory(seen: Observation) -> list[Observation]:
    library, references = _LIBRARY.match(seen.description), _REFERENCES.search(seen.description)
    if not (library and references and (names := ADVISORY.findall(references[1]))):
        return [seen]
    ecosystem = "Maven" if library[3] else ecosystem_of_file(seen.place.path if seen.place else "")
    package = package_of(ecosystem, library[1], library[2])
    cwes = cwes_in(seen.description)
    seen = replace(seen, kind=Kind.DEPENDENCY, package=package, cwes=cwes, weakness="")
    return [replace(seen, rule=n, title=title_of(n, package), advisories=(n,)) for n in names]
