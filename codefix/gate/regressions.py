"""The `tests` check: whatever passed on the base passes with the change, and still builds."""

from msgspec import Struct
from msgspec.structs import replace

from codefix.gate.builds import check_builds
from codefix.gate.interface import RUNS_NO_TEST, BaseTests, Candidate, Suite, TestStatus, Workspace
from codefix.gate.suites.detection import as_run_for, detect_suites
from codefix.gate.suites.needs import untested_packages
from codefix.gate.suites.problems import NO_TEST_RAN, holds_tests
from codefix.gate.suites.runners import RUNNERS
from codefix.gate.suites.running import run_with
from codefix.gate.suites.runs import Run
from cypherfix_core.prose import counted, listed
from cypherfix_core.records.changes import Check, Result
from sandbox.interface import Exceeded

RERUNS = 2

_WHOLE_SUITE = "the suite as a whole"


class Tested(Struct, frozen=True):
    check: Check
    runs: dict[Suite, Run] = {}  # the first run of each suite with the change
    has_no_tests: bool = False  # the repository; not so when they exist and cannot run


def is_measured_at_once(candidate: Candidate) -> bool:
    """Without a harness only coverage can verify a Python recipe, so its one run measures it."""
    is_recipes = candidate.keeps_behaviour and bool(candidate.claims)
    is_python = all(edit.path.endswith(".py") for edit in candidate.edits)
    return is_recipes and is_python and not candidate.harnesses


def check_tests(
    candidate: Candidate, workspace: Workspace, *, confirms_failure: bool = True
) -> Tested:
    """A build can fail the check or leave it in doubt. Only tests can pass it."""
    tested = _check_suites(candidate, workspace, RERUNS if confirms_failure else 0)
    if tested.check.result is Result.FAILED:
        return tested
    for built in check_builds(candidate.edits, workspace, tested.runs):
        if built.result is Result.FAILED:
            return Tested(built, tested.runs)
        check = tested.check
        result = check.result if built.result is Result.PASSED else built.result
        detail, output = f"{check.detail}; {built.detail}", check.output + built.output
        tested = replace(tested, check=_check(result, detail, output))
    return tested


def _check_suites(candidate: Candidate, workspace: Workspace, reruns: int) -> Tested:
    paths = [edit.path for edit in candidate.edits]
    found = detect_suites(workspace.tree, paths, workspace.test_command)
    suites = as_run_for(candidate.edits, found, workspace)
    if not suites:
        detail = "no test ran: found no suite for the changed files; name one with --test-command"
        return Tested(_check(Result.SKIPPED, detail), {}, not holds_tests(workspace.tree))
    checks, runs = [], {}
    for suite in suites:
        base = workspace.base_tests(suite)
        if base.problem:
            detail = f"{suite.description}: {base.problem}"
            checks.append(_check(Result.SKIPPED, detail, base.output))
            continue
        runs[suite] = run_with(
            candidate.edits, suite, workspace, measure=is_measured_at_once(candidate)
        )
        check = _compare(runs[suite], candidate, suite, workspace, reruns)
        checks.append(_check(check.result, f"{suite.description}: {check.detail}", check.output))
        if check.result is Result.FAILED:
            return Tested(checks[-1], runs)
    all_passed = all(check.result is Result.PASSED for check in checks)
    detail = "; ".join(check.detail for check in checks)
    output = "".join(check.output for check in checks)
    compared = [(workspace.base_tests(suite), run) for suite, run in runs.items()]
    if all_passed and (doubt := untested_packages(candidate, workspace.tree, compared)):
        all_passed, detail = False, f"the tests pass, but {doubt}"
    check = _check(Result.PASSED if all_passed else Result.SKIPPED, detail, output)
    are_empty = all(_may_be_empty(suite, workspace.base_tests(suite)) for suite in suites)
    return Tested(check, runs, are_empty and not holds_tests(workspace.tree))


def _may_be_empty(suite: Suite, base: BaseTests) -> bool:
    """Python's suites are found by files' names alone, and Django writes an empty `tests.py`."""
    is_python = "python" in RUNNERS[suite.runner].languages
    return base.runs_no_test or base.problem == NO_TEST_RAN or (is_python and bool(base.problem))


