"""Projects that Poetry locks."""

import json
import re
from collections.abc import Iterator, Sequence
from posixpath import basename

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Manifests, PackageError, Workdir, failure
from codefix.packages.python import ranges
from codefix.packages.python.environment import PythonTool
from codefix.packages.python.lockfiles import LockedPackage, Lockfile
from codefix.packages.python.needs import NeedsCollector
from codefix.packages.python.planning import Resolution, declare
from codefix.packages.python.programs import NeedsBuild, UnsatisfiableError, fetch_poetry, work_file
from codefix.packages.python.projects import PROJECT_FILES, git_address, poetry_requirements
from codefix.packages.python.requirements import load
from codefix.packages.tables import Table, table, tables
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.requirements import parse_requirement

# A Poetry rewrites a lockfile in its own format, so each format gets one that writes it.
_POETRY_FOR = {"1.1": "1.2.2", "2.0": "1.8.5", "2.1": "2.5.1"}
_FORMAT = re.compile(r'^lock-version = "([^"]*)"', re.MULTILINE)
_FILES = re.compile(r'^"?([\w.-]+)"? = \[(?:\]|\n(?:.*\n)*?\])', re.MULTILINE)
_HASH = re.compile(r"sha\d+:\w+")
_ENV = {
    "POETRY_VIRTUALENVS_CREATE": "false",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
}
# Poetry has no setting against building a package to learn what it requires.
_WITHOUT_BUILDS = """
import json, os, re, sys
from poetry.console.application import main
from poetry.inspection import info

def from_the_lockfile(path):
    name, _, version = path.name.rpartition("-")
    name = re.sub(r"[-_.]+", "-", name).lower()
    if (requires := locked.get(f"{name} {version}")) is None:
        print("would build:", path.name, flush=True)
        os._exit(1)
    return info.PackageInfo(name=name, version=version, requires_dist=requires)

with open(sys.argv.pop(1)) as file:
    locked = json.load(file)
assert info.get_pep517_metadata
info.get_pep517_metadata = from_the_lockfile
sys.exit(main())
"""


class Poetry(PythonTool):
    name = "poetry"

    def find(self, folder: Folder) -> Manifests | None:
        """uv installs the locked versions, many times faster than Poetry would."""
        if not (folder.has("poetry.lock") and folder.has("pyproject.toml")):
            return None
        collector = NeedsCollector(folder)
        collector.files.append(folder / "poetry.lock")
        collector.add_project(folder.path)
        try:
            lock = Lockfile(load(folder.tree.read, folder / "poetry.lock"), _locked)
            needs = collector.needs
            needs.constraints += _constraints(lock)
            needs.requirements = [_at_locked_commit(lock, line) for line in needs.requirements]
            needs.requirements += [f"--extra-index-url {url}" for url in _indexes(lock)]
        except PackageError as error:
            collector.needs.problem = str(error)
        return collector.manifests(self.name)

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        if name not in ("poetry.lock", "pyproject.toml") or not (found := self.find(folder)):
            return None
        formats = _FORMAT.findall(folder.text("poetry.lock"))
        poetry = _POETRY_FOR.get("".join(formats))
        return replace(found, fetch=poetry and fetch_poetry(poetry))

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        return _lock(workdir).versions(package)

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        before = _writable_lock(workdir)
        options = [f"--index={url}" for url in _indexes(before)]
        options.append("--index-strategy=unsafe-best-match")
        try:
            plan = before.plan(workdir, goal, options, _marker)
        except UnsatisfiableError as error:
            reason = f"no fixed {goal.name} fits, and Poetry has no overrides ({error})"
            raise PackageError(reason, error.output, is_final=error.is_final) from None
        if not plan.moves:
            return []
        projects = [path for path in workdir.manifests.files if basename(path) in PROJECT_FILES]
        notes = plan.notes + declare(workdir, projects, goal, plan.moves)
        before.save(workdir, _preferring(before, plan))
        with before.naming_python_conflicts(workdir, plan):
            _relock(workdir, before)
            return notes + _lock(workdir).check(before, plan)

    def relock(self, workdir: Workdir) -> None:
        _relock(workdir, _writable_lock(workdir))


def _lock(workdir: Workdir) -> Lockfile:
    return Lockfile(load(workdir.read, workdir.manifests.path("poetry.lock")), _locked)


def _writable_lock(workdir: Workdir) -> Lockfile:
    if (form := _format(lock := _lock(workdir))) not in _POETRY_FOR:
        known = ", ".join(_POETRY_FOR)
        raise PackageError(f"poetry.lock has format {form}, not one of {known}", is_final=True)
    return lock


def _format(lock: Lockfile) -> object:
    return table(lock.data, "metadata").get("lock-version")


