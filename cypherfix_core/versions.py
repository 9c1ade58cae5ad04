"""Orders a package's versions by its ecosystem's rules, and tells which an advisory leaves open."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import packaging.version

from cypherfix_core.records.findings import Package

_SEMANTIC = ("npm", "Go", "crates.io")
_RELEASE = re.compile(r"v?(\d{1,18})(?:\.(\d{1,18})(?:\.\d+)*)?(?![\d.]*\.[xX*])([-.]\w[\w.-]*)?")
_MAVEN_PRE_RELEASE = re.compile(r"[-.](alpha|beta|milestone|rc|cr|snapshot|[abm]\d)", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Version:
    key: Any  # comparable within one ecosystem
    text: str = field(compare=False)
    line: tuple[int, int] = field(compare=False)  # major and minor
    is_prerelease: bool = field(compare=False)

    def __str__(self) -> str:
        return self.text


@lru_cache(4096)
def parse_version(text: str, ecosystem: str) -> Version | None:
    """None for what is no version, such as a commit or a wildcard."""
    try:
        if ecosystem != "Maven" and ecosystem not in _SEMANTIC:
            key = packaging.version.Version(text)
            return Version(key, text, (key.major, key.minor), key.is_prerelease)
        if not (parts := _RELEASE.fullmatch(text.partition("+")[0])):
            return None
        from univers.versions import MavenVersion, SemverVersion  # slow to import

        line, qualifier = (int(parts[1]), int(parts[2] or 0)), parts[3] or ""
        if ecosystem == "Maven":
            is_early = bool(_MAVEN_PRE_RELEASE.match(qualifier))
            return Version(MavenVersion(text), text, line, is_early)
        return Version(SemverVersion(parts[0]), text, line, bool(qualifier))
    except ValueError:
        return None


def parse_versions(texts: Iterable[str], ecosystem: str) -> list[Version]:
    return [version for text in texts if (version := parse_version(text, ecosystem))]


def later_fixes(advisory: Package) -> list[Version]:
    """Empty unless one is above the version that was seen: an older line's fix is no way out."""
    fixes = parse_versions(advisory.fixed_versions, advisory.ecosystem)
    seen = parse_version(advisory.version, advisory.ecosystem)
    return fixes if fixes and (seen is None or max(fixes) > seen) else []


def clears(version: Version, fixes: Collection[Version]) -> bool:
    """An advisory names one fix for each release line, and only the newest holds on later lines.

    With fixes in 2.2.28, 3.1.14 and 4.0.4, both 2.2.29 and 3.2 are clear, but 3.0 is not.
    """
    on_its_minor = [fix for fix in fixes if fix.line == version.line]
    on_its_major = [fix for fix in fixes if fix.line[0] == version.line[0]]
    return version >= max(on_its_minor or on_its_major or fixes)


def lowest_clearing(advisories: Collection[Collection[Version]], above: Version | None) -> Version:
    """The lowest of the fixes that clears every advisory; a pre-release only if no other does."""
    candidates = (fix for fixes in advisories for fix in fixes if above is None or fix > above)
    clear = [one for one in candidates if all(clears(one, fixes) for fixes in advisories)]
    return min(clear, key=lambda version: (version.is_prerelease, version, version.text))


def is_major(old: Version, new: Version, ecosystem: str) -> bool:
    """npm and Cargo take each 0.x for a major line of its own."""
    if ecosystem in ("npm", "crates.io") and old.line[0] == new.line[0] == 0:
        return old.line != new.line
    return old.line[0] != new.line[0]
