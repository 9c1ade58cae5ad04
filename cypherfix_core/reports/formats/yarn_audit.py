"""The JSON Lines of `yarn npm audit`, from Yarn 4. Earlier Yarns follow npm 6."""

from msgspec import Struct, field

from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.formats.packages import ADVISORY, title_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import package_of
from cypherfix_core.reports.vocabulary.npm_ranges import first_clear
from cypherfix_core.reports.vocabulary.ratings import severity_named

NAME = "yarn_audit"
LABEL = "Yarn audit"
MARKS: tuple[str, ...] = ('"Tree Versions"',)

_TOOL = "yarn-audit"


class _Advisory(Struct, frozen=True):
    id: int | str = field(name="ID")
    issue: str | None = field(default=None, name="Issue")
    url: str | None = field(default=None, name="URL")
    severity: str | None = field(default=None, name="Severity")
    affected: str = field(default="", name="Vulnerable Versions")
    installed: tuple[str, ...] = field(default=(), name="Tree Versions")


class _Line(Struct, frozen=True):
    package: str = field(name="value")
    advisory: _Advisory = field(name="children")


def recognises(document: Document) -> bool:
    # Other commands of Yarn write such trees too.
    return document.first_record == {"value", "children"} and MARKS[0] in document.text


def read(document: Document) -> Reading:
    lines = document.parse_records(_Line)
    observations, deprecated = [], []
    for line in lines:
        if str(line.advisory.id).endswith("(deprecation)"):
            deprecated.append(line.package)
        else:
            observations += [_observe(line, version) for version in line.advisory.installed or [""]]
    notes = note("result", "set aside (deprecated)", deprecated)
    return Reading(len(lines), observations, notes, [Scan(tool=_TOOL)])


def _observe(line: _Line, version: str) -> Observation:
    advisory = line.advisory
    rule = named[0] if (named := ADVISORY.search(advisory.url or "")) else f"NPM-{advisory.id}"
    fixes = first_clear(advisory.affected, has_later_release=False)
    package = package_of("npm", line.package, version, fixes)
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=_TOOL,
        rule=rule,
        title=title_of(rule, package, advisory.issue),
        severity=severity_named(advisory.severity),
        package=package,
        description=f"{advisory.issue or rule}. Vulnerable versions: {advisory.affected}",
        advisories=(rule,),
    )
