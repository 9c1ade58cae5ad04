"""What an upgrade has to reach: a version of one package that clears all of its advisories."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from cypherfix_core.records.findings import Finding, Package
from cypherfix_core.versions import (
    Version,
    clears,
    later_fixes,
    lowest_clearing,
    parse_version,
    parse_versions,
)


class Advisory:
    """One finding, with what the other reports of the same advisory add to it."""

    def __init__(self, reports: Sequence[Package], scanned: Collection[str]) -> None:
        """`scanned` are the versions of the package's copies on the base commit."""
        self._ecosystem = reports[0].ecosystem
        self._seen = parse_versions((report.version for report in reports), self._ecosystem)
        self._scanned = parse_versions(scanned, self._ecosystem)
        self.fixes = _fixes(list(filter(later_fixes, reports)))

    def affects(self, text: str) -> bool | None:
        """None when that cannot be told."""
        if (version := parse_version(text, self._ecosystem)) in self._seen:
            return True
        if version is None or not self.fixes:
            return None
        return not clears(version, self.fixes) and not self._predates_it(version)

    def _predates_it(self, version: Version) -> bool:
        """Whether the scanner passed over this copy, of a major line older than any it names."""
        was_scanned = version in self._scanned and any(one in self._scanned for one in self._seen)
        return was_scanned and all(version.line[0] < one.line[0] for one in self._seen + self.fixes)


class Goal:
    def __init__(
        self, findings: Sequence[Finding], ecosystem: str, scanned: Collection[str]
    ) -> None:
        """The findings are about one package."""
        packages = {f: replace(f.package, ecosystem=ecosystem) for f in findings if f.package}
        self.name = next(iter(packages.values())).name  # as a report spells it
        self.ecosystem = ecosystem
        self.advisories = {
            finding.id: Advisory(
                [package, *(p for f, p in packages.items() if _are_one(f, finding))], scanned
            )
            for finding, package in packages.items()
        }
        self._fixable = [advisory for advisory in self.advisories.values() if advisory.fixes]

    def is_vulnerable(self, version: str) -> bool:
        """To an advisory that an upgrade can clear."""
        return any(advisory.affects(version) for advisory in self._fixable)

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
    """The first's. Some scanners name only one line's fix, so other copies tell of other lines."""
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
