"""Projects and workspaces that uv locks."""

import json
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from packaging.utils import canonicalize_name

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Manifests, PackageError, Workdir
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.environment import PythonTool
from codefix.packages.python.lockfiles import LockedPackage, Lockfile
from codefix.packages.python.needs import NeedsCollector, for_tests
from codefix.packages.python.planning import Resolution, declare, is_release
from codefix.packages.python.programs import (
    NeedsBuild,
    UnsatisfiableError,
    needs_build_in,
    resolve_with_uv,
    uv_failure,
    work_file,
)
from codefix.packages.python.projects import PROJECT_FILES, strings, toml_of
from codefix.packages.python.requirements import TextFile, load
from codefix.packages.tables import Table, table, tables
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.requirements import parse_requirement
from sandbox.interface import CHECKOUT

_LOCAL = re.compile(r'(?m)^source = \{ (?:editable|virtual|directory|path) = "([^"]+)" \}')
_MEMBERS = re.compile(r"^members = \[([^\]]*)\]", re.MULTILINE)
_OVERRIDES = "override-dependencies"
_REVISION = re.compile(r"^revision = \d+\n", re.MULTILINE)

_ANY_VERSION = "9999"  # high enough for a plug-in that requires the project


class Uv(PythonTool):
    name = "uv"

    def find(self, folder: Folder) -> Manifests | None:
        if (root := _workspace(folder)) is None:
            return None
        collector = NeedsCollector(root)
        collector.files += [root / name for name in ("uv.lock", "uv.toml") if root.has(name)]
        collector.needs.pytest |= NeedsCollector(folder).needs.pytest
        lock = root.text("uv.lock")
        members = re.findall(r'"(.+?)"', "".join(_MEMBERS.findall(lock)))
        options = set()
        for path in _local_paths(root, lock):
            if path in root.tree.paths:  # a wheel that the repository carries
                collector.files.append(path)
                collector.needs.requirements.append(str(CHECKOUT / path))
            for project in collector.projects_at(path):
                if path == root.path or canonicalize_name(project.name) in members:
                    groups = (name for name, items in project.groups.items() if items)
                    options |= {f"--extra={name}" for name in for_tests(project.extras)}
                    options |= {f"--group={name}" for name in for_tests(groups)}
        collector.needs.sync = sorted(options)
        return collector.manifests(self.name)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        return self.find(folder) if name in ("uv.lock", "pyproject.toml") else None

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        return _lock(workdir).versions(package)

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        before = _lock(workdir)
        if not (plan := _plan(workdir, goal, before)).moves:
            return []
        projects = [path for path in workdir.manifests.files if basename(path) in PROJECT_FILES]
        notes = plan.notes + declare(workdir, projects, goal, plan.moves)
        with before.naming_python_conflicts(workdir, plan):
            _relock(workdir, before, plan.moves)
            return notes + _lock(workdir).check(before, plan)

    def relock(self, workdir: Workdir) -> None:
        _relock(workdir, _lock(workdir), {})


def _workspace(folder: Folder) -> Folder | None:
    if folder.has("pyproject.toml"):
        for root in folder.upward():
            is_locked = root.has("uv.lock") and root.has("pyproject.toml")
            if is_locked and folder.path in _local_paths(root, root.text("uv.lock")):
                return root
    return None


def _local_paths(root: Folder, lock: str) -> list[str]:
    return list(dict.fromkeys([root.path, *(root / path for path in _LOCAL.findall(lock))]))


def _lock(workdir: Workdir) -> Lockfile:
    return Lockfile(load(workdir.read, workdir.manifests.path("uv.lock")), _locked)


def _locked(data: Table) -> LockedPackage:
    lists = [data.get("dependencies"), *table(data, "optional-dependencies").values()]
    requires = frozenset(str(one.get("name")) for items in lists for one in tables(items))
    index = table(data, "source").get("registry")
    return LockedPackage(str(data.get("name")), str(data.get("version", "")), requires, index, data)


def _without_files(data: Table) -> Table:
    return {key: value for key, value in data.items() if key not in ("sdist", "wheels")}