def _compare(
    first: Run, candidate: Candidate, suite: Suite, workspace: Workspace, reruns: int
) -> Check:
    """Runs the whole suite again after a failure: a test may fail only in the others' company."""
    base = workspace.base_tests(suite)
    if failure := first.installs.new_failure(base.installs):
        return _check(Result.FAILED, f"with the change, {failure.reason}", failure.output)
    runs = [first]
    unstable: set[str] = set()
    suspects = _broken(base, first)
    for _ in range(
        min(1, reruns) if first.ran.exceeded in (Exceeded.TIME, Exceeded.DISK) else reruns
    ):
        if suspects - unstable:
            unstable |= _unstable(base, run_with((), suite, workspace))
        if suspects - unstable:
            runs.append(run_with(candidate.edits, suite, workspace))
    suspects -= unstable
    if always := suspects.intersection(*(_broken(base, run) for run in runs)):
        return _check(Result.FAILED, _failure(always, base, first), first.ran.output)
    if suspects:
        detail = f"inconclusive: {listed(sorted(suspects))} failed in some of {len(runs)} runs"
        return _check(
            Result.SKIPPED, f"{detail} with the change, and never on the base", first.ran.output
        )
    if first.copies:
        module, path = next(iter(first.copies.items()))
        return _check(Result.SKIPPED, f"the tests load {module} from {path}, not the changed file")
    return _success(base, unstable)


def _broken(base: BaseTests, run: Run) -> set[str]:
    failing = run.failing
    broken = base.named(TestStatus.PASSED) - run.named(TestStatus.PASSED)
    # The base does not know the tests that came with the change, or with those beneath it.
    broken |= failing - (base.outcomes or {}).keys()
    exits_unexplained = run.ran.status not in (0, base.status) and broken.isdisjoint(failing)
    return broken | {_WHOLE_SUITE} if run.ran.exceeded or exits_unexplained else broken


def _unstable(base: BaseTests, again: Run) -> set[str]:
    """A run of the base that was cut short does not excuse the tests that it never reached."""
    if again.ran.exceeded or again.installs.new_failure(base.installs):
        return set()
    broken = _broken(base, again)
    return {_WHOLE_SUITE} if _WHOLE_SUITE in broken else broken


def _failure(broken: set[str], base: BaseTests, run: Run) -> str:
    names = sorted(broken - {_WHOLE_SUITE}) or [_WHOLE_SUITE]
    if run.ran.exceeded:
        stopped = f"stopped at its {run.ran.exceeded} limit after {run.ran.seconds:.0f} s"
        return f"{stopped}, with the change; unfinished: {listed(names)}"
    if names == [_WHOLE_SUITE]:
        statuses = f"{base.status} on the base and {run.ran.status} with the change"
        return f"exits with {statuses} (compared exit statuses)"
    outcomes = run.outcomes or {}
    notes = {None: " (vanished)", TestStatus.SKIPPED: " (now skipped)"}
    described = [name + notes.get(outcomes.get(name), "") for name in names]
    return f"the change breaks {counted(len(names), 'test')}: {listed(described)}"


def _success(base: BaseTests, unstable: set[str]) -> Check:
    stable = ({_WHOLE_SUITE} if base.outcomes is None else base.named(TestStatus.PASSED)) - unstable
    if not stable:
        return _check(
            Result.SKIPPED, f"nothing passes reliably on the base: {listed(sorted(unstable))}"
        )
    if base.runs_no_test:
        return _check(Result.SKIPPED, RUNS_NO_TEST)
    if base.outcomes is None:
        detail = "exits with 0 before and after (no per-test results: compared exit statuses)"
        return _check(Result.PASSED, detail)
    parts = [f"{counted(len(stable), 'test')} passed before and after"]
    if unstable:
        parts.append(f"left out as unstable on the base: {listed(sorted(unstable), most=3)}")
    if failing := base.named(TestStatus.FAILED, TestStatus.ERROR):
        parts.append(f"left out as failing on the base: {listed(sorted(failing), most=3)}")
    parts += [f"on the base, {failure.reason}" for failure in base.installs.failures.values()]
    return _check(Result.PASSED, "; ".join(parts))


def _check(result: Result, detail: str, output: str = "") -> Check:
    return Check("tests", result, detail, output)
