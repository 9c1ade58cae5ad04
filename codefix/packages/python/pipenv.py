"""Projects that Pipenv locks. uv resolves for them, as Pipenv would run packages' build scripts."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Manifests, PackageError, Workdir
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.environment import PythonTool
from codefix.packages.python.needs import NeedsCollector
from codefix.packages.python.pipfiles import (
    Pipfile,
    PipfileLock,
    index_lines,
    marker_of,
    pins,
    requirement_lines,
    set_markers,
)
from codefix.packages.python.planning import UvResolver, declare, oldest_python, other_moves
from codefix.packages.python.programs import UnsatisfiableError, work_file
from codefix.packages.python.projects import PROJECT_FILES
from codefix.packages.python.requirements import load, reachable
from codefix.packages.python.runtimes import Runtime, on_any_platform, runtimes_of, sandbox_python
from codefix.packages.tables import Table, table
from codefix.source.folders import Folder

_FILES = ("Pipfile", "Pipfile.lock")


class Pipenv(PythonTool):
    name = "pipenv"

    def find(self, folder: Folder) -> Manifests | None:
        is_unlocked_project = folder.has(*PROJECT_FILES) and not folder.has("Pipfile.lock")
        if folder.has("Pipfile") and not (folder.has("requirements.txt") or is_unlocked_project):
            return self._manifests(folder)
        return None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        return self._manifests(folder) if name in _FILES and all(map(folder.has, _FILES)) else None

    def _manifests(self, folder: Folder) -> Manifests:
        collector = NeedsCollector(folder)
        collector.files += [folder / name for name in _FILES if folder.has(name)]
        collector.projects_at(folder.path)
        try:
            if folder.has("Pipfile.lock"):
                lock = PipfileLock(load(folder.tree.read, folder / "Pipfile.lock"))
                sources, entries = lock.meta.get("sources"), lock.together()
            else:
                pipfile = Pipfile(load(folder.tree.read, folder / "Pipfile"))
                sources = pipfile.data.get("source")
                entries = pipfile.categories["develop"] | pipfile.categories["default"]
            collector.needs.requirements += index_lines(sources)
            for line in requirement_lines(entries):
                collector.add_line(line, folder.path)
        except PackageError as error:
            collector.needs.problem = str(error)
        return collector.manifests(self.name)

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        name, found = canonicalize_name(package), []
        for entries in _lock(workdir).categories.values():
            copies = {key: how for key, how in entries.items() if canonicalize_name(key) == name}
            found += (released := [one.version for one in pins(copies)])
            if len(released) < len(copies):
                raise PackageError(f"{name} comes from a path or an address, not an index")
        return list(dict.fromkeys(found))

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        lock, was = _lock(workdir), _pipfile(workdir)
        before, notes = _releases(lock), []
        told: set[str] = set()
        for category in lock.categories:
            for copy in pins(lock.categories[category]):
                if copy.name == canonicalize_name(goal.name) and goal.is_vulnerable(copy.version):
                    notes += _raise(workdir, goal, lock, category, copy, told)
                    break
        if _releases(lock) == before:
            return []
        # A lockfile that was out of date must still say so.
        sources, recorded = lock.meta.get("sources"), table(lock.meta, "hash")
        for spell in (str, canonicalize_name):
            if was.digest(sources, spell) == recorded.get("sha256"):
                recorded["sha256"] = _pipfile(workdir).digest(sources, spell)
                break
        workdir.write(lock.document.path, lock.encoded())
        return [*notes, *other_moves(before, _releases(lock), told)]

    def relock(self, workdir: Workdir) -> None:
        lock, pipfile = _lock(workdir), _pipfile(workdir)
        if any(len([*pins(one)]) < len(one) for one in lock.categories.values()):
            raise PackageError("only a build would tell what its paths and addresses require")
        lock.meta["sources"] = pipfile.data.get("source", lock.meta.get("sources"))
        lock.meta["requires"] = table(pipfile.data, "requires")
        runtime = runtimes_of(workdir, (), sandbox_python(workdir))[0]
        resolver = _resolver(workdir, lock, runtime)
        for category, packages in pipfile.categories.items():
            lines = [
                *requirement_lines(pipfile.categories["default"]),
                *requirement_lines(packages),
            ]
            text = "\n".join([*index_lines(lock.meta["sources"]), *lines])
            held = [one for one in pins(lock.together(category)) if runtime.admits(one.marker)]
            held = [*pins(lock.categories.get("default", {})), *held]
            earlier = {one.name: f"{one.name}=={one.version}" for one in reversed(held)}
            resolved = resolver.compile(
                [work_file(workdir, "wanted.txt", text)], "\n".join(earlier.values())
            )
            entries = lock.categories.setdefault(category, {})
            had = {one.name for one in pins(entries) if runtime.admits(one.marker)}
            changed = _follow(entries, resolved, had, _needed(packages, resolved))
            _mark(workdir, lock, runtime, category, packages, changed)
        lock.meta["hash"] = {"sha256": pipfile.digest(lock.meta["sources"], canonicalize_name)}
        workdir.write(lock.document.path, lock.encoded())


def _lock(workdir: Workdir) -> PipfileLock:
    return PipfileLock(load(workdir.read, workdir.manifests.path("Pipfile.lock")))


def _pipfile(workdir: Workdir) -> Pipfile:
    return Pipfile(load(workdir.read, workdir.manifests.path("Pipfile")))


def _releases(lock: PipfileLock) -> set[tuple[str, str]]:
    return {(one.name, one.version) for each in lock.categories.values() for one in pins(each)}


def _resolver(workdir: Workdir, lock: PipfileLock, runtime: Runtime) -> UvResolver:
    options = [*runtime.options, "--generate-hashes"]
    return UvResolver(workdir, options, index_lines(lock.meta.get("sources")))


def _raise(
    workdir: Workdir,
    goal: UpgradeGoal,
    lock: PipfileLock,
    category: str,
    copy: PinnedRelease,
    told: set[str],
) -> list[str]:
    held = list(pins(lock.together(category)))
    runtime, resolver, before = _as_locked(workdir, lock, held, copy)
    plan = resolver.plan(goal, held)
    if not plan.moves:
        return []
    told.update(one.name for one in plan.moves)
    moved = {(one.name, one.version) for one in plan.moves}
    for name, entries in lock.categories.items():
        if moved.isdisjoint((one.name, one.version) for one in pins(entries)):
            continue
        # What an entry of unknown requirements may need cannot be told, so then all stay.
        is_known = len([*pins(entries)]) == len(entries) and not any(resolver.unchecked())
        asked = _pipfile(workdir).categories.get(name, {})
        unasked = {canonicalize_name(one) for one in entries} - _needed(asked, before)
        roots = [*asked, *(unasked if is_known else entries)]
        staying = (one for one in pins(entries) if (one.name, one.version) not in moved)
        kept = {one.name for one in staying if runtime.admits(one.marker)}
        new = [one for one in plan.resolved if one.name not in kept]
        changed = _follow(entries, new, _needed(roots, before), _needed(roots, plan.resolved))
        _mark(workdir, lock, runtime, name, roots, changed)
    editable = [one for one in workdir.manifests.files if one.endswith(("Pipfile", *PROJECT_FILES))]
    return plan.notes + declare(workdir, editable, goal, plan.moves)


def _as_locked(
    workdir: Workdir, lock: PipfileLock, held: Sequence[PinnedRelease], copy: PinnedRelease
) -> tuple[Runtime, UvResolver, list[PinnedRelease]]:
    """On the first of the project's runtimes that gets the copy, and for which the pins resolve."""
    errors = [PackageError(f"{copy.name} is locked for none of the project's Pythons")]
    for runtime in runtimes_of(workdir, (), sandbox_python(workdir)):
        if runtime.admits(copy.marker):
            resolver = _resolver(workdir, lock, runtime)
            try:
                return runtime, resolver, resolver.as_pinned(held)
            except UnsatisfiableError as error:
                reason = f"{lock.document.path} does not resolve for {runtime} as it is ({error})"
                errors.append(PackageError(reason, error.output))
    raise errors[:2][-1]


