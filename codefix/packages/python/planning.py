"""Asks uv for the least that has to move so that a package is no longer vulnerable."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python import ranges
from codefix.packages.python.entries import PinnedRelease, entries_in
from codefix.packages.python.pins import raise_pins
from codefix.packages.python.programs import (
    NeedsBuild,
    UnsatisfiableError,
    needs_build_in,
    resolve_with_uv,
    uv_failure,
    work_file,
)

_LOWEST = "--resolution=lowest-direct"
_NEEDS_PYTHON = re.compile(r"Python>=(\d+(?:\.\d+)*)")
_OTHER_PLATFORM = re.compile(r"([\w-]+)==\S+ has no wheels")


class Resolution(Struct, frozen=True):
    moves: dict[PinnedRelease, PinnedRelease]
    resolved: list[PinnedRelease]
    notes: list[str]


class UvResolver:
    def __init__(
        self,
        workdir: Workdir,
        options: Sequence[str] = (),
        preamble: Sequence[str] = (),
        *,
        skips_builds: bool = False,
    ) -> None:
        """`options` are uv's. `preamble` are lines of a requirements file that name indexes.

        `skips_builds` is for a result that need not list every package: a release that only a
        build could describe is then taken to require nothing, unless it is a parent to be raised.
        """
        self._workdir = workdir
        self._options = options
        self._preamble = preamble
        self._unread: list[NeedsBuild] = []
        self._skips_builds = skips_builds

    def newest(
        self, requirements: Iterable[str], constraints: Iterable[str] = ()
    ) -> list[PinnedRelease]:
        """What a fresh install would get."""
        return self._resolve(requirements, constraints, None if self._skips_builds else ())

    def as_pinned(self, pins: Sequence[PinnedRelease]) -> list[PinnedRelease]:
        """These very releases, with what they require."""
        return self._resolve((pin.requirement(f"=={pin.version}") for pin in pins), (), pins)

    def compile(self, sources: Sequence[str], pinned: str) -> list[PinnedRelease]:
        """What these files require, keeping the versions of an earlier result where they fit."""
        return self._compile(sources, list(entries_in(pinned)), pinned)

    def plan(
        self,
        goal: UpgradeGoal,
        pins: Sequence[PinnedRelease],
        optional_pins: Sequence[PinnedRelease] = (),
    ) -> Resolution:
        """Keeps every pin until a conflict names it, and then raises it as little as will do.

        `optional_pins` count only if one of the pins requires them.
        """
        name = canonicalize_name(goal.name)
        copies = [pin for pin in pins if pin.name == name and goal.is_vulnerable(pin.version)]
        targets = {copy: version for copy in copies if (version := self.release(goal, copy))}
        if not targets:
            return Resolution({}, [], [])
        held = {pin: "==" for pin in (*pins, *optional_pins) if pin not in targets}
        exact = "=="
        while True:
            wanted = [copy.requirement(exact + version) for copy, version in targets.items()]
            lines = {pin: pin.requirement(sign + pin.version) for pin, sign in held.items()}
            idle = [lines.pop(pin) for pin in optional_pins if held.get(pin) == "=="]
            try:
                resolved = self._resolve([*wanted, *lines.values()], idle, held, _LOWEST)
                break
            except UnsatisfiableError as conflict:
                if (looser := _loosened(held, conflict.output, name)) != held:
                    held = looser
                elif exact == "==":  # a parent may take only a later release than the fix
                    exact = ">="
                else:
                    raise
        floors = {pin: pin.version for pin, sign in held.items() if sign == ">="} | targets
        ends = {pin: _lowest(resolved, pin.name, floor) for pin, floor in floors.items()}
        moves = {
            old: new
            for old, new in ends.items()
            if new and Version(new.version) != Version(old.version)
        }
        return Resolution(moves, resolved, [*self._notes(goal, targets, moves)])

    def release(self, goal: UpgradeGoal, copy: PinnedRelease) -> str | None:
        """The goal's target, unless that was never published or has been yanked.

        None if no fixed release supports the copy's Python. The goal then leaves that copy.
        """
        version, present = copy.version, None if self._skips_builds else ()
        alone = [one for one in ("--no-deps",) if one not in self._options]
        while goal.is_vulnerable(version):
            target = goal.target(version)
            wanted = replace(copy, extras=frozenset()).requirement(f">={target}")
            try:
                resolved = self._resolve([wanted], (), present, _LOWEST, *alone)
            except UnsatisfiableError as error:
                if not (python := _python_needed(error)):
                    raise
                needs = f"{goal.name} {target} needs Python {python} or later"
                goal.leave(copy.version, f"{needs}, and {copy.version} is there for an older one")
                return None
            if (found := _lowest(resolved, copy.name, target)) is None:
                raise PackageError(f"{wanted} applies to no Python that the project runs on")
            version = found.version
        return version

    def unchecked(self, *others: str) -> Iterator[str]:
        if names := ", ".join([*map(str, self._unread), *others]):
            yield f"Not checked against {names}, whose requirements only a build would tell."

    def _resolve(
        self,
        requirements: Iterable[str],
        constraints: Iterable[str],
        present: Collection[PinnedRelease] | None,
        *options: str,
    ) -> list[PinnedRelease]:
        wanted = work_file(self._workdir, "wanted.txt", "\n".join([*self._preamble, *requirements]))
        held = work_file(self._workdir, "held.txt", "\n".join(constraints))
        return self._compile([*options, wanted, f"--constraints={held}"], present)

    def _compile(
        self, arguments: Sequence[str], present: Collection[PinnedRelease] | None, earlier: str = ""
    ) -> list[PinnedRelease]:
        """A release that is present already is passed over if it would have to be built.

        With None, any release is.
        """
        workdir = self._workdir
        output = work_file(workdir, "resolved.txt", earlier)
        command = ["pip", "compile", "--no-header", f"--output-file={output}"]
        command += [*self._options, *arguments]
        while True:
            known = "".join(
                f"[[dependency-metadata]]\nname = '{one.name}'\nversion = '{one.version}'\n"
                for one in self._unread
            )
            settings = work_file(workdir, "uv.toml", known)
            ran = resolve_with_uv(workdir, *command, f"--config-file={settings}")
            if not ran.failed:
                return list(entries_in((workdir.read(".cypherfix/resolved.txt") or b"").decode()))
            if (needs_build := needs_build_in(ran)) is None:
                error = uv_failure(ran)
                error.is_final = isinstance(error, UnsatisfiableError) and bool(
                    _python_needed(error)
                )
                raise error
            is_spared = present is None or any(is_release(one, needs_build) for one in present)
            if needs_build in self._unread or not (is_spared and needs_build.version):
                raise needs_build.error()
            self._unread.append(needs_build)

    def _notes(
        self,
        goal: UpgradeGoal,
        targets: dict[PinnedRelease, str],
        moves: dict[PinnedRelease, PinnedRelease],
    ) -> Iterator[str]:
        for copy, version in targets.items():
            yield from passed_over(goal, copy.version, version)
        for old, new in moves.items():
            if old not in targets:
                is_major = goal.record_rise(old.name, old.version, new.version)
                yield (
                    f"Raised {old.name} from {old.version} to {new.version} as well"
                    f"{', a major upgrade,' if is_major else ''} to fit the new {goal.name}."
                )
        yield from self.unchecked()


def oldest_python(workdir: Workdir, release: PinnedRelease, indexes: Sequence[str]) -> str | None:
    """What the release says that it supports. uv tells only when it is asked for an older one."""
    options = ["--universal", "--no-deps", "--python-version=2.0"]
    try:
        UvResolver(workdir, options, indexes, skips_builds=True).newest(
            [f"{release.name}=={release.version}"]
        )
    except UnsatisfiableError as error:
        return _python_needed(error)
    return None


def _python_needed(error: PackageError) -> str | None:
    pythons: list[str] = _NEEDS_PYTHON.findall(error.output)
    return min(pythons, key=Version, default=None)


def passed_over(goal: UpgradeGoal, old: str, new: str) -> Iterator[str]:
    if Version(target := goal.target(old)) != Version(new):
        yield f"The index has no usable {goal.name} {target}: it is missing or yanked."


def other_moves(
    before: set[tuple[str, str]], after: set[tuple[str, str]], told: Collection[str]
) -> Iterator[str]:
    """Notes on each release that came or went, but for the packages already `told` of."""
    had, has = ({name for name, _ in releases} for releases in (before, after))
    came = [(name, version) for name, version in sorted(after - before) if name not in told]
    for heading, names in {
        "Also moved": [f"{name} to {version}" for name, version in came if name in had],
        "Newly needed": [f"{name} {version}" for name, version in came if name not in had],
        "No longer needed": sorted(had - has),
    }.items():
        if names:
            yield f"{heading}: {', '.join(names)}."


def is_release(entry: PinnedRelease, release: NeedsBuild) -> bool:
    is_named = entry.name == release.name and bool(entry.version and release.version)
    return is_named and Version(entry.version) == Version(release.version)


def declare(
    workdir: Workdir,
    paths: Sequence[str],
    goal: UpgradeGoal,
    moves: dict[PinnedRelease, PinnedRelease],
) -> list[str]:
    """Also raises the package's own range where that allowed the fix, to rule the old one out."""
    notes = widen_ranges(workdir, paths, moves)
    own = [new.version for new in moves.values() if new.name == canonicalize_name(goal.name)]
    if len(own) == 1 and not goal.left:
        raise_pins(
            workdir, paths, goal.name, lambda one: own[0] if ranges.admits(one, own[0]) else None
        )
    return notes


def widen_ranges(
    workdir: Workdir, paths: Sequence[str], moves: dict[PinnedRelease, PinnedRelease]
) -> list[str]:
    """Raises the hand-written ranges that rule a move out. Returns notes for a reviewer."""
    notes = []
    for old, new in moves.items():
        notes += raise_pins(
            workdir, paths, old.name, partial(_if_in_the_way, old.version, new.version)
        )
    return notes


def _if_in_the_way(old: str, new: str, written: str) -> str | None:
    return new if ranges.admits(written, old) and not ranges.admits(written, new) else None


def _loosened(
    held: dict[PinnedRelease, str], explanation: str, keep: str
) -> dict[PinnedRelease, str]:
    if foreign := _OTHER_PLATFORM.search(explanation):
        return {pin: sign for pin, sign in held.items() if pin.name != foreign[1]}
    named = set(re.findall(r"[\w-]+", explanation)) - {keep}
    return {pin: ">=" if pin.name in named else sign for pin, sign in held.items()}


def _lowest(entries: Iterable[PinnedRelease], name: str, floor: str) -> PinnedRelease | None:
    fitting = (e for e in entries if e.name == name and Version(e.version) >= Version(floor))
    return min(fitting, key=lambda entry: Version(entry.version), default=None)
