"""The `proof` check: an added test fails on the base by an assertion, and passes with it."""

import re

from codefix.gate.interface import BaseTests, Candidate, Suite, TestStatus, Workspace
from codefix.gate.scope.weakening import adds_tests
from codefix.gate.sources import text_of
from codefix.gate.suites.detection import as_run_for, detect_suites
from codefix.gate.suites.running import run_with
from codefix.gate.suites.runs import Run
from codefix.source.edited import EditedTree
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Check, Result

# A test that depends on these may fail by luck, so it has to fail twice.
_CHANCE = re.compile(
    r"random|\b(?:secrets|uuid|time|datetime|threading|hypothesis|Date|performance|setTimeout)\b"
)


def check_proof(candidate: Candidate, workspace: Workspace, runs: dict[Suite, Run]) -> Check:
    """`runs` are those already made with the change, which need not be made again."""
    added = [edit.path for edit in candidate.edits if is_test_file(edit.path) and adds_tests(edit)]
    if not added:
        return _check(Result.SKIPPED, "the change adds no regression test")
    # The change may bring the repository's first test, or its first for pytest.
    found = detect_suites(
        EditedTree(workspace.tree, candidate.edits), added, workspace.test_command
    )
    suites = as_run_for(candidate.edits, found, workspace)
    fixed = {s: runs.get(s) or run_with(candidate.edits, s, workspace) for s in suites}
    trials = [_prove(candidate, suite, workspace, run) for suite, run in fixed.items()]
    trials.append(_check(Result.SKIPPED, f"found no way to run {listed(added)}"))
    order = (Result.FAILED, Result.PASSED, Result.SKIPPED)
    return min(trials, key=lambda check: order.index(check.result))


def _prove(candidate: Candidate, suite: Suite, workspace: Workspace, fixed: Run) -> Check:
    base = workspace.base_tests(suite)
    if obstacle := _obstacle(suite, base, fixed):
        return obstacle
    new = (fixed.outcomes or {}).keys() - (base.outcomes or {}).keys()
    tests_only = [edit for edit in candidate.edits if is_test_file(edit.path)]
    passing = fixed.named(TestStatus.PASSED) - base.named(TestStatus.FAILED, TestStatus.ERROR)
    only = new & passing
    unfixed = run_with(tests_only, suite, workspace, only=only)
    proving = only & unfixed.named(TestStatus.FAILED)
    extends_old = any(edit.before for edit in tests_only)
    if proving and extends_old:  # beside old tests, a new one may fail for want of them
        proving &= run_with(candidate.edits, suite, workspace, only=only).named(TestStatus.PASSED)
    not_run = only - unfixed.named(TestStatus.PASSED) - unfixed.failing
    if only and not proving and (extends_old or not_run):
        only, unfixed = set(), run_with(tests_only, suite, workspace)
    if not only:
        failed = passing & unfixed.named(TestStatus.FAILED)
        proving = failed & new or _sharpened(failed, suite, workspace)
    if proving and any(_CHANCE.search(text_of(edit.after)) for edit in tests_only):
        proving &= run_with(tests_only, suite, workspace, only=only).named(TestStatus.FAILED)
        if not proving:
            return _check(Result.FAILED, "the regression test fails on the base only sometimes")
    if proving:
        detail = "fails on the base by an assertion, and passes with the change"
        return _check(Result.PASSED, f"{listed(sorted(proving))} {detail}")
    if crashed := (only or passing) - unfixed.named(TestStatus.PASSED):
        detail = (
            f"{listed(sorted(crashed), most=3)} fails on the base by an error, not by an "
            "assertion; use only names that the base has, and assert that the attack has no effect"
        )
        return _check(Result.FAILED, detail, unfixed.ran.output)
    if idle := sorted(new & passing):
        return _check(Result.FAILED, f"{listed(idle)} passes without the fix too")
    return _check(Result.FAILED, f"{suite.description} runs no test that fails without the fix")


def _sharpened(failed: set[str], suite: Suite, workspace: Workspace) -> set[str]:
    """An old test counts when the change sharpened it, and not when it merely flakes."""
    return failed and failed & run_with((), suite, workspace).named(TestStatus.PASSED)


def _obstacle(suite: Suite, base: BaseTests, fixed: Run) -> Check | None:
    if failure := fixed.installs.new_failure(base.installs):
        return _check(Result.FAILED, f"with the change, {failure.reason}", failure.output)
    if base.problem and not fixed.named(TestStatus.PASSED, TestStatus.FAILED):
        return _check(Result.SKIPPED, f"{suite.description}: {base.problem}")
    if fixed.outcomes is None:
        detail = "gives no per-test results, so a failed assertion cannot be told from a crash"
        return _check(Result.SKIPPED, f"{suite.description} {detail}")
    if failing := fixed.failing - (base.outcomes or {}).keys():
        detail = f"{listed(sorted(failing))} fails with the change"
        return _check(Result.FAILED, detail, fixed.ran.output)
    return None


def _check(result: Result, detail: str, output: str = "") -> Check:
    return Check("proof", result, detail, output)