def _indexes(lock: Lockfile) -> set[str]:
    return {one.index for one in lock.packages if one.index and "://" in one.index}


def _default_index(workdir: Workdir, lock: Lockfile) -> list[str]:
    """The one that the lockfile was made with, whatever mirror this machine prefers."""
    settings = table(
        toml_of(load(workdir.read, workdir.manifests.path("pyproject.toml"))), "tool", "uv"
    )
    if (path := workdir.manifests.path("uv.toml")) in workdir.manifests.files:
        settings = settings | toml_of(load(workdir.read, path))
    extra = [str(one.get("url")) for one in tables(settings.get("index")) if not one.get("default")]
    extra = [url.rstrip("/") for url in (*extra, *strings(settings.get("extra-index-url")))]
    others = sorted(url for url in _indexes(lock) if url.rstrip("/") not in extra)
    return [f"--default-index={url}" for url in others[:1]]


def _plan(workdir: Workdir, goal: UpgradeGoal, lock: Lockfile) -> Resolution:
    name = canonicalize_name(goal.name)
    settings = table(
        toml_of(load(workdir.read, workdir.manifests.path("pyproject.toml"))), "tool", "uv"
    )
    overrides = list(filter(None, map(parse_requirement, strings(settings.get(_OVERRIDES)))))
    others = [str(one) for one in overrides if canonicalize_name(one.name) != name]
    options = [
        *_default_index(workdir, lock),
        *(f"--index={url}" for url in sorted(_indexes(lock))),
    ]
    options += ["--index-strategy=unsafe-best-match"]  # only to plan: `uv lock` picks the index
    options += ["--overrides=" + work_file(workdir, "overrides.txt", "\n".join(others))]
    if len(others) < len(overrides):
        return lock.plan(workdir, goal, options, _marker, with_parents=False)
    try:
        return lock.plan(workdir, goal, options, _marker)
    except UnsatisfiableError:
        plan = lock.plan(workdir, goal, options, _marker, with_parents=False)
    if goal.left:
        raise PackageError(f"only an override would raise {name}, on every Python at once")
    override = f"{name}>={next(new.version for new in plan.moves.values() if new.name == name)}"
    _add_override(workdir, override)
    parents = (one.name for one in lock.packages if one.index and name in one.requires)
    plan.notes.append(
        f"No release of what requires {name} ({', '.join(sorted(set(parents)))}) fits the fixed "
        f"version, so `{override}` was added to `{_OVERRIDES}`. That sets their own limits aside: "
        "remove it when they have caught up."
    )
    return plan


def _add_override(workdir: Workdir, override: str) -> None:
    import tomlkit  # few upgrades need it

    document = load(workdir.read, workdir.manifests.path("pyproject.toml"))
    project = tomlkit.parse(document.text.replace("\r\n", "\n"))
    tools = project.setdefault("tool", tomlkit.table(is_super_table=True))
    tools.setdefault("uv", tomlkit.table()).setdefault(_OVERRIDES, tomlkit.array()).append(override)
    workdir.write(
        document.path, document.encode(project.as_string().replace("\n", document.newline))
    )


def _relock(workdir: Workdir, lock: Lockfile, moves: dict[PinnedRelease, PinnedRelease]) -> None:
    command = ["lock", *_default_index(workdir, lock)]
    command += [f"--upgrade-package={one}" for one in _wanted(lock, moves)]
    metadata = MetadataOverrides(workdir, lock, workdir.manifests.path("pyproject.toml"))
    while (ran := resolve_with_uv(workdir, *command)).failed:
        if (needs_build := needs_build_in(ran)) is None:
            raise uv_failure(ran)
        metadata.give(needs_build)
    after = _lock(workdir)
    after.save(workdir, metadata.withdraw(after.text))
    after = _lock(workdir)
    if _indexes(after) - _indexes(lock):
        raise PackageError("uv would record an index in uv.lock that it does not have now")
    lock.save(workdir, _in_the_format_of(lock, after.keeping(lock, _without_files)))


