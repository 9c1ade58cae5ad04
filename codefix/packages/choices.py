"""Which releases an upgrade may choose from, and what else moved when it did."""

from collections.abc import Iterable, Iterator

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError
from cypherfix_core.prose import listed
from cypherfix_core.versions import parse_version, parse_versions

_MOST_NAMED = 100  # a pull request's text has a limit


def releases_from(lowest: str, releases: Iterable[str], ecosystem: str) -> list[str]:
    """Lists releases from `lowest` up. A pre-release is left out unless it is `lowest`."""
    if (floor := parse_version(lowest, ecosystem)) is None:
        return []
    versions = sorted(parse_versions(releases, ecosystem))
    return [one.text for one in versions if one == floor or (one > floor and not one.is_prerelease)]


def clearing(goal: UpgradeGoal, version: str, releases: Iterable[str]) -> list[str]:
    """The releases to which a vulnerable copy can be raised, lowest first. Never empty."""
    target = goal.target(version)
    later = releases_from(target, releases, goal.ecosystem)
    if found := [release for release in later if not goal.is_vulnerable(release)]:
        return found
    raise PackageError(
        f"the registry has no release of {goal.name} from {target} on", is_final=True
    )


def side_effects(
    before: Iterable[tuple[str, str]], after: Iterable[tuple[str, str]], *told: str
) -> Iterator[str]:
    """Writes a note on the other packages that moved, except those already `told` of."""
    new = sorted(set(after) - set(before))
    if moved := [f"{name} {version}" for name, version in new if name not in told]:
        yield f"With it came {listed(moved, _MOST_NAMED)}."
