"""Raises one crate, and the crates that hold it back."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from codefix.packages.cargo.command import (
    CrateRelease,
    LockedCrate,
    cargo,
    cargo_succeeds,
    keep_format,
    lock_path,
    read_copies,
    releases_of,
)
from codefix.packages.cargo.manifest import admits, floor_of, raised, requirements_in, rewrite
from codefix.packages.cargo.rust_version import RustVersions
from codefix.packages.choices import clearing, releases_from, side_effects
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir

_ECOSYSTEM = "crates.io"
_MOST_GENERATIONS = 8


def upgrade_locked(workdir: Workdir, goal: UpgradeGoal) -> Iterator[str]:
    before, content = read_copies(workdir), workdir.read(lock_path(workdir)) or b""
    cargo(workdir, "update", "--workspace", "--dry-run")  # which reads the index
    upgrader = _Upgrader(workdir, goal)
    for copy in before:
        if copy.name == goal.name and goal.is_vulnerable(copy.version):
            _require_registry(copy)
            upgrader.move(copy, clearing(goal, copy.version, upgrader.available(copy.name)))
    upgrader.rust.check(before, read_copies(workdir))
    yield from keep_format(workdir, content)
    yield from upgrader.notes.values()
    old, new = ([(c.name, c.version) for c in copies] for copies in (before, read_copies(workdir)))
    yield from side_effects(old, new, goal.name, *upgrader.notes)


def upgrade_unlocked(workdir: Workdir, goal: UpgradeGoal) -> Iterator[str]:
    """The lockfile that Cargo makes on the way only shows that the manifests resolve."""
    cargo(workdir, "generate-lockfile")
    upgrader, copies = _Upgrader(workdir, goal), read_copies(workdir)
    releases = upgrader.available(goal.name)
    limits = [upgrader.rust.lowest_for(copy, copies) for copy in copies if copy.name == goal.name]
    for one in requirements_in(workdir, goal.name):
        if goal.is_vulnerable(floor := floor_of(one.text)):
            lowest = clearing(goal, floor, releases)[0]
            for limit in filter(None, limits):
                limit.require(goal.name, upgrader.releases(goal.name)[lowest])
            rewrite(workdir, one, raised(one.text if floor != "0.0.0" else floor, lowest))
    cargo(workdir, "generate-lockfile")
    for copy in read_copies(workdir):
        if copy.name == goal.name and goal.is_vulnerable(copy.version):
            raise PackageError(f"{copy.name} {copy.version} would still be brought in")
    yield "There is no Cargo.lock, so a build takes the newest release that Cargo.toml allows."


def _require_registry(copy: LockedCrate) -> None:
    if not copy.is_from_registry:
        raise PackageError(
            f"{copy.name} {copy.version} comes from git or from a folder, and has to change there",
            is_final=True,
        )


class _Upgrader:
    def __init__(self, workdir: Workdir, goal: UpgradeGoal) -> None:
        self._workdir = workdir
        self._goal = goal
        self.releases: Callable[[str], dict[str, CrateRelease]] = cache(
            partial(releases_of, workdir)
        )
        self.rust = RustVersions(workdir, self.releases)
        self.notes: dict[str, str] = {}  # for each parent that was raised

    def available(self, crate: str) -> list[str]:
        return [version for version, one in self.releases(crate).items() if not one.yanked]

    def move(self, copy: LockedCrate, wanted: Sequence[str], generation: int = 0) -> None:
        """Replaces the copy with the lowest wanted version that each dependent accepts."""
        had = {one.spec for one in self._copies(copy.name)}
        if copy.spec not in had:
            return
        wanted = self._fitting_first(copy, wanted)
        for parent in self._parents(copy):
            if parent in self._parents(copy) and not self._taken_by([parent], copy, wanted):
                self._move_parent(parent, copy, wanted, generation + 1)
        self._move_requirements(copy, wanted)
        for one in self._copies(copy.name):
            if one.spec == copy.spec:
                cargo(self._workdir, *self._update(one, wanted))
            elif one.spec not in had and self._update(one, wanted)[-1] != one.version:
                # A parent brought in the newest release. It may stay, if no lower one will do.
                cargo_succeeds(self._workdir, *self._update(one, wanted))

    def _fitting_first(self, copy: LockedCrate, wanted: Sequence[str]) -> Sequence[str]:
        """A release may have lowered its `rust-version` again. No major upgrade is made for it."""
        limit, releases = self.rust.lowest_for(copy, read_copies(self._workdir)), self.releases
        near = (one for one in wanted if admits(wanted[0], one))
        fitting = [one for one in near if limit and limit.allows(releases(copy.name)[one])]
        return list(dict.fromkeys([*fitting[:1], *wanted]))

    def _move_requirements(self, copy: LockedCrate, wanted: Sequence[str]) -> None:
        """Pins each requirement while Cargo resolves, or Cargo would take the newest release."""
        written = requirements_in(self._workdir, copy.name)
        mine = [one for one in written if admits(one.text, copy.version)]
        if not mine or copy.spec not in {one.spec for one in self._copies(copy.name)}:
            return
        version = (self._taken_by(self._parents(copy), copy, wanted) or wanted)[0]
        for one in mine:
            rewrite(self._workdir, one, f"={version.partition('+')[0]}")
        cargo(self._workdir, "update", "--workspace")
        for one in mine:
            rewrite(self._workdir, one, raised(one.text, version))

    def _move_parent(
        self, parent: LockedCrate, child: LockedCrate, wanted: Sequence[str], depth: int
    ) -> None:
        releases = self.releases(parent.name)
        helpful = [
            version
            for version in releases_from(parent.version, self.available(parent.name), _ECOSYSTEM)
            if any(releases[version].accepts(child.name, child.version, one) for one in wanted)
        ]
        if not helpful or depth > _MOST_GENERATIONS:
            raise PackageError(
                f"{parent.name} {parent.version} holds {child.name} below {wanted[0]}, no later "
                "release of it was found to help, and Cargo has no override for that"
            )
        self.move(parent, helpful, depth)
        now = {one.version for one in self._copies(parent.name)}
        note = f"{parent.name} {parent.version} held {child.name} back, and is no longer needed."
        if new := next((version for version in helpful if version in now), None):
            old = parent.version
            how = ", a major upgrade" if self._goal.record_rise(parent.name, old, new) else ""
            note = f"{parent.name} held {child.name} back, so it rose from {old} to {new}{how}."
        self.notes[parent.name] = note

    def _update(self, copy: LockedCrate, wanted: Sequence[str]) -> list[str]:
        version = (self._taken_by(self._parents(copy), copy, wanted) or wanted)[0]
        return ["update", f"--package={copy.spec}", "--precise", version]

    def _taken_by(
        self, parents: Sequence[LockedCrate], copy: LockedCrate, wanted: Sequence[str]
    ) -> list[str]:
        known = [self.releases(parent.name).get(parent.version) for parent in parents]
        return [
            version
            for version in wanted
            if all(one.accepts(copy.name, copy.version, version) for one in known if one)
        ]

    def _copies(self, crate: str) -> list[LockedCrate]:
        return [copy for copy in read_copies(self._workdir) if copy.name == crate]

    def _parents(self, copy: LockedCrate) -> list[LockedCrate]:
        return [
            one for one in read_copies(self._workdir) if one.is_from_registry and one.needs(copy)
        ]
