"""Knows by its name what a build leaves behind, as opposed to what a person would commit."""

import re
from collections.abc import Iterator
from contextlib import suppress

from pathspec import GitIgnoreSpec

from codefix.tools.paths import flaw_in
from cypherfix_core.records.repositories import Tree

_USUAL = GitIgnoreSpec.from_lines(
    """
    __pycache__/ *.py[cod] *.egg-info/ *.dist-info/ .eggs/ .tox/ .nox/ .venv/ venv/ .hypothesis/
    .*_cache/ .cache/ .*-cache/ .eslintcache *.tsbuildinfo node_modules/ .npm/ .next/ .gradle/
    .coverage .coverage.* coverage.xml coverage.json coverage.out lcov.info htmlcov/ .nyc_output/
    junit.xml *.log *.orig *.rej *.bak *.swp *.tmp *~ nohup.out .DS_Store
    """.split()  # noqa: SIM905
)
# Source may live under these names too, so they are litter only where the base has no such folder.
_OUTPUT_FOLDERS = frozenset({"build", "coverage", "dist", "target"})


class Litter:
    """Only the base's .gitignore files count, because a command can write any other."""

    def __init__(self, base: Tree) -> None:
        self._base = base
        self._rules: dict[str, GitIgnoreSpec] = {}

    def includes(self, path: str, is_folder: bool) -> bool:
        """Judges the last name of a path that the repository does not hold."""
        entry = path + "/" * is_folder
        if flaw_in(path) or _USUAL.match_file(entry):
            return True
        return self.is_ignored(entry) or (is_folder and path.rpartition("/")[2] in _OUTPUT_FOLDERS)

    def is_ignored(self, entry: str) -> bool:
        """A folder ends with a slash. As in git, the nearest file that has a say decides."""
        for folder in _folders_above(entry):
            verdict = self._rules_in(folder).check_file(entry.removeprefix(folder)).include
            if verdict is not None:
                return verdict
        return False

    def _rules_in(self, folder: str) -> GitIgnoreSpec:
        if folder not in self._rules:
            self._rules[folder] = GitIgnoreSpec.from_lines(self._patterns(f"{folder}.gitignore"))
        return self._rules[folder]

    def _patterns(self, path: str) -> Iterator[str]:
        for line in (self._base.read(path) or b"").decode("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # git passes over a malformed pattern, too
                GitIgnoreSpec.from_lines([line])
                yield line


def _folders_above(entry: str) -> list[str]:
    """From the nearest to the root, as prefixes."""
    names = entry.rstrip("/").split("/")[:-1]
    return ["".join(f"{name}/" for name in names[:depth]) for depth in range(len(names), -1, -1)]
