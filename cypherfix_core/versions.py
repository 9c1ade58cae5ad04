"""Which versions of a package an advisory's fixes clear."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from packaging.version import InvalidVersion, Version


def parse_versions(texts: Iterable[str], above: Version | None = None) -> dict[Version, str]:
    """Each with its spelling. What is no version, such as a commit or a wildcard, is left out."""
    versions = {}
    for text in texts:
        with suppress(InvalidVersion):
            if above is None or Version(text) > above:
                versions[Version(text)] = text
    return versions


def clears(version: Version, fixes: Collection[Version]) -> bool:
    """An advisory names one fix for each release line, and only the newest holds on later lines.

    With fixes in 2.2.28 and 3.2.13, 2.2.29 is clear and 3.0 is not, though it is higher.
    """
    on_its_line = [fix for fix in fixes if _line(fix) == _line(version)]
    return version >= max(on_its_line or fixes)


def lowest_clearing(
    advisories: Collection[Collection[Version]], above: Version | None = None
) -> Version:
    """The lowest of the fixes that clears every advisory; a pre-release only if no other does."""
    candidates = {fix for fixes in advisories for fix in fixes if above is None or fix > above}
    clear = [one for one in candidates if all(clears(one, fixes) for fixes in advisories)]
    return min(clear, key=lambda version: (version.is_prerelease, version))


def _line(version: Version) -> tuple[int, int, int]:
    return version.epoch, version.major, version.minor
