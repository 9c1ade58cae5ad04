"""Finds the test suites that cover some files, and runs one."""

from collections.abc import Iterable
from functools import cache
from pathlib import PurePosixPath

from codefix.folders import Folder
from codefix.gate.interface import Suite
from codefix.gate.pins import is_requirements_file
from codefix.gate.runners import DETECTED, RUNNERS, command
from codefix.gate.runners.interface import Job
from codefix.gate.runs import Run
from codefix.languages import language_of
from cypherfix_core.records.repositories import Tree

_VENDORED = {"node_modules", "vendor", "site-packages"}


def detect_suites(tree: Tree, paths: Iterable[str], test_command: str | None) -> tuple[Suite, ...]:
    """The suites at each file's nearest project root; without paths, at the outermost roots."""
    if test_command:
        return (command.suite_for(test_command, Folder(tree, ".")),)

    @cache
    def suites_at(path: PurePosixPath, language: str | None) -> list[Suite]:
        folder = Folder(tree, str(path))
        found: dict[tuple[str, ...], Suite] = {}
        for runner in DETECTED:
            fits = language is None or language in runner.languages
            if fits and runner.languages not in found and (suite := runner.detect(folder)):
                found[runner.languages] = suite
        return list(found.values())

    suites: list[Suite] = []
    if paths := list(paths):
        for path in paths:
            outwards = (
                suites_at(folder, _language(path)) for folder in PurePosixPath(path).parents
            )
            suites += next(filter(None, outwards), [])
    else:
        covered: set[tuple[PurePosixPath, tuple[str, ...]]] = set()
        for folder in sorted({f for path in tree.paths for f in PurePosixPath(path).parents}):
            for suite in () if _VENDORED.intersection(folder.parts) else suites_at(folder, None):
                languages = RUNNERS[suite.runner].languages
                if not any((outer, languages) in covered for outer in folder.parents):
                    covered.add((folder, languages))
                    suites.append(suite)
    return tuple(dict.fromkeys(suites))


def run_suite(job: Job) -> Run:
    return RUNNERS[job.suite.runner].run(job)


def _language(path: str) -> str | None:
    """None for a file that any suite may read or run: a template, a setting, a script."""
    language = "python" if is_requirements_file(path) else language_of(path)
    return None if language in ("bash", "c", "cpp") else language
