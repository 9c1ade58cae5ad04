"""Raises one crate, and the crates that hold it back."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

from codefix.packages.cargo.command import Release, cargo, cargo_succeeds, releases_of
from codefix.packages.cargo.lockfile import Copy, keep_format, lock_path, read_copies
from codefix.packages.cargo.manifest import requirements_in, rewrite
from codefix.packages.cargo.requirements import admits, floor_of, raised
from codefix.packages.choices import clearing, releases_from, side_effects
from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError, Site
from cypherfix_core.versions import is_major, parse_versions

_ECOSYSTEM = "crates.io"
_MOST_GENERATIONS = 8


def raise_locked(site: Site, goal: Goal) -> Iterator[str]:
    before, content = read_copies(site), site.read(lock_path(site)) or b""
    cargo(site, "update", "--workspace", "--dry-run")  # which reads the index
    raiser = _Raiser(site)
    for copy in before:
        if copy.name == goal.name and goal.is_vulnerable(copy.version):
            _require_registry(copy)
            raiser.move(copy, clearing(goal, copy.version, raiser.available(copy.name)))
    yield from keep_format(site, content)
    yield from raiser.notes.values()
    old, new = ([(c.name, c.version) for c in copies] for copies in (before, read_copies(site)))
    yield from side_effects(old, new, goal.name, *raiser.notes)


def raise_unlocked(site: Site, goal: Goal) -> Iterator[str]:
    """The lockfile that Cargo makes on the way only shows that the manifests resolve."""
    cargo(site, "generate-lockfile")
    releases = _Raiser(site).available(goal.name)
    for one in requirements_in(site, goal.name):
        if goal.is_vulnerable(floor := floor_of(one.text)):
            lowest = clearing(goal, floor, releases)[0]
            rewrite(site, one, raised(one.text if floor != "0.0.0" else floor, lowest))
    cargo(site, "generate-lockfile")
    for copy in read_copies(site):
        if copy.name == goal.name and goal.is_vulnerable(copy.version):
            raise PackageError(f"{copy.name} {copy.version} would still be brought in")
    yield "There is no Cargo.lock, so a build takes the newest release that Cargo.toml allows."


def _require_registry(copy: Copy) -> None:
    if not copy.is_from_registry:
        raise PackageError(
            f"{copy.name} {copy.version} comes from git or from a folder, and has to change there",
            is_final=True,
        )


class _Raiser:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._releases: Callable[[str], dict[str, Release]] = cache(partial(releases_of, site))
        self.notes: dict[str, str] = {}  # for each parent that was raised

    def available(self, crate: str) -> list[str]:
        return [version for version, one in self._releases(crate).items() if not one.yanked]

    def move(self, copy: Copy, wanted: Sequence[str], generation: int = 0) -> None:
        """Leaves in its place the lowest of the wanted versions that each dependent can take."""
        had = {one.spec for one in self._copies(copy.name)}
        if copy.spec not in had:
            return
        for parent in self._parents(copy):
            if parent in self._parents(copy) and not self._taken_by([parent], copy, wanted):
                self._move_parent(parent, copy, wanted, generation + 1)
        self._move_requirements(copy, wanted)
        for one in self._copies(copy.name):
            if one.spec == copy.spec:
                cargo(self._site, *self._update(one, wanted))
            elif one.spec not in had and self._update(one, wanted)[-1] != one.version:
                # A parent brought in the newest release. It may stay, if no lower one will do.
                cargo_succeeds(self._site, *self._update(one, wanted))

    def _move_requirements(self, copy: Copy, wanted: Sequence[str]) -> None:
        """Each is exact while Cargo resolves, which would otherwise take the newest release."""
        written = requirements_in(self._site, copy.name)
        mine = [one for one in written if admits(one.text, copy.version)]
        if not mine or copy.spec not in {one.spec for one in self._copies(copy.name)}:
            return
        version = (self._taken_by(self._parents(copy), copy, wanted) or wanted)[0]
        for one in mine:
            rewrite(self._site, one, f"={version.partition('+')[0]}")
        cargo(self._site, "update", "--workspace")
        for one in mine:
            rewrite(self._site, one, raised(one.text, version))

    def _move_parent(self, parent: Copy, child: Copy, wanted: Sequence[str], depth: int) -> None:
        releases = self._releases(parent.name)
        helpful = [
            version
            for version in releases_from(parent.version, self.available(parent.name), _ECOSYSTEM)
            if any(releases[version].can_do_with(child.name, child.version, one) for one in wanted)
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
            first, second = parse_versions([parent.version, new], _ECOSYSTEM)
            how = ", a major upgrade" if is_major(first, second, _ECOSYSTEM) else ""
            note = f"{parent.name} held {child.name} back, so it rose from {first} to {new}{how}."
        self.notes[parent.name] = note

    def _update(self, copy: Copy, wanted: Sequence[str]) -> list[str]:
        version = (self._taken_by(self._parents(copy), copy, wanted) or wanted)[0]
        return ["update", f"--package={copy.spec}", "--precise", version]

    def _taken_by(self, parents: Sequence[Copy], copy: Copy, wanted: Sequence[str]) -> list[str]:
        known = [self._releases(parent.name).get(parent.version) for parent in parents]
        return [
            version
            for version in wanted
            if all(one.can_do_with(copy.name, copy.version, version) for one in known if one)
        ]

    def _copies(self, crate: str) -> list[Copy]:
        return [copy for copy in read_copies(self._site) if copy.name == crate]

    def _parents(self, copy: Copy) -> list[Copy]:
        return [one for one in read_copies(self._site) if one.is_from_registry and one.needs(copy)]