def _locked(data: Table) -> LockedPackage:
    source = table(data, "source")
    index = source.get("url", "") if source.get("type", "legacy") == "legacy" else None
    requires = frozenset(map(canonicalize_name, table(data, "dependencies")))
    name = canonicalize_name(str(data.get("name")))
    return LockedPackage(name, str(data.get("version")), requires, index, data)


def _indexes(lock: Lockfile) -> list[str]:
    return sorted({one.index for one in lock.packages if one.index})


def _constraints(lock: Lockfile) -> Iterator[str]:
    last = table(lock.data, "metadata", "files")  # where format 1.1 has them
    files = {canonicalize_name(name): each for name, each in last.items()}
    from_indexes = (one.name for one in lock.packages if one.index is not None)
    for name in dict.fromkeys(from_indexes):
        copies = lock.copies(name)
        for copy in copies:
            marker = f" ; {_marker(copy, copies)}" if len(copies) > 1 else ""
            hashes = (
                str(one.get("hash"))
                for one in tables(copy.data.get("files", files.get(canonicalize_name(name))))
            )
            options = "".join(f" --hash={one}" for one in hashes if _HASH.fullmatch(one))
            yield f"{name}=={copy.version}{marker}{options}"


def _at_locked_commit(lock: Lockfile, line: str) -> str:
    """A branch or a tag may have moved since."""
    if (requirement := parse_requirement(line)) and requirement.url:
        for source in (table(one.data, "source") for one in lock.copies(requirement.name)):
            if commit := source.get("resolved_reference"):
                return line.replace(requirement.url, git_address(source.get("url"), commit, source))
    return line


def _marker(copy: LockedPackage, copies: Sequence[LockedPackage]) -> str:
    """Formats before 2.1 have none, so it is taken from the Pythons that later copies support."""
    if markers := copy.data.get("markers"):
        each = markers.values() if isinstance(markers, dict) else [markers]
        return " or ".join(f"({one})" for one in each)
    floors = [ranges.floor(str(one.data.get("python-versions"))) or "0" for one in copies]
    place = copies.index(copy)
    limits = [f"python_full_version < '{floor}'" for floor in floors[place + 1 :]]
    return " and ".join([f"python_full_version >= '{floors[place]}'", *limits])


def _preferring(lock: Lockfile, plan: Resolution) -> str:
    """Poetry keeps a locked version if it can, and reads that release's details afresh."""
    text = lock.text
    for old, new in plan.moves.items():
        spelled = next(one.data["name"] for one in lock.copies(old.name))
        heading = f'[[package]]\nname = "{spelled}"\nversion = "'
        text = text.replace(f'{heading}{old.version}"', f'{heading}{new.version}"')
    return text


def _relock(workdir: Workdir, lock: Lockfile) -> None:
    options = [] if _format(lock) == "2.1" else ["--no-update"]
    locked = {f"{one.name} {one.version}": list(_requirements(one)) for one in lock.packages}
    known = work_file(workdir, "locked.json", json.dumps(locked))
    command = ("lock", "--no-plugins", "--no-interaction", "--no-ansi", *options)
    ran = workdir.attempt("poetry-python", "-I", "-c", _WITHOUT_BUILDS, known, *command, env=_ENV)
    if needs_build := re.search(r"would build: (\S+)", ran.output):
        raise NeedsBuild(needs_build[1], "").error()
    if ran.failed:
        error = failure("poetry", ran)
        why = re.search(r"(?s)(?:(The current project's)|Because ).*solving failed", error.output)
        if not why:
            raise error
        said = f"poetry failed: {' '.join(why[0].split())[:500]}"
        raise UnsatisfiableError(said, error.output, is_final=bool(why[1]))  # its Python's fault
    lock.save(workdir, _without_churn(lock, _lock(workdir)))


def _requirements(package: LockedPackage) -> Iterator[str]:
    return poetry_requirements(table(package.data, "dependencies"))


def _facts(data: Table) -> list[object]:
    return [data.get(key) for key in ("optional", "groups", "markers")]


def _without_churn(before: Lockfile, after: Lockfile) -> str:
    """The first line names the Poetry that the project uses. Format 1.1 has its hashes last."""
    text = after.keeping(before, _facts)
    if "[[package]]" in text:
        text = before.text.partition("[[package]]")[0] + text[text.index("[[package]]") :]
    text, heading, files = text.partition("\n[metadata.files]\n")
    old = before.text.partition("\n[metadata.files]\n")[2]
    kept = {
        canonicalize_name(found[1]): found[0]
        for found in _FILES.finditer(old)
        if before.versions(found[1]) == after.versions(found[1])
    }
    return (
        text + heading + _FILES.sub(lambda one: kept.get(canonicalize_name(one[1]), one[0]), files)
    )