def _needed(roots: Iterable[str], resolved: Sequence[PinnedRelease]) -> set[str]:
    def required_by(parent: str) -> Iterator[str]:
        return (one.name for one in resolved if parent in one.via)

    return set(reachable(map(canonicalize_name, roots), required_by))


def _follow(
    entries: Table, resolved: Sequence[PinnedRelease], had: set[str], needed: set[str]
) -> set[str]:
    """Carries a resolution into one category of the lockfile. Returns the names that it wrote."""
    changed = set()
    spelled: dict[str, str] = {canonicalize_name(name): name for name in entries}
    for name in (had - needed) & spelled.keys():
        del entries[spelled[name]]
    for new in (one for one in resolved if one.name in needed):
        if new.name in had and new.name not in spelled:  # Pipenv left it out, as it does pip
            continue
        entry = entries.setdefault(spelled.get(new.name, new.name), {})
        if entry.get("version") != f"=={new.version}":
            if not new.hashes:
                raise PackageError(f"the index gives no hashes for {new.name} {new.version}")
            entry.update(hashes=sorted(new.hashes), version=f"=={new.version}")
            changed.add(new.name)
    return changed


def _mark(
    workdir: Workdir,
    lock: PipfileLock,
    runtime: Runtime,
    category: str,
    roots: Iterable[str],
    changed: set[str],
) -> None:
    """Writes the markers of the changed entries, and of those that they now need in more places."""
    entries, indexes = lock.categories[category], index_lines(lock.meta.get("sources"))
    locked = {one.name: one for one in pins(entries)}
    asked = _pipfile(workdir).categories.get(category, {})
    markers: dict[str, str] = {
        canonicalize_name(name): marker_of(table(how)) for name, how in asked.items()
    }
    tops = (locked[name] for name in map(canonicalize_name, roots) if name in locked)
    wanted = [replace(one, marker=markers.get(one.name, one.marker)) for one in tops]
    lines = [*indexes, *(one.requirement(f"=={one.version}") for one in wanted)]
    resolved = UvResolver(workdir, [*runtime.options, "--no-strip-markers"]).compile(
        [work_file(workdir, "wanted.txt", "\n".join(lines))],
        "\n".join(f"{one.name}=={one.version}" for one in locked.values()),
    )
    places = [one for one in on_any_platform() if one.sort_key >= runtime.sort_key]
    below = _needed(changed, resolved) & locked.keys()
    for need in (one for one in resolved if one.name in below):
        pin = locked[need.name]
        is_missed = any(one.admits(need.marker) and not one.admits(pin.marker) for one in places)
        if pin.name in changed or is_missed:
            set_markers(entries, pin.name, need.marker, oldest_python(workdir, pin, indexes))