def _wanted(lock: Lockfile, moves: dict[PinnedRelease, PinnedRelease]) -> Iterator[str]:
    """uv lets go of every copy of a package that it upgrades, so the others are named too."""
    for name in dict.fromkeys(one.name for one in moves):
        for copy in lock.copies(name):
            version = moves.get(copy.entry, copy.entry).version
            yield PinnedRelease(name, version, marker=_marker(copy)).requirement(f"=={version}")


def _marker(copy: LockedPackage, _: Sequence[LockedPackage] = ()) -> str:
    return " or ".join(f"({one})" for one in strings(copy.data.get("resolution-markers")))


def _in_the_format_of(before: Lockfile, text: str) -> str:
    """Revisions only add to the format, so the uv that wrote the file need not rewrite it."""
    text = _REVISION.sub("".join(_REVISION.findall(before.text)), text, count=1)
    if "upload-time" in before.text:
        return text
    kept = r', upload_time = "\1"' if "upload_time" in before.text else ""
    return re.sub(r', upload-time = "([^"]*)"', kept, text)


class MetadataOverrides:
    """Tells `uv lock`, for one run, what it could otherwise learn only by building a package."""

    def __init__(self, workdir: Workdir, lock: Lockfile, root_project: str) -> None:
        self._workdir = workdir
        self._lock = lock
        self._root_project = root_project
        self._originals: dict[str, TextFile] = {}
        self._given: list[LockedPackage] = []

    def give(self, needs_build: NeedsBuild) -> None:
        """Raises `PackageError` when the lockfile does not know the answer either."""
        for package in (
            one for one in self._lock.copies(needs_build.name) if one not in self._given
        ):
            if not package.version:
                self._fix_version(package)
            elif is_release(package.entry, needs_build):
                document = self._open(self._root_project)
                self._workdir.write(
                    document.path, document.encode(document.text + _metadata(package))
                )
            else:
                continue
            self._given.append(package)
            return
        raise needs_build.error()

    def withdraw(self, lock: str) -> str:
        """Puts the projects back, and gives the lockfile's text without a trace of them."""
        for path, document in self._originals.items():
            self._workdir.write(path, document.encode(document.text))
        for one in self._given:
            named = f'name = "{one.name}"\n'
            lock = lock.replace(f'{named}version = "{_ANY_VERSION}"\n', named)
            hint = f'[[manifest.dependency-metadata]]\n{named}version = "{one.version}"\n'
            lock = re.sub(rf"{re.escape(hint)}(?:.+\n)*\n", "", lock)
        return lock.replace("[manifest]\n\n[[package]]", "[[package]]")

    def _fix_version(self, package: LockedPackage) -> None:
        """Makes up a version for a project whose build computes it: the lockfile has none."""
        import tomlkit  # few upgrades need it

        folder = next(iter(table(package.data, "source").values()), ".")
        document = self._open(self._workdir.manifests.path(f"{folder}/pyproject.toml"))
        data = toml_of(document)
        project = table(data, "project")
        project["dynamic"] = [key for key in strings(project.get("dynamic")) if key != "version"]
        project["version"] = _ANY_VERSION
        self._workdir.write(document.path, document.encode(tomlkit.dumps(data)))

    def _open(self, path: str) -> TextFile:
        document = load(self._workdir.read, path)
        self._originals.setdefault(path, document)
        return document


def _metadata(package: LockedPackage) -> str:
    return (
        f"\n[[tool.uv.dependency-metadata]]\nname = {json.dumps(package.name)}\n"
        f"version = {json.dumps(package.version)}\n"
        f"requires-dist = {json.dumps(list(_requirements(package.data)))}\n"
        f"provides-extras = {json.dumps(list(table(package.data, 'optional-dependencies')))}\n"
    )


def _requirements(data: Table) -> Iterator[str]:
    lists = {"": data.get("dependencies")} | table(data, "optional-dependencies")
    for extra, items in lists.items():
        for one in tables(items):
            markers = [f"({one['marker']})"] if "marker" in one else []
            markers += [f"extra == '{extra}'"] if extra else []
            extras = frozenset(strings(one.get("extra")))
            yield PinnedRelease(one["name"], "", extras, " and ".join(markers)).requirement("")
