"""Upgrades requirements that no tool compiled: edits their text, and has uv resolve the result."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python import ranges
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.pins import raise_pins, ranges_of
from codefix.packages.python.planning import UvResolver, other_moves, passed_over, widen_ranges
from codefix.packages.python.programs import UnsatisfiableError
from codefix.packages.python.runtimes import on_any_platform, runtimes_of, sandbox_python
from codefix.packages.python.selections import FreshInstall, Selection, fresh_installs, named
from cypherfix_core.prose import listed


def written_versions(workdir: Workdir, package: str) -> list[str]:
    """The package's pins. Where nothing pins it, the lowest version of each range."""
    written = ranges_of(workdir, workdir.manifests.files, package)
    pins = list(filter(None, map(ranges.exact, written)))
    return pins or list(filter(None, map(ranges.floor, written)))


class HandwrittenUpgrade:
    """Make it before any file changes: what resolves then must also resolve afterwards."""

    def __init__(
        self,
        workdir: Workdir,
        goal: UpgradeGoal,
        paths: Sequence[str],
        selections: Sequence[Selection],
    ) -> None:
        """`paths` are the files that it may edit."""
        self._workdir = workdir
        self._goal = goal
        self._name = canonicalize_name(goal.name)
        self._paths = paths
        self._installs: list[FreshInstall] = []
        self._lines: list[Requirement] = []
        self._seen: set[frozenset[str]] = set()
        self._indexes: list[str] = []
        self._python: str | None = None
        self._told: set[str] = {self._name}
        self._doubts: list[str] = []
        try:
            self._python = sandbox_python(workdir) if selections else None
        except PackageError as error:
            self._doubts.append(_not_resolved("The new requirements were", error))
        for selection in selections if self._python else ():
            self._add(selection, str(self._python))

    def run(self, told: Collection[str]) -> list[str]:
        """Returns notes for a reviewer, who has been `told` of some packages already."""
        self._told.update(told)
        notes = self._edit(written_versions(self._workdir, self._name))
        for install in self._installs:
            notes += self._make_room(install)
        before = {(one.name, one.version) for each in self._installs for one in each.before}
        after = {(one.name, one.version) for each in self._installs for one in _resolved(each)}
        return [*notes, *other_moves(before, after, self._told), *self._coverage(), *self._doubts]

    def _add(self, selection: Selection, python: str) -> None:
        indexes: list[str] = []
        try:
            given = selection.read(self._workdir)
            if not given.wanted or (lines := given.lines()) in self._seen:
                return
            self._seen.add(lines)
            self._indexes += (indexes := given.indexes)
            self._lines += named([*given.wanted, *given.limits], self._name)
            self._installs += fresh_installs(self._workdir, selection, python)
        except PackageError as error:
            # A passing fault must not let a change through, but a private index may never answer.
            if not (indexes or isinstance(error, UnsatisfiableError)):
                raise
            subject = f"{listed(selection.paths)} did not resolve before the change, so it was"
            self._doubts.append(_not_resolved(subject, error))

    def _edit(self, versions: Sequence[str]) -> list[str]:
        goal, workdir = self._goal, self._workdir
        notes: list[str] = []
        targets = {}
        for version in filter(goal.is_vulnerable, dict.fromkeys(versions)):
            copy, resolver = PinnedRelease(self._name, version), self._resolver_for(version)
            if target := resolver.release(goal, copy) if resolver else goal.target(version):
                targets[version] = target
                notes += passed_over(goal, version, target)
        if not any(map(ranges.exact, ranges_of(workdir, workdir.manifests.files, self._name))):
            notes += raise_pins(
                workdir, self._paths, goal.name, lambda one: targets.get(ranges.floor(one) or "")
            )
        # A range beside a pin, such as a library's own, is left as wide as it is.
        moves = {
            PinnedRelease(goal.name, old): PinnedRelease(goal.name, new)
            for old, new in targets.items()
        }
        return notes + widen_ranges(workdir, self._paths, moves)

    def _resolver_for(self, version: str) -> UvResolver | None:
        """For the lowest Python that gets the line with this version. None if none is known."""
        if self._python is None:
            return None
        lines = [one for one in self._lines if ranges.floor(str(one.specifier)) == version]
        active = (
            install
            for install in self._installs
            if any(one in lines for one in install.requirements.on(install.runtime))
        )
        if found := min(active, key=lambda one: one.runtime.sort_key, default=None):
            return found.resolver
        # No install that resolved has the line, so the package is looked at alone.
        markers = [str(one.marker or "") for one in lines] or [""]
        ours = runtimes_of(self._workdir, markers, self._python)
        admitted = (
            [one for one in runtimes if any(map(one.admits, markers))]
            for runtimes in (ours, on_any_platform())
        )
        for runtime in next(filter(None, admitted), []):
            resolver = UvResolver(
                self._workdir, [*runtime.options, "--no-deps"], self._indexes, skips_builds=True
            )
            with suppress(PackageError):
                resolver.newest([f"{self._name}=={version}"])
                return resolver
        return None

    def _make_room(self, install: FreshInstall) -> list[str]:
        """Raises the requirements that rule the fixed version out."""
        goal = self._goal
        with suppress(UnsatisfiableError):
            if not any(map(self._is_vulnerable, install.resolve())):
                return []
        if (copy := next(filter(self._is_vulnerable, install.before), None)) is None:
            return []
        now = install.requirements
        pins, limits = (list(_held(install, each)) for each in (now.wanted, now.limits))
        own = [one for one in (*pins, *limits) if one.name == self._name]
        copy = PinnedRelease(copy.name, copy.version, frozenset().union(*(o.extras for o in own)))
        pins, limits = ([one for one in each if one not in own] for each in (pins, limits))
        try:
            plan = install.resolver.plan(goal, [copy, *pins], limits)
        except UnsatisfiableError as error:
            raise _conflict(install, error) from None
        moves = dict(plan.moves)
        if new := moves.get(copy):  # the line has moved already, but perhaps not far enough
            moves |= {replace(copy, version=one.version): new for one in own}
        self._told |= {one.name for one in moves}
        return plan.notes + widen_ranges(self._workdir, self._paths, moves)

    def _is_vulnerable(self, release: PinnedRelease) -> bool:
        return release.name == self._name and self._goal.is_vulnerable(release.version)

    def _coverage(self) -> Iterator[str]:
        if runtimes := sorted({one.runtime for one in self._installs}, key=lambda r: r.sort_key):
            yield f"The requirements resolve for {listed(runtimes)}."
        for install in self._installs:
            yield from install.resolver.unchecked(*install.requirements.unread)


def _held(install: FreshInstall, requirements: Sequence[Requirement]) -> Iterator[PinnedRelease]:
    """Each at the version that it had, unless its line has been raised since."""
    had = {one.name: one.version for one in install.before}
    for one in requirements:
        name, written = canonicalize_name(one.name), str(one.specifier)
        if name in had and install.runtime.admits(one.marker):
            version = had[name] if ranges.admits(written, had[name]) else ranges.floor(written)
            yield PinnedRelease(name, version or had[name], frozenset(one.extras))


def _resolved(install: FreshInstall) -> list[PinnedRelease]:
    try:
        return install.resolve()
    except UnsatisfiableError as error:
        raise _conflict(install, error) from None


def _conflict(install: FreshInstall, error: PackageError) -> PackageError:
    said = str(error).replace(install.runtime.full_version, install.runtime.python)
    reason = f"with the fix, {install} cannot be resolved ({said})"
    return PackageError(reason, error.output, is_final=error.is_final)


def _not_resolved(subject: str, error: PackageError) -> str:
    return f"{subject} not resolved, and may hold a conflict ({error})."
