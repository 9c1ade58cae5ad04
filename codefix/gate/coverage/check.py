"""Tells whether passing tests executed each changed line."""

from collections.abc import Iterator

from codefix.gate.coverage.lines import missed_lines
from codefix.gate.interface import Candidate, TestStatus, Workspace
from codefix.gate.regressions import Tested, is_measured_at_once
from codefix.gate.suites.running import run_with
from codefix.gate.suites.runs import Coverage, Executed
from codefix.source.languages import language_of
from cypherfix_core.prose import listed


def unexecuted(candidate: Candidate, workspace: Workspace, tested: Tested) -> str | None:
    """Why the tests that passed do not vouch for every changed line. None if they do."""
    if others := [edit.path for edit in candidate.edits if not language_of(edit.path)]:
        return f"no test executes {listed(others)}"
    best: Coverage = {}
    for coverage in _measure(candidate, workspace, tested):
        for path, lines in coverage.items():
            known = best.setdefault(path, {})
            known |= {n: max(how, known.get(n, Executed.NEVER)) for n, how in lines.items()}
    missed = {
        edit.path: missed_lines(edit, best[edit.path]) if edit.path in best else None
        for edit in candidate.edits
    }
    if unknown := [path for path, lines in missed.items() if lines is None]:
        return f"cannot tell whether a test executed the change in {listed(unknown)}"
    places = [f"{path}:{line}" for path, lines in missed.items() for line in lines or ()]
    return f"no passing test executed {listed(places)}" if places else None


def _measure(candidate: Candidate, workspace: Workspace, tested: Tested) -> Iterator[Coverage]:
    """Only coverage.py names the test behind a line, so elsewhere failing tests are left out."""
    is_python = all(edit.path.endswith(".py") for edit in candidate.edits)
    for suite, run in tested.runs.items():
        passed = run.named(TestStatus.PASSED)
        if passed and not is_measured_at_once(candidate):
            only = passed if run.failing and not is_python else ()
            run = run_with(candidate.edits, suite, workspace, only=only, measure=True)
        if run.named(TestStatus.PASSED) and (is_python or not run.failing):
            yield run.coverage
