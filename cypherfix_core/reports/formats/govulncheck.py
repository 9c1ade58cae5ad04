"""govulncheck's stream of JSON messages."""

from msgspec import Struct, field

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Kind, Package, Severity
from cypherfix_core.reports.formats.packages import names_of, title_of
from cypherfix_core.reports.interface import Observation, Reading, Scan
from cypherfix_core.reports.parsing.document import Document
from cypherfix_core.reports.vocabulary.ecosystems import GO_STANDARD_LIBRARY, package_of

NAME = "govulncheck"
LABEL = "govulncheck"
MARKS: tuple[str, ...] = ('"db_last_modified"', '"scan_level"')

# Go's advisories rate nothing. These are the levels that govulncheck gives in its own SARIF.
_BY_DEPTH = (
    (Severity.LOW, "The module is required, but its vulnerable packages are not imported."),
    (Severity.MEDIUM, "A vulnerable package is imported, but govulncheck found no call of it."),
    (Severity.HIGH, "The vulnerable code is called."),
)


class _Record(Struct, frozen=True, gc=False):
    pass


class _Config(_Record, frozen=True):
    scan_level: str = "symbol"


class _Progress(_Record, frozen=True):
    message: str = ""


class _Module(_Record, frozen=True):
    path: str
    version: str = ""


class _Sbom(_Record, frozen=True):
    go_version: str = ""
    modules: list[_Module] | None = None


class _Advisory(_Record, frozen=True):
    id: str
    aliases: tuple[str, ...] | None = None
    summary: str | None = None
    details: str | None = None


class _Frame(_Record, frozen=True):
    module: str
    version: str = ""
    package: str = ""
    function: str = ""

    @property
    def depth(self) -> int:
        return 2 if self.function else 1 if self.package else 0


class _Finding(_Record, frozen=True):
    """One for the module, one for each imported package and one for each called function."""

    osv: str
    trace: list[_Frame]  # from the vulnerable code to the program's own
    fixed_version: str = ""


class _Message(_Record, frozen=True):
    config: _Config | None = None
    progress: _Progress | None = None
    sbom: _Sbom | None = field(default=None, name="SBOM")
    osv: _Advisory | None = None  # also those that do not affect the versions in use
    finding: _Finding | None = None


def recognises(document: Document) -> bool:
    return document.first_record == {"config"} and '"protocol_version"' in document.text


def read(document: Document) -> Reading:
    messages = document.parse_records(_Message)
    last = messages[-1]
    if last.config or last.sbom or (last.progress and last.progress.message.startswith("Fetching")):
        raise InputError("the scan stopped before it checked the code; run it again")
    advisories = {one.osv.id: one.osv for one in messages if one.osv}
    findings = [one.finding for one in messages if one.finding]
    if not all(one.trace for one in findings):
        raise InputError("a finding names no module; write the report again")
    findings.sort(key=lambda one: one.trace[0].depth)
    deepest = {(one.osv, one.trace[0].module, one.trace[0].version): one for one in findings}
    follows_calls = all(one.config.scan_level == "symbol" for one in messages if one.config)
    observations = [
        _observe(one, advisories.get(one.osv) or _Advisory(one.osv), follows_calls)
        for one in deepest.values()
    ]
    packages = [package for one in messages if one.sbom for package in _packages(one.sbom)]
    scans = [Scan(tool=NAME, packages=packages or None)]
    return Reading(len({one.osv for one in findings}), observations, scans=scans)


def _packages(sbom: _Sbom) -> list[Package]:
    modules = [*(sbom.modules or ()), _Module(GO_STANDARD_LIBRARY, sbom.go_version)]
    return [package_of("Go", one.path, one.version) for one in modules if one.version]


def _observe(finding: _Finding, advisory: _Advisory, follows_calls: bool) -> Observation:
    frame = finding.trace[0]
    package = package_of("Go", frame.module, frame.version, [finding.fixed_version])
    severity, use = _BY_DEPTH[frame.depth] if follows_calls else (None, "")
    return Observation(
        kind=Kind.DEPENDENCY,
        tool=NAME,
        rule=advisory.id,
        title=title_of(advisory.id, package, advisory.summary),
        severity=severity,
        package=package,
        description=f"{use}\n\n{advisory.details or ''}".strip(),
        advisories=names_of(advisory.id, advisory.aliases or ()),
    )
