"""Gathers what a project's tests need from its files, and sets the repository's own code apart."""

import re
from collections.abc import Collection, Iterable
from posixpath import dirname, normpath

import msgspec
from packaging.utils import canonicalize_name

from codefix.packages.interface import Manifests, PackageError
from codefix.packages.python import layout
from codefix.packages.python.options import LocalProject, Needs
from codefix.packages.python.programs import FETCH_UV
from codefix.packages.python.projects import MAIN, PROJECT_FILES, ProjectMetadata, read_project
from codefix.packages.python.requirements import includes, load
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.requirements import lines_of, parse_requirement
from sandbox.interface import CHECKOUT

_FOR_TESTS = re.compile(r"(unit-?|py)?test(s|ing)?|dev(el(op(ment)?)?)?")
_USUAL = r"(tests?|testing|dev|development)"
_USUAL_FILES = re.compile(
    rf"(tests?/)?requirements\.txt|requirements[-_.]{_USUAL}\.txt|{_USUAL}[-_]requirements\.txt"
    rf"|requirements/(base|common|main|requirements|local|{_USUAL})\.txt"
)
_LOCAL = re.compile(r"(?:[\w.-]+ ?@ ?(?=file:|\.))?(?:file:)?([^\[\s;#]+)(?:\[([^\]]*)\])?")
_VERSION = re.compile(r"""^__version__\b[^=\n]*= *["'](\d[\w.]*)["']""", re.MULTILINE)


def usual_files(folder: Folder) -> list[str]:
    """The requirements files that a project's tests are installed from."""
    return [folder / name for name in folder.files if is_usual_file(name)]


def is_usual_file(name: str) -> bool:
    return bool(_USUAL_FILES.fullmatch(name))


def for_tests(names: Iterable[str]) -> list[str]:
    return [name for name in names if _FOR_TESTS.fullmatch(canonicalize_name(name))]


class NeedsCollector:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._tree = folder.tree
        self._seen: set[tuple[str, ...]] = set()
        self._projects: dict[str, list[ProjectMetadata]] = {}
        self._homes: dict[str, str] = {}  # of the repository's projects, by name
        self.files: list[str] = []
        self.needs = Needs(pytest=_wants_pytest(folder))
        if self.needs.pytest and layout.configures_coverage(folder):
            self.needs.requirements.append("pytest-cov")

    def manifests(self, tool: str) -> Manifests:
        options = (msgspec.json.encode(self.needs).decode(),)
        files = tuple(dict.fromkeys(self.files))
        return Manifests(tool, self._folder.path, files, options=options, fetch=FETCH_UV)

    def projects_at(self, path: str) -> list[ProjectMetadata]:
        """One for each file that describes the project there, which is noted as our own."""
        if path not in self._projects:
            folder = Folder(self._tree, path)
            files = [folder / name for name in PROJECT_FILES if folder.has(name)]
            self.files += files
            self._projects[path] = projects = list(map(self._project, files))
            if name := next((one.name for one in projects if one.name), None):
                self._homes[canonicalize_name(name)] = path
                self.needs.own.append(_own(folder, name, projects))
        return self._projects[path]

    def add_project(self, path: str, chosen: Collection[str] | None = None) -> None:
        """With the chosen extras and groups, or else with those that tests need."""
        for project in self.projects_at(path):
            self._add_project(path, for_tests(project.extras) if chosen is None else chosen)
            for group in for_tests(project.groups) if chosen is None else chosen:
                self._add_group(path, group)

    def add_file(self, path: str, *, constrains: bool = False) -> None:
        if not self._is_new("file", path, str(constrains)):
            return
        try:
            document = load(self._tree.read, path)
        except PackageError as error:
            self.needs.problem = str(error)
            return
        self.files.append(path)
        for included, only_constrains in includes(document):
            self.add_file(included, constrains=constrains or only_constrains)
        for line in lines_of(document.text):
            option, value = line.option
            if line.names_index:
                self.needs.requirements.append(line.text)
            elif constrains:
                self.needs.constraints += [line.text] if line.requirement else []
            elif option in ("", "-e", "--editable"):
                self.add_line(value or line.text, self._folder.path, dirname(path))

    def _add_project(self, path: str, extras: Iterable[str]) -> None:
        for extra in map(canonicalize_name, (MAIN, *extras)):
            if self._is_new("extra", path, extra):
                for project in self.projects_at(path):
                    for line in _named(project.extras, extra):
                        self.add_line(line, path)

    def _add_group(self, path: str, group: str) -> None:
        if self._is_new("group", path, name := canonicalize_name(group)):
            for line in (
                one for each in self.projects_at(path) for one in _named(each.groups, name)
            ):
                if line.startswith("["):
                    self._add_group(path, line.strip("[]"))
                else:
                    self.add_line(line, path)

    def add_line(self, line: str, *bases: str) -> None:
        """A path in the line starts at one of the bases."""
        requirement = parse_requirement(line.partition(" --")[0])
        if requirement and (home := self._homes.get(canonicalize_name(requirement.name))):
            self._add_project(home, requirement.extras)
        elif (requirement and not requirement.url) or re.search(r"(?<!file)://", line):
            self.needs.requirements.append(line)
        elif local := _LOCAL.match(line):
            self._add_local([normpath(f"{base or '.'}/{local[1]}") for base in bases], local[2])

    def _add_local(self, places: list[str], extras: str | None) -> None:
        for place in places:
            if place in self._tree.paths:  # a wheel or an archive that the repository carries
                self.files.append(place)
                self.needs.requirements.append(str(CHECKOUT / place))
                return
            if Folder(self._tree, place).has(*PROJECT_FILES):
                self._add_project(place, (extras or "").replace(",", " ").split())
                return
        self.needs.problem = f"the requirement {places[0]} is no project of this repository"

    def _project(self, path: str) -> ProjectMetadata:
        try:
            return read_project(load(self._tree.read, path))
        except PackageError as error:
            self.needs.problem = str(error)
            return ProjectMetadata()

    def _is_new(self, *key: str) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _named(lists: dict[str, list[str]], name: str) -> list[str]:
    return [one for key, items in lists.items() if canonicalize_name(key) == name for one in items]


def _wants_pytest(folder: Folder) -> bool:
    modules = layout.test_modules(folder)
    return bool(modules) and (
        layout.configures_pytest(folder) or layout.needs_pytest(folder, modules)
    )


def _own(folder: Folder, name: str, projects: list[ProjectMetadata]) -> LocalProject:
    package = canonicalize_name(name).replace("-", "_")
    modules = ("/__init__", "/_version", "/version", "/__about__", "")
    texts = (folder.text(f"{top}{package}{one}.py") for top in ("src/", "") for one in modules)
    declared = (one.version for one in projects if one.version[:1].isdigit())
    in_code = (found[1] for text in texts if (found := _VERSION.search(text)))
    version = next(declared, None) or next(in_code, "0")
    points = {
        group: named for one in projects for group, named in one.entry_points.items() if named
    }
    return LocalProject(name, version, layout.import_roots(folder), points)
