"""What a build resolves to, and what an upgrade has left behind in it. Gradle shares this."""

import re
from collections.abc import Iterator

from msgspec import Struct

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError
from cypherfix_core.versions import parse_version

ECOSYSTEM = "Maven"

_SINGLE_PATCH = re.compile(r"(?<=\d)(\.\d+\.\d+)\.\d+$")
# Groups whose artifacts are released apart, and so share a version only by chance.
_UMBRELLAS = ("org.apache.commons", "org.apache.geronimo", "org.codehaus.plexus", "org.webjars")


class Dependency(Struct, frozen=True):
    """One module's copy of an artifact."""

    route: tuple[str, ...]  # the names from the module down to the artifact
    version: str
    kind: str = "jar"
    classifier: str = ""

    @property
    def name(self) -> str:
        return self.route[-1]

    @property
    def module(self) -> str:
        return self.route[0]

    @property
    def is_jar(self) -> bool:
        """Whether it is the artifact's main jar."""
        return self.kind == "jar" and not self.classifier


class DependencyTree(Struct, frozen=True):
    uses: tuple[Dependency, ...]
    missing: frozenset[tuple[str, str]]  # the names and versions that no registry has
    overruled: tuple[Dependency, ...] = ()  # each in the version that was asked for in vain

    def copies(self) -> dict[tuple[str, str], Dependency]:
        return {(use.module, use.name): use for use in self.uses}

    def pins(self) -> list[tuple[str, str]]:
        return [(use.name, use.version) for use in self.uses]

    def vulnerable(self, goal: UpgradeGoal) -> list[Dependency]:
        return [
            use for use in self.uses if use.name == goal.name and goal.is_vulnerable(use.version)
        ]

    def family(self, use: Dependency) -> list[Dependency]:
        """The module's other artifacts that were released together with this one."""
        others = (one for one in self.uses if one.module == use.module and one.name != use.name)
        return [one for one in others if is_released_with(use, one.name, one.version)]


class Lag(Struct, frozen=True):
    """A copy that is too old for another, which has moved."""

    use: Dependency
    wanted: str
    leader: Dependency

    @property
    def is_slight(self) -> bool:
        return line_of(self.use.version) == line_of(self.wanted)

    def conflict(self) -> PackageError:
        return PackageError(
            f"{self.leader.name} {self.leader.version} needs {self.use.name} {self.wanted}, "
            f"which cannot be raised from {self.use.version} along with it"
        )


def release_of(version: str) -> str:
    """A fourth number marks a patch to one artifact: 2.13.4.2 belongs to the release 2.13.4."""
    return _SINGLE_PATCH.sub(r"\1", version)


def is_released_with(use: Dependency, name: str, version: str) -> bool:
    ours, theirs = (".".join(one.split(":")[0].split(".")[:3]) for one in (use.name, name))
    is_related = ours == theirs and not ours.startswith(_UMBRELLAS)
    return is_related and release_of(version) == release_of(use.version)


def target_of(goal: UpgradeGoal, use: Dependency) -> str:
    """Advisories name Guava's Android flavour, which sorts first and has fewer classes."""
    target = goal.target(use.version)
    return re.sub("-android$", "-jre", target) if use.version.endswith("-jre") else target


def line_of(version: str) -> tuple[int, ...]:
    parsed = parse_version(version, ECOSYSTEM)
    return parsed.line if parsed else ()


def lagging(before: DependencyTree, after: DependencyTree) -> list[Lag]:
    """Raises `PackageError` if catching up would take another package's major upgrade."""
    found: dict[Dependency, Lag] = {}
    for lag in (*_split_families(before, after), *_unmet_needs(before, after)):
        if lag.use not in found or _is_below(found[lag.use].wanted, lag.wanted):
            found[lag.use] = lag
    return list(found.values())


def _split_families(before: DependencyTree, after: DependencyTree) -> Iterator[Lag]:
    now = after.copies()
    for key, old in before.copies().items():
        if (new := now.get(key)) and _is_below(old.version, new.version):
            for member in before.family(old):
                copy = now.get((member.module, member.name))
                if copy and _is_below(copy.version, wanted := release_of(new.version)):
                    yield Lag(copy, wanted, new)


def _unmet_needs(before: DependencyTree, after: DependencyTree) -> Iterator[Lag]:
    """A need for a later patch release is let be, and so is one that the base already overrules."""
    was = before.copies()
    known = {(lag.use.module, lag.use.name, lag.leader.name) for lag in _held_down(before)}
    for lag in _held_down(after):
        old = was.get((lag.leader.module, lag.leader.name))
        has_moved = old is None or old.version != lag.leader.version
        if has_moved and (lag.use.module, lag.use.name, lag.leader.name) not in known:
            is_major = line_of(lag.wanted)[0] != line_of(lag.use.version)[0]
            is_family = old and is_released_with(old, lag.use.name, lag.use.version)
            if is_major and not is_family:
                raise lag.conflict()
            yield lag


def _held_down(tree: DependencyTree) -> Iterator[Lag]:
    copies = tree.copies()
    for need in tree.overruled:
        use, leader = (copies.get((need.module, name)) for name in (need.name, need.route[-2]))
        if use and leader and () < line_of(use.version) < line_of(need.version):
            yield Lag(use, need.version, leader)


def _is_below(first: str, second: str) -> bool:
    if first == second:
        return False
    low, high = parse_version(first, ECOSYSTEM), parse_version(second, ECOSYSTEM)
    return bool(low and high and low < high)
