"""Requirements files, and projects that have no lockfile."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, partial
from posixpath import basename, dirname, relpath

from packaging.utils import canonicalize_name

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Manifests, PackageError, Workdir
from codefix.packages.python.compiled import Header, is_resolved, recompile, upgrade_resolved
from codefix.packages.python.entries import entries_in
from codefix.packages.python.environment import PythonTool
from codefix.packages.python.handwritten import HandwrittenUpgrade, written_versions
from codefix.packages.python.needs import NeedsCollector, is_usual_file, usual_files
from codefix.packages.python.planning import declare, widen_ranges
from codefix.packages.python.programs import FETCH_UV
from codefix.packages.python.projects import MAIN, PROJECT_FILES, read_project
from codefix.packages.python.requirements import (
    Reader,
    includes,
    is_requirements_file,
    load,
    reachable,
)
from codefix.packages.python.runtimes import sandbox_python
from codefix.packages.python.selections import Selection, fresh_installs, named
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.requirements import parse_requirement

_PARTS = ("test", "tests", "requirements")


class Pip(PythonTool):
    name = "pip"

    def find(self, folder: Folder) -> Manifests | None:
        collector = NeedsCollector(folder)
        collector.add_project(folder.path)
        for path in [] if _is_part(folder) else usual_files(folder):
            collector.add_file(path)
        needs = collector.needs
        is_needed = needs.requirements or needs.pytest or needs.problem
        return collector.manifests(self.name) if is_needed else None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        """The named file comes first, then all that are installed or compiled with it."""
        path, tree = folder / name, folder.tree
        if name not in PROJECT_FILES and not is_requirements_file(path):
            return None
        root = Folder(tree, dirname(folder.path) or ".") if _is_part(folder) else folder
        inputs = cache(partial(_inputs, tree.read, tree.paths))
        together = [*usual_files(root), *(root / one for one in PROJECT_FILES if root.has(one))]
        is_usual = path in reachable(together, inputs)
        files = reachable([path, *(together if is_usual else ())], inputs)
        near = (root / one for one in root.files if dirname(one) in ("", *_PARTS))
        for other in filter(is_requirements_file, near):
            if not set(theirs := reachable([other], inputs)).isdisjoint(files):
                files += theirs
        collector = NeedsCollector(root)
        for one in filter(is_requirements_file, files):
            collector.add_file(one)
        files += (one for one in collector.files if basename(one) in PROJECT_FILES)  # as by `-e .`
        return Manifests(self.name, root.path, tuple(dict.fromkeys(files)), fetch=FETCH_UV)

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        """Where nothing pins the package, the lowest that its range allows."""
        paths = workdir.manifests.files
        if written := written_versions(workdir, package):
            return written
        if is_resolved(load(workdir.read, paths[0]), paths):
            return []
        extras = tuple(_extras(workdir, paths[0])) if basename(paths[0]) in PROJECT_FILES else None
        installs = fresh_installs(workdir, Selection(paths[:1], extras), sandbox_python(workdir))
        name = canonicalize_name(package)
        found = [one.version for each in installs for one in each.before if one.name == name]
        for install in () if found else installs:
            for doubt in install.resolver.unchecked(*install.requirements.unread):
                raise PackageError(f"cannot tell whether {paths[0]} brings in {name}. {doubt}")
        return list(dict.fromkeys(found))

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        paths, name = workdir.manifests.files, canonicalize_name(goal.name)
        resolved = [path for path in paths if is_resolved(load(workdir.read, path), paths)]
        by_hand = [path for path in paths if path not in resolved]
        rest = HandwrittenUpgrade(workdir, goal, by_hand, _selections(workdir, by_hand, name))
        notes: list[str] = []
        told: set[str] = set()
        for path in resolved:
            entries = entries_in(load(workdir.read, path).text)
            if any(one.name == name and goal.is_vulnerable(one.version) for one in entries):
                files = [
                    load(workdir.read, one) for one in _installed_with(workdir, path, resolved)
                ]
                inputs = reachable([path], partial(_inputs, workdir.read, paths))
                sources = [load(workdir.read, one) for one in inputs if one in by_hand]
                plan = upgrade_resolved(workdir, goal, files, sources)
                notes += plan.notes + declare(
                    workdir, [one.path for one in sources], goal, plan.moves
                )
                notes += widen_ranges(workdir, by_hand, plan.moves)
                told.update(one.name for one in plan.moves)
        return notes + rest.run(told)

    def relock(self, workdir: Workdir) -> None:
        """Each file that is made from the named one, after those that it is made from itself."""
        paths = workdir.manifests.files
        inputs = {one: reachable([one], partial(_inputs, workdir.read, paths)) for one in paths}
        for path in sorted(paths, key=lambda one: len(inputs[one])):
            if paths[0] in inputs[path] and is_resolved(
                document := load(workdir.read, path), paths
            ):
                recompile(workdir, document)


def _is_part(folder: Folder) -> bool:
    """Whether its requirements belong to the project in the folder above."""
    return basename(folder.path) in _PARTS and not folder.has(*PROJECT_FILES)


def _inputs(read: Reader, paths: Collection[str], path: str) -> list[str]:
    """The files that one includes, or is compiled from."""
    with suppress(PackageError):  # An upgrade says so, when it comes to read the file.
        if basename(path) not in PROJECT_FILES:
            document = load(read, path)
            included = [one for one, _ in includes(document) if one in paths]
            return included + Header(document).sources(paths)
    return []


def _installed_with(workdir: Workdir, path: str, resolved: Sequence[str]) -> list[str]:
    links = {one: [to for to, _ in includes(load(workdir.read, one))] for one in resolved}
    return reachable(
        [path], lambda one: (o for o in resolved if o in links[one] or one in links[o])
    )


def _selections(workdir: Workdir, by_hand: Sequence[str], package: str) -> list[Selection]:
    """The usual files together, and each alone: that one may run on an older Python."""
    paths, root = workdir.manifests.files, workdir.manifests.root
    documents = [load(workdir.read, one) for one in paths if basename(one) not in PROJECT_FILES]
    parts = {path for one in documents for path, constrains in includes(one) if constrains}
    parts.update(path for one in documents for path in Header(one).sources(paths))
    alone = [one.path for one in documents if one.path in by_hand and one.path not in parts]
    own = [one for one in map(workdir.manifests.path, PROJECT_FILES) if one in paths]
    project = tuple(own[:1])
    together = (
        *(one.path for one in documents if is_usual_file(relpath(one.path, root))),
        *project,
    )
    found = [Selection(together)] if not {*alone, *project}.isdisjoint(together) else []
    found += (Selection((path,)) for path in alone)
    if extras := {name: lines for one in own for name, lines in _extras(workdir, one).items()}:
        for name in (MAIN, *extras):
            requirements = [*filter(None, map(parse_requirement, extras.get(name, ())))]
            if name == MAIN or any(named(requirements, package)):
                found.append(Selection(project, (name,)))
        found.append(Selection(project, tuple(extras)))
    return list(dict.fromkeys(found))


def _extras(workdir: Workdir, path: str) -> dict[str, list[str]]:
    project = read_project(load(workdir.read, path))
    return {name: lines for name, lines in (project.extras | project.groups).items() if lines}
