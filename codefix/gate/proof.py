"""The `proof` check: an added test fails on the base by an assertion, and passes with it."""

from collections.abc import Collection, Sequence

from codefix.gate.interface import Bench, Candidate, Outcome, Suite
from codefix.gate.regressions import run_with
from codefix.gate.runs import Run
from codefix.gate.sources import is_test_file
from codefix.gate.suites import detect_suites
from codefix.gate.weakening import adds_tests
from codefix.gate.wording import listing
from cypherfix_core.records.changes import Check, Edit, Result
from cypherfix_core.records.repositories import Tree


class _EditedTree:
    def __init__(self, tree: Tree, edits: Sequence[Edit]) -> None:
        self._tree = tree
        self._edited = {edit.path: edit.after for edit in edits}
        deleted = {edit.path for edit in edits if edit.after is None}
        self.paths: Collection[str] = {*tree.paths, *self._edited} - deleted

    def read(self, path: str) -> bytes | None:
        return self._edited[path] if path in self._edited else self._tree.read(path)


def check_proof(candidate: Candidate, bench: Bench, runs: dict[Suite, Run]) -> Check:
    """`runs` are those already made with the change, which need not be made again."""
    added = [edit.path for edit in candidate.edits if is_test_file(edit.path) and adds_tests(edit)]
    if not added:
        return _check(Result.SKIPPED, "the change adds no regression test")
    # The change may bring the repository's first test, or its first for pytest.
    suites = detect_suites(_EditedTree(bench.tree, candidate.edits), added, bench.test_command)
    checks = [
        _prove(candidate, suite, bench, runs.get(suite) or run_with(candidate.edits, suite, bench))
        for suite in suites
    ]
    checks.append(_check(Result.SKIPPED, f"found no way to run {listing(added)}"))
    order = (Result.FAILED, Result.PASSED, Result.SKIPPED)
    return min(checks, key=lambda check: order.index(check.result))


def _prove(candidate: Candidate, suite: Suite, bench: Bench, fixed: Run) -> Check:
    base = bench.base_tests(suite)
    if base.problem and not fixed.named(Outcome.PASSED, Outcome.FAILED):
        return _check(Result.SKIPPED, f"{suite.description}: {base.problem}")
    if fixed.outcomes is None:
        detail = "gives no per-test results, so a failed assertion cannot be told from a crash"
        return _check(Result.SKIPPED, f"{suite.description} {detail}")
    already_failing = base.named(Outcome.FAILED, Outcome.ERROR)
    new = fixed.outcomes.keys() - (base.outcomes or {}).keys()
    if failing := new & fixed.named(Outcome.FAILED, Outcome.ERROR):
        detail = f"{listing(sorted(failing))} fails with the change"
        return _check(Result.FAILED, detail, fixed.ran.output)

    tests_only = [edit for edit in candidate.edits if is_test_file(edit.path)]
    unfixed = run_with(tests_only, suite, bench)
    passing = fixed.named(Outcome.PASSED) - already_failing
    proving = passing & unfixed.named(Outcome.FAILED)
    # An old test counts when the change sharpened it, and not when it merely flakes.
    if proving - new:
        proving &= new | run_with((), suite, bench).named(Outcome.PASSED)
    if proving:
        proving &= run_with(tests_only, suite, bench).named(Outcome.FAILED)
        if not proving:
            return _check(Result.FAILED, "the regression test fails on the base only sometimes")
        detail = "fails on the base by an assertion, and passes with the change"
        return _check(Result.PASSED, f"{listing(sorted(proving))} {detail}")
    if crashed := passing - unfixed.named(Outcome.PASSED):
        detail = f"{listing(sorted(crashed))} fails on the base by an error, not by an assertion"
        return _check(Result.FAILED, detail, unfixed.ran.output)
    if new & passing:
        return _check(Result.FAILED, f"{listing(sorted(new & passing))} passes without the fix too")
    return _check(Result.FAILED, f"{suite.description} runs no test that fails without the fix")


def _check(result: Result, detail: str, output: str = "") -> Check:
    return Check("proof", result, detail, output)
