"""The built-in scan: Bandit over a repository's Python, and the recipes' detectors over all."""

import re
from collections.abc import Iterator, Sequence, Set
from pathlib import PurePosixPath
from typing import Protocol

from msgspec.structs import replace

from cypherfix_core.file_roles import is_installed_code
from cypherfix_core.prose import note
from cypherfix_core.records.findings import Kind
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.formats import bandit
from cypherfix_core.reports.interface import Gap, Observation, Place, Reading, Report, Scan, Target
from cypherfix_core.reports.normalising import make_report
from cypherfix_core.reports.scan import Detection, UnscannableError, can_scan, find_issues
from cypherfix_core.reports.vocabulary.bandit_rules import Issue, observe
from cypherfix_core.weaknesses import classify, cwes_of

SCOPE = "built-in"
TOOL = "cypherfix"  # of what the detectors find

_ASSERT = "B101"
_NO_PROGRAM = Gap(
    "no Python, JavaScript, TypeScript, Java or Go: the built-in scan reads no other program",
    is_failure=False,
)
_NARROW = "outside Python, the built-in scan looks only for the flaws that recipes know"
_TEST_FILE = re.compile(
    r"(?:^|/)(?:(?:tests?|testing)/|(?:test_[^/]*|tests?|conftest)\.py$)|_tests?\.py$"
)


class Detectors(Protocol):
    """They are the recipes, which are in a higher layer, for the tree that is scanned."""

    def reads(self, path: str) -> bool: ...

    def is_program(self, path: str) -> bool:
        """As opposed to configuration."""

    def scan(self, path: str) -> list[Detection]:
        """Raises `UnscannableError`."""


def scan_tree(target: Target, path: str, detectors: Detectors) -> Report:
    """`path` is only the name that the report is listed under."""
    tree = target.tree
    names = sorted([*tree.paths, *tree.misnamed])
    files = [file for file in names if can_scan(file) or detectors.reads(file)]
    environments = {
        file.parent for file in map(PurePosixPath, tree.paths) if file.name == "pyvenv.cfg"
    }
    observations, skipped, gaps, asserts = [], [], [], 0
    by_bandit, by_detectors, unsure = set(), set(), set()
    for file in files:
        if folder := _foreign_folder(file, environments):
            skipped.append(f"{folder}/")
            continue
        try:
            issues = _issues(file, tree)
            by_bandit.add(file)
            kept = [issue for issue in issues if not _is_assert_in_test(issue.rule, file)]
            asserts += len(issues) - len(kept)
            observations += [observe(issue, file, {}) for issue in kept]
            found = detectors.scan(file) if detectors.reads(file) else []
            by_detectors.add(file)
        except UnscannableError as error:
            gaps.append(Gap(f"not scanned ({error})", file))
            continue
        new = list(_missed_by_bandit(found, issues))
        observations += [_observe(one, file) for one in new if one.is_certain]
        unsure |= {(one.weakness.value, file) for one in new if not one.is_certain}
    programs = list(filter(detectors.is_program, files))
    notes = [
        *note("file", "skipped as vendored or installed code", skipped),
        *note("result", "set aside (assert in a test file)", asserts),
        *([] if all(map(can_scan, programs)) else [_NARROW]),
    ]
    # It sees the whole tree, so a file that it names nowhere is gone.
    scans = [
        Scan(tool=bandit.NAME, is_whole=True, unread={*filter(can_scan, files)} - by_bandit),
        Scan(tool=TOOL, is_whole=True, unread={*files} - by_detectors, unsure=unsure),
    ]
    gaps += [] if programs else [_NO_PROGRAM]
    reading = Reading(len(observations) + asserts, observations, notes, scans, gaps=gaps)
    format_name = bandit.NAME if any(map(can_scan, files)) else TOOL
    return make_report(path, format_name, SCOPE, reading, [replace(target, named=True)])


def _issues(file: str, tree: Tree) -> list[Issue]:
    if file in tree.misnamed:
        raise UnscannableError("its name is not UTF-8")
    if not can_scan(file):
        return []
    if (content := tree.read(file)) is None:
        raise UnscannableError("kept in LFS or too large")
    return find_issues(content)


def _missed_by_bandit(found: Sequence[Detection], issues: Sequence[Issue]) -> Iterator[Detection]:
    for one in found:
        alike = [issue for issue in issues if classify(bandit.NAME, issue.rule) == one.weakness]
        if not any(one.touches(issue.line, issue.end_line) for issue in alike):
            yield one


def _observe(found: Detection, file: str) -> Observation:
    return Observation(
        kind=Kind.CODE,
        tool=TOOL,
        rule=found.weakness.value,
        title=found.description[:1].upper() + found.description[1:],
        severity=found.severity,
        place=Place(path=file, line=found.line, end_line=found.end_line),
        weakness=found.weakness.value,
        cwes=cwes_of(found.weakness)[:1],
    )


def leaves_out(rule: str, path: str) -> bool:
    """Whether a Bandit report can have this finding where the built-in scan stays silent."""
    return _is_assert_in_test(rule, path) or bool(_foreign_folder(path, frozenset()))


def _is_assert_in_test(rule: str, path: str) -> bool:
    return rule == _ASSERT and bool(_TEST_FILE.search(path))


def _foreign_folder(file: str, environments: Set[PurePosixPath]) -> PurePosixPath | None:
    folders = PurePosixPath(file).parents[-2::-1]  # from the top down, without the root
    return next((f for f in folders if f in environments or is_installed_code(f.name)), None)
