"""Requirements files, and projects that have no lockfile."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from posixpath import basename, dirname

from packaging.utils import canonicalize_name

from codefix.folders import Folder
from codefix.packages.goal import Goal
from codefix.packages.interface import Manifests, PackageError, Site
from codefix.packages.python import ranges
from codefix.packages.python.compiled import Header, is_resolved, upgrade_resolved
from codefix.packages.python.entries import Entry, entries_in
from codefix.packages.python.environment import PythonTool
from codefix.packages.python.needs import Gathering, usual_files
from codefix.packages.python.pins import raise_pins, ranges_of
from codefix.packages.python.planning import Resolver, declare, make_room
from codefix.packages.python.programs import FETCH_UV
from codefix.packages.python.projects import PROJECT_FILES, read_project
from codefix.packages.python.requirements import (
    Reader,
    includes,
    is_requirements_file,
    lines_of,
    load,
    parse_requirement,
    reachable,
)


class Pip(PythonTool):
    name = "pip"

    def find(self, folder: Folder) -> Manifests | None:
        gathering = Gathering(folder)
        gathering.add_tested_project()
        is_part = basename(folder.path) in ("test", "tests", "requirements")  # of the one above
        for path in [] if is_part and not folder.has(*PROJECT_FILES) else usual_files(folder):
            gathering.add_file(path)
        needs = gathering.needs
        is_needed = needs.requirements or needs.pytest or needs.problem
        return gathering.manifests(self.name) if is_needed else None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        """The named file comes first, then all that are installed or compiled with it."""
        path, tree = folder / name, folder.tree
        if name not in PROJECT_FILES and not is_requirements_file(path):
            return None
        is_part = basename(folder.path) == "requirements"
        root = Folder(tree, dirname(folder.path) or ".") if is_part else folder
        inputs = cache(partial(_inputs, tree.read, tree.paths))
        together = [*usual_files(root), *(root / one for one in PROJECT_FILES if root.has(one))]
        files = reachable([path, *(together if path in together else ())], inputs)
        near = (root / one for one in root.files if dirname(one) in ("", "requirements"))
        for other in filter(is_requirements_file, near):
            if not set(theirs := reachable([other], inputs)).isdisjoint(files):
                files += theirs
        return Manifests(self.name, root.path, tuple(dict.fromkeys(files)), fetch=FETCH_UV)

    def versions(self, site: Site, package: str) -> Sequence[str]:
        """Where nothing pins the package, the lowest that its range allows."""
        paths = site.manifests.files
        written = ranges_of(site, paths, package)
        for version_of in (ranges.exact, ranges.floor):
            if found := list(filter(None, map(version_of, written))):
                return found
        if is_resolved(load(site.read, paths[0]), paths):
            return []
        name = canonicalize_name(package)
        return [entry.version for entry in _fresh_install(site) if entry.name == name]

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        paths, name = site.manifests.files, canonicalize_name(goal.name)
        resolved = [path for path in paths if is_resolved(load(site.read, path), paths)]
        by_hand = [path for path in paths if path not in resolved]
        notes = []
        for path in resolved:
            entries = entries_in(load(site.read, path).text)
            if any(one.name == name and goal.is_vulnerable(one.version) for one in entries):
                files = [load(site.read, one) for one in _installed_with(site, path, resolved)]
                inputs = reachable([path], partial(_inputs, site.read, paths))
                sources = [load(site.read, one) for one in inputs if one in by_hand]
                plan = upgrade_resolved(site, goal, files, sources)
                notes += plan.notes + declare(site, [one.path for one in sources], goal, plan.moves)
                notes += make_room(site, by_hand, plan.moves)
        written = ranges_of(site, paths, name)
        if pinned := list(filter(None, map(ranges.exact, written))):
            # A range beside a pin, such as a library's own, is left as wide as it is.
            moves = {
                Entry(goal.name, version): Entry(goal.name, goal.target(version))
                for version in filter(goal.is_vulnerable, pinned)
            }
            return notes + make_room(site, by_hand, moves)
        if any(map(ranges.floor, written)):
            return raise_pins(site, by_hand, goal.name, partial(_target, goal))
        plan = _resolver(site).plan(goal, _fresh_install(site))
        return plan.notes + make_room(site, by_hand, plan.moves)


def _target(goal: Goal, written: str) -> str | None:
    floor = ranges.floor(written)
    return goal.target(floor) if floor and goal.is_vulnerable(floor) else None


def _inputs(read: Reader, paths: Collection[str], path: str) -> list[str]:
    """The files that one includes, or is compiled from."""
    with suppress(PackageError):  # An upgrade says so, when it comes to read the file.
        if basename(path) not in PROJECT_FILES:
            document = load(read, path)
            included = [one for one, _ in includes(document) if one in paths]
            return included + Header(document).sources(paths)
    return []


def _installed_with(site: Site, path: str, resolved: Sequence[str]) -> list[str]:
    links = {one: [to for to, _ in includes(load(site.read, one))] for one in resolved}
    return reachable(
        [path], lambda one: (o for o in resolved if o in links[one] or one in links[o])
    )


def _resolver(site: Site) -> Resolver:
    files = (one for one in site.manifests.files if basename(one) not in PROJECT_FILES)
    lines = (line for path in files for line in lines_of(load(site.read, path).text))
    return Resolver(site, preamble=[*dict.fromkeys(one.text for one in lines if one.names_index)])


def _fresh_install(site: Site) -> list[Entry]:
    paths = site.manifests.files
    wanted = list(_requirements(site, paths[0], constrains=False))
    if not wanted:
        return []
    limits = [line for path in paths for line in _requirements(site, path, constrains=True)]
    return _resolver(site).newest(wanted, limits)


def _requirements(site: Site, start: str, *, constrains: bool) -> Iterator[str]:
    """Those of a file and its includes, or else only what its `-c` files hold."""

    def included(path: str, *, constraining: bool = False) -> list[str]:
        found = [] if basename(path) in PROJECT_FILES else includes(load(site.read, path))
        return [one for one, kind in found if kind == constraining]

    starts = included(start, constraining=True) if constrains else [start]
    for document in (load(site.read, path) for path in reachable(starts, included)):
        if basename(document.path) in PROJECT_FILES:
            project = read_project(document)
            lists = (*project.extras.values(), *project.groups.values())
            yield from filter(parse_requirement, (line for items in lists for line in items))
            continue
        for line in lines_of(document.text):
            if requirement := line.requirement:
                yield str(requirement)
            elif line.option[0] in ("", "-e", "--editable"):
                raise PackageError(f"only a build would tell what `{line.text[:80]}` brings in")
