"""What an upgrade has to reach: a version of one package that clears all of its advisories."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from cypherfix_core.errors import PackageError
from cypherfix_core.records.findings import Finding, Package
from cypherfix_core.versions import (
    Version,
    clears,
    is_major,
    later_fixes,
    lowest_clearing,
    parse_version,
    parse_versions,
)


class PackageAdvisory:
    """One finding, with what the other reports of the same advisory add to it."""

    def __init__(self, reports: Sequence[Package], scanned: Collection[str]) -> None:
        """`scanned` are the versions of the package's copies on the base commit."""
        self._ecosystem = reports[0].ecosystem
        self._reported = parse_version(reports[0].version, self._ecosystem)
        self._seen = parse_versions((report.version for report in reports), self._ecosystem)
        self._scanned = parse_versions(scanned, self._ecosystem)
        self.fixes = _fixes(list(filter(later_fixes, reports)))

    def affects(self, text: str) -> bool | None:
        """Whether the advisory affects this version. None when that cannot be told."""
        if (version := parse_version(text, self._ecosystem)) in self._seen:
            return True
        if version is None or not self.fixes:
            return None
        return not clears(version, self.fixes) and not self._predates_it(version)

    def is_about_another_copy(self, text: str, versions: Collection[str]) -> bool:
        """Whether its own copy is gone from `versions`, and this one was there beside it.

        Python installs one copy of a package, so a second one is another runtime's.
        """
        own, version = self._reported, parse_version(text, self._ecosystem)
        is_gone = own in self._scanned and own not in parse_versions(versions, self._ecosystem)
        return self._ecosystem == "PyPI" and is_gone and version in self._scanned

    def _predates_it(self, version: Version) -> bool:
        """Whether the scanner passed over this copy, of a major line older than any it names."""
        was_scanned = version in self._scanned and any(one in self._scanned for one in self._seen)
        return was_scanned and all(version.line[0] < one.line[0] for one in self._seen + self.fixes)


class UpgradeGoal:
    def __init__(
        self, findings: Sequence[Finding], ecosystem: str, scanned: Collection[str]
    ) -> None:
        """The findings are about one package."""
        packages = {f: replace(f.package, ecosystem=ecosystem) for f in findings if f.package}
        self.name = next(iter(packages.values())).name  # as a report spells it
        self.ecosystem = ecosystem
        self.advisories = {
            finding.id: PackageAdvisory(
                [package, *(p for f, p in packages.items() if _are_one(f, finding))], scanned
            )
            for finding, package in packages.items()
        }
        self._fixable = [advisory for advisory in self.advisories.values() if advisory.fixes]
        self._scanned = scanned
        self.left: dict[str, str] = {}  # the versions that have to stay, each with the reason
        self.majors: set[str] = set()  # the packages that were raised to a new major version

    def record_rise(self, name: str, old: str, new: str) -> bool:
        """Tools call this for each other package that they raise. True if the step is major."""
        first, second = (parse_version(one, self.ecosystem) for one in (old, new))
        if first and second and not is_major(first, second, self.ecosystem):
            return False
        self.majors.add(name.lower())
        return True

    def leave(self, version: str, reason: str) -> None:
        """Gives up on a copy whose runtime has no fix. Raises `PackageError` for the last one."""
        self.left[version] = reason
        if self._scanned and not any(map(self.is_vulnerable, self._scanned)):
            raise PackageError(reason, is_final=True)

    def kept_open(self, after: Collection[str]) -> dict[str, str]:
        """The findings whose copy was left, each with the reason."""
        return {
            key: reason
            for version, reason in self.left.items()
            for key, one in self.advisories.items()
            if one.fixes and one.affects(version) and not one.is_about_another_copy(version, after)
        }

    def is_vulnerable(self, version: str) -> bool:
        """Whether the version is affected by an advisory that an upgrade can clear."""
        return version not in self.left and any(one.affects(version) for one in self._fixable)

    def target(self, version: str) -> str:
        """The lowest version that clears them all, for a vulnerable copy at this one."""
        fixes = [one.fixes for one in self._fixable if one.affects(version) is not False]
        current = parse_version(version, self.ecosystem)
        target = lowest_clearing(fixes, current)
        # An advisory that spares this version may begin to bite on the way up.
        if self.is_vulnerable(target.text):
            target = lowest_clearing([one.fixes for one in self._fixable], current)
        return target.text


def _fixes(reports: Sequence[Package]) -> list[Version]:
    """Takes the first report's fixes, and those that other copies name for other lines."""
    if not reports:
        return []
    fixes = later_fixes(reports[0])
    lines = {fix.line[0] for fix in fixes}
    seen = [parse_version(report.version, report.ecosystem) for report in reports]
    others = (
        one for one, at in zip(reports, seen, strict=True) if at and seen[0] not in (None, at)
    )
    return fixes + [fix for one in others for fix in later_fixes(one) if fix.line[0] not in lines]


def _are_one(first: Finding, second: Finding) -> bool:
    return not {first.rule, *first.advisories}.isdisjoint([second.rule, *second.advisories])
