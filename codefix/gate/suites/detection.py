"""Finds the test suites that cover some files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.gate.interface import Suite, Workspace
from codefix.gate.suites.needs import alters_python
from codefix.gate.suites.runners import DETECTED, RUNNERS, command
from codefix.packages.catalog import TOOLS, manifests_affected_by
from codefix.source.folders import Folder
from codefix.source.languages import language_of
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree

_VENDORED = {"node_modules", "vendor", "site-packages"}

_Finder = Callable[[PurePosixPath, str | None], list[Suite]]


def detect_suites(tree: Tree, paths: Iterable[str], test_command: str | None) -> tuple[Suite, ...]:
    """The suites at each file's nearest project root; without paths, at the outermost roots."""
    if test_command:
        return (command.suite_for(test_command, Folder(tree, ".")),)
    suites_at = cache(partial(_suites_at, tree))
    if paths := list(paths):
        return tuple(dict.fromkeys(s for path in paths for s in _covering(path, tree, suites_at)))
    return tuple(dict.fromkeys(_outermost(tree, suites_at)))


def as_run_for(
    edits: Sequence[Edit], suites: Sequence[Suite], workspace: Workspace
) -> Sequence[Suite]:
    """Bypasses the repository's own environment if the edits change its Python manifests."""
    if not (alters_python(workspace.tree, edits) and workspace.has_venv):
        return suites
    return [replace(suite, uses_venv=False) for suite in suites]


def _suites_at(tree: Tree, path: PurePosixPath, language: str | None) -> list[Suite]:
    folder = Folder(tree, str(path))
    found: dict[tuple[str, ...], Suite] = {}
    for runner in DETECTED:
        fits = language is None or language in runner.languages
        if fits and runner.languages not in found and (suite := runner.detect(folder)):
            found[runner.languages] = suite
    return list(found.values())


def _covering(path: str, tree: Tree, suites_at: _Finder) -> Iterator[Suite]:
    affected = manifests_affected_by(tree, path)
    members = [PurePosixPath(file).parent for one in affected for file in one.files]
    for language in TOOLS[affected[0].tool].languages if affected else [_language(path)]:
        outwards = (suites_at(folder, language) for folder in PurePosixPath(path).parents)
        yield from next(filter(None, outwards), [])
        # A workspace's members, bar those that run as a part of another folder's suite.
        yield from (s for one in members for s in suites_at(one, language) if s.root == str(one))


def _outermost(tree: Tree, suites_at: _Finder) -> Iterator[Suite]:
    covered: set[tuple[PurePosixPath, tuple[str, ...]]] = set()
    for folder in sorted({f for path in tree.paths for f in PurePosixPath(path).parents}):
        for suite in () if _VENDORED.intersection(folder.parts) else suites_at(folder, None):
            languages = RUNNERS[suite.runner].languages
            if not any((outer, languages) in covered for outer in folder.parents):
                covered.add((folder, languages))
                yield suite


def _language(path: str) -> str | None:
    """None for a file that any suite may read or run: a template, a setting, a script."""
    language = language_of(path)
    return None if language in ("bash", "c", "cpp") else language
