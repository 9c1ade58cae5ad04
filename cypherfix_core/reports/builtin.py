"""The built-in scan: Bandit over every Python file of a repository."""

import re
from collections.abc import Set
from pathlib import PurePosixPath

from msgspec.structs import replace

from cypherfix_core.prose import note
from cypherfix_core.reports.formats import bandit
from cypherfix_core.reports.interface import Gap, Reading, Report, Scan, Target
from cypherfix_core.reports.normalising import make_report
from cypherfix_core.reports.scan import UnscannableError, can_scan, find_issues
from cypherfix_core.reports.tying.paths import is_installed_code
from cypherfix_core.reports.vocabulary.bandit_rules import observe

SCOPE = "built-in"

_ASSERT = "B101"
_NO_PYTHON = Gap("no Python files: the built-in scan reads no other language")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:tests?|testing)/|(?:test_[^/]*|tests?|conftest)\.py$)|_tests?\.py$"
)


def scan_tree(target: Target, path: str) -> Report:
    """`path` is only the name that the report is listed under."""
    files = sorted(filter(can_scan, [*target.tree.paths, *target.tree.misnamed]))
    environments = {
        file.parent for file in map(PurePosixPath, target.tree.paths) if file.name == "pyvenv.cfg"
    }
    observations, skipped, asserts = [], [], 0
    scanned, gaps = set(), [] if files else [_NO_PYTHON]
    for file in files:
        if folder := _foreign_folder(file, environments):
            skipped.append(f"{folder}/")
            continue
        try:
            if file in target.tree.misnamed:
                raise UnscannableError("its name is not UTF-8")
            if (content := target.tree.read(file)) is None:
                raise UnscannableError("kept in LFS or too large")
            issues = find_issues(content)
        except UnscannableError as error:
            gaps.append(Gap(f"not scanned ({error})", file))
            continue
        scanned.add(file)
        for issue in issues:
            if _is_assert_in_test(issue.rule, file):
                asserts += 1
            else:
                observations.append(observe(issue, file, {}))
    notes = [
        *note("file", "skipped as vendored or installed code", skipped),
        *note("result", "set aside (assert in a test file)", asserts),
    ]
    # It sees the whole tree, so a file that it names nowhere is gone.
    scan = Scan(tool=bandit.NAME, is_whole=True, unread=frozenset(files) - scanned)
    reading = Reading(len(observations) + asserts, observations, notes, [scan], gaps=gaps)
    return make_report(path, bandit.NAME, SCOPE, reading, [replace(target, named=True)])


def leaves_out(rule: str, path: str) -> bool:
    """Whether a Bandit report can have this finding where the built-in scan stays silent."""
    return _is_assert_in_test(rule, path) or bool(_foreign_folder(path, frozenset()))


def _is_assert_in_test(rule: str, path: str) -> bool:
    return rule == _ASSERT and bool(_TEST_FILE.search(path))


def _foreign_folder(file: str, environments: Set[PurePosixPath]) -> PurePosixPath | None:
    folders = PurePosixPath(file).parents[-2::-1]  # from the top down, without the root
    return next((f for f in folders if f in environments or is_installed_code(f.name)), None)
