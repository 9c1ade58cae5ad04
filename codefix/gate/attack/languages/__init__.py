"""Turns a harness into a command, in a sandbox with its project's code and installs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePosixPath
from posixpath import dirname

from msgspec.structs import replace

from codefix.gate.attack.interface import Program
from codefix.gate.attack.languages import go, java, javascript, python, shell
from codefix.gate.attack.languages.interface import Build, BuildError, Language, Project
from codefix.gate.interface import Failure, Workspace
from codefix.gate.suites.needs import altered_manifests, alters_python, in_one_sandbox
from codefix.packages.catalog import TOOLS, manifests_above
from codefix.packages.interface import Manifests
from codefix.source.edited import EditedTree
from codefix.source.folders import Folder
from codefix.source.languages import language_of
from cypherfix_core.records.changes import Edit, Harness
from cypherfix_core.records.repositories import Tree

LANGUAGES = tuple(module.LANGUAGE for module in (python, javascript, go, java, shell))
SUFFIXES = {suffix: language for language in LANGUAGES for suffix in language.suffixes}

_ASIDE = {"node_modules", "vendor", "testdata", "fixtures", "examples", "docs", "test", "tests"}


@contextmanager
def open_program(
    harness: Harness, workspace: Workspace, edits: Sequence[Edit], paths: Sequence[str]
) -> Iterator[Program | Failure]:
    """Compiles a harness against the tree plus these edits, or says why that fails."""
    own = SUFFIXES.get(PurePosixPath(harness.name).suffix.lower())
    if own is None:
        yield Failure(f"a harness's name must end in one of {', '.join(SUFFIXES)}", "")
        return
    reported = min(paths, key=lambda path: language_of(path) not in own.sources, default=None)
    # On the base, so that a change cannot move the harness to another folder.
    root, languages = find_project(workspace.tree, own, reported)
    project = Project(harness, Folder(EditedTree(workspace.tree, edits), root), reported)
    needed = _needs(project, languages)
    uses_venv = not alters_python(workspace.tree, edits)
    with workspace.sandbox_with(edits, needed, uses_venv=uses_venv) as ready:
        installs = ready.installs
        if installs.failures and altered_manifests(workspace.tree, edits):
            before = _needs(replace(project, root=Folder(workspace.tree, root)), languages)
            with workspace.sandbox_with((), before, uses_venv=uses_venv) as base:
                failure = installs.new_failure(base.installs)
            if failure:
                yield failure
                return
        missing = tuple(failure.reason for failure in installs.failures.values())
        yield _build(Build(project, ready.sandbox), own, languages, missing)


def find_project(tree: Tree, own: Language, reported: str | None) -> tuple[str, list[Language]]:
    """Returns the project's root, and the languages that the harness needs there."""
    if reported:
        folders = Folder(tree, dirname(reported) or ".").upward()
    else:
        places = {PurePosixPath(path).parent for path in tree.paths}
        outermost = sorted(places, key=lambda place: (len(place.parts), place))
        folders = [Folder(tree, str(one)) for one in outermost if _ASIDE.isdisjoint(one.parts)]
    its = [one for one in LANGUAGES if reported and language_of(reported) in one.sources]
    for kinds in (its or [own], LANGUAGES):
        for folder in folders:
            if found := [one for one in kinds if folder.has(*one.manifests)]:
                return folder.path, list(dict.fromkeys([*(its or found), own]))
    if not (its or own.sources):  # a script for a repository without a manifest
        present = set(map(language_of, tree.paths))
        its = [one for one in LANGUAGES if present.intersection(one.sources)]
    return ".", list(dict.fromkeys([*its, own]))


def _needs(project: Project, languages: Sequence[Language]) -> list[Manifests]:
    sources = {name for language in languages for name in language.sources}
    above = manifests_above(project.root.tree, project.root.path)
    installs = (one for one in above if sources.intersection(TOOLS[one.tool].languages))
    return [*(t for one in languages for t in one.tools(project)), *in_one_sandbox(installs)]


def _build(
    build: Build, own: Language, languages: Sequence[Language], missing: tuple[str, ...]
) -> Program | Failure:
    try:
        for language in languages:
            language.prepare(build)
        command = own.compile(build)
    except BuildError as error:
        return Failure("; ".join([error.failure.reason, *missing]), error.failure.output)
    return Program(build.sandbox, command, build.project.root.path, build.env, missing)
