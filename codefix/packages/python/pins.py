"""Raise a pin in a requirements file to the lowest version that clears all its advisories."""

import codecs
import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.utils import canonicalize_name
from packaging.version import Version

from codefix.recipes.interface import Declined, Proposal, UnsureError, read
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.records.repositories import Tree
from cypherfix_core.versions import clears, lowest_clearing, parse_versions

_MANIFEST = re.compile(r"requirements[^/]*\.txt$|(^|/)requirements/[^/]+\.txt$", re.IGNORECASE)
_LOGICAL_LINE = re.compile(r"(?:\\\r?\n|[^\r\n#])+|#[^\r\n]*")
_NAME = re.compile(r"\ufeff?\s*([A-Za-z0-9][\w.-]*)")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class _Advisory(Struct, frozen=True):
    finding_id: str
    fixes: tuple[Version, ...]  # one for each release line

    def is_cleared_by(self, version: Version) -> bool:
        return clears(version, self.fixes)


class _Pin(Struct, frozen=True):
    requirement: Requirement
    floor: Specifier
    start: int  # of the version, in the file's text
    end: int

    @property
    def version(self) -> Version:
        return Version(self.floor.version)


class _RaisePin:
    origin = Origin.UPGRADE

    def covers(self, finding: Finding) -> bool:
        return (
            finding.kind is Kind.DEPENDENCY
            and finding.package is not None
            and finding.package.ecosystem.lower() in ("pypi", "")
            and finding.location is not None
            and _MANIFEST.search(finding.location.path) is not None
        )

    def propose(self, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
        before = read(tree, path)
        # pip reads the UTF-16 that PowerShell writes for `pip freeze > requirements.txt`.
        encoding = _UTF_16.get(before[:2], "utf-8")
        try:
            text = before.decode(encoding, "surrogateescape")
        except UnicodeError:
            raise UnsureError(f"{path} is not valid {encoding}") from None
        name = package_name(findings[0])
        pins = list(_pins(text, name))
        if not pins:
            raise UnsureError(f"{path} does not list {name}; upgrade the package that brings it in")

        advisories = [_Advisory(finding.id, _fixes(finding, findings)) for finding in findings]
        fixable = [advisory for advisory in advisories if advisory.fixes]
        fixed, declined = [], []
        for advisory in advisories:
            if not advisory.fixes:
                reason = f"the advisory names no fixed version of {name} to upgrade to"
                declined.append(Declined(advisory.finding_id, reason))
            elif all(advisory.is_cleared_by(pin.version) for pin in pins):
                reason = f"{path} already has {name} {pins[0].version}, which has the fix"
                declined.append(Declined(advisory.finding_id, reason, already_fixed=True))
            else:
                fixed.append(advisory.finding_id)
        if not fixed:
            return Proposal((), self.origin, "", (), tuple(declined))

        moves = [(pin, to) for pin in pins if (to := _target(pin, fixable)) != pin.version]
        for pin, to in reversed(moves):
            text = f"{text[: pin.start]}{to}{text[pin.end :]}"
        edit = Edit(path, before, text.encode(encoding, "surrogateescape"))
        sentences = dict.fromkeys(sentence for move in moves for sentence in _describe(*move))
        if (source := path.removesuffix(".txt") + ".in") in tree.paths:
            sentences[f"Compile {source} again to check the other pins against it."] = None
        return Proposal((edit,), self.origin, " ".join(sentences), tuple(fixed), tuple(declined))


RECIPE = _RaisePin()


def package_name(finding: Finding) -> str:
    return canonicalize_name(finding.package.name) if finding.package else ""


def _fixes(finding: Finding, findings: Sequence[Finding]) -> tuple[Version, ...]:
    """The fixes above the version seen, from another scanner's report if this one gives none."""
    names = set(finding.advisories)
    for report in (finding, *(other for other in findings if names & set(other.advisories))):
        if package := report.package:
            seen = max(parse_versions([package.version]), default=None)
            if fixes := parse_versions(package.fixed_versions, above=seen):
                return tuple(fixes)
    return ()


def _pins(text: str, name: str) -> Iterator[_Pin]:
    for line in _LOGICAL_LINE.finditer(text):
        named = _NAME.match(line[0])
        if not named or canonicalize_name(named[1]) != name:
            continue
        if "--hash" in line[0]:
            raise UnsureError(f"{name} is pinned with hashes; generate the file again to upgrade")
        written = re.sub(r"\\\r?\n|\ufeff", "", line[0]).partition(" --")[0]
        try:
            requirement = Requirement(written.strip())
        except InvalidRequirement:
            raise UnsureError(f"the line for {name} is not a valid requirement") from None
        floor = _floor(requirement)
        spelled = rf"{floor.operator}[\s\\]*({re.escape(floor.version)})"
        found = re.compile(spelled).search(text, line.start(), line.end())
        if found is None:
            raise UnsureError(f"the version of {name} is split across lines")
        yield _Pin(requirement, floor, *found.span(1))


def _floor(requirement: Requirement) -> Specifier:
    floors = [one for one in requirement.specifier if one.operator in ("==", "===", "~=", ">=")]
    if len(floors) != 1 or not parse_versions([floors[0].version]):
        raise UnsureError(f"{requirement.name} is not pinned to one version or minimum; pin it")
    return floors[0]


def _target(pin: _Pin, advisories: Sequence[_Advisory]) -> Version:
    if all(advisory.is_cleared_by(pin.version) for advisory in advisories):
        return pin.version
    target = lowest_clearing([advisory.fixes for advisory in advisories], above=pin.version)
    name = pin.requirement.name
    for limit in pin.requirement.specifier:
        if limit != pin.floor and not limit.contains(target, prereleases=True):
            raise UnsureError(f"{name} needs {target}, which its limit {limit} rules out")
    if pin.floor.operator == "~=" and len(target.release) != len(pin.version.release):
        raise UnsureError(f"{name} needs {target}, and ~={target} would allow another range")
    return target


def _describe(pin: _Pin, to: Version) -> Iterator[str]:
    name, marker = pin.requirement.name, pin.requirement.marker
    where = f" where {marker}" if marker else ""
    yield (
        f"Raised {name} from {pin.floor.version} to {to}{where}, "
        "the lowest version that clears every reported advisory with a fix."
    )
    if to.major != pin.version.major:
        yield "This is a major upgrade: read its release notes for breaking changes."
    if to.is_prerelease:
        yield f"{to} is a pre-release: the advisories name no final release that clears them all."
