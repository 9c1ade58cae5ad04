"""Knows by its name what a build leaves behind, as opposed to what a person would commit."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec import Struct
from pathspec import GitIgnoreSpec

from codefix.tools.paths import flaw_in
from cypherfix_core.records.repositories import Tree

_USUAL = GitIgnoreSpec.from_lines(
    """
    __pycache__/ *.py[cod] *.egg-info/ *.dist-info/ .eggs/ .tox/ .nox/ .venv/ venv/ .hypothesis/
    .*_cache/ .cache/ .*-cache/ .eslintcache *.tsbuildinfo node_modules/ .npm/ .next/ .gradle/
    .coverage .coverage.* coverage.xml coverage.json coverage.out lcov.info htmlcov/ .nyc_output/
    junit.xml *.log *.orig *.rej *.bak *.swp *.tmp *~ nohup.out .DS_Store
    build/ coverage/ dist/ target/
    """.split()  # noqa: SIM905
)


class _Rule(Struct, frozen=True):
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool

    def matches(self, path: str, is_folder: bool) -> bool:
        # pathspec also matches what is below a match, and marks that with a group. Git does not.
        match = self.regex.search(path)
        return bool(match and not match.lastgroup and (is_folder or not self.only_folders))


class Litter:
    """Only the base's .gitignore files count, because a command can write any other.

    It judges the last name of a path; whatever is below litter is litter too.
    """

    def __init__(self, base: Tree) -> None:
        self._base = base
        self._rules: dict[str, list[_Rule]] = {}

    def includes(self, path: str, is_folder: bool) -> bool:
        name = path.rpartition("/")[2] + "/" * is_folder
        return bool(flaw_in(path)) or _USUAL.match_file(name) or self.is_ignored(path, is_folder)

    def is_ignored(self, path: str, is_folder: bool) -> bool:
        """As in git, the last rule of the nearest file that has a say decides."""
        for folder in PurePosixPath(path).parents:
            prefix = f"{folder}/" if folder.name else ""
            for rule in self._rules_in(prefix):
                if rule.matches(path.removeprefix(prefix), is_folder):
                    return rule.ignores
        return False

    def _rules_in(self, prefix: str) -> list[_Rule]:
        if prefix not in self._rules:
            text = (self._base.read(f"{prefix}.gitignore") or b"").decode("utf-8-sig", "replace")
            self._rules[prefix] = list(filter(None, map(_parse, reversed(text.splitlines()))))
        return self._rules[prefix]


def _parse(line: str) -> _Rule | None:
    line = line.rstrip(" ")
    glob = re.sub(r"/\*\*\Z", "/**/*", line.removesuffix("/"))
    with suppress(ValueError, re.error):  # git passes over a malformed pattern, too
        for pattern in GitIgnoreSpec.from_lines([glob]).patterns:
            if pattern.regex:
                return _Rule(pattern.regex, bool(pattern.include), line.endswith("/"))
    return None
