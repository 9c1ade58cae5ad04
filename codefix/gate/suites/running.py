"""Runs a suite in a fresh sandbox, on the base or on the base plus some edits."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.gate.interface import BaseTests, ReadySandbox, Suite, Workspace
from codefix.gate.suites.control import fails_when_spoiled
from codefix.gate.suites.problems import output_of, problem_of, why_failing
from codefix.gate.suites.runners import RUNNERS, build
from codefix.gate.suites.runners.interface import Invocation
from codefix.gate.suites.runs import Run
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree
from sandbox.interface import CommandResult

# A run with the change gets this long, plus this many times what the base took. Sessions compete
# for the processor, so a tight limit would fail good changes.
GRACE_SECONDS = 60.0
SLOWDOWN = 5
MEASURING_SLOWDOWN = 3

_KEPT_CHARACTERS = 4000


def run_with(
    edits: Sequence[Edit],
    suite: Suite,
    workspace: Workspace,
    *,
    only: Iterable[str] = (),
    measure: bool = False,
) -> Run:
    """`only` names the tests to run, if not all. `measure` asks for the edited files' coverage."""
    base = workspace.base_tests(suite)
    seconds = GRACE_SECONDS + SLOWDOWN * base.seconds * (MEASURING_SLOWDOWN if measure else 1)
    paths = tuple(edit.path for edit in edits)
    modules = tuple(_module_name(path, workspace.tree) for path in paths if path.endswith(".py"))
    with workspace.sandbox_for(edits, suite) as ready:
        if failure := ready.installs.new_failure(base.installs):
            return Run(CommandResult(1, failure.output, 0), installs=ready.installs)
        measured = paths if measure else ()
        invocation = Invocation(
            suite, ready.sandbox, seconds, tuple(sorted(only)), measured, modules
        )
        return replace(RUNNERS[suite.runner].run(invocation), installs=ready.installs)


def run_base_tests(
    suite: Suite, open_sandbox: Callable[[], AbstractContextManager[ReadySandbox]]
) -> BaseTests:
    with open_sandbox() as ready:
        run = RUNNERS[suite.runner].run(Invocation(suite, ready.sandbox))
    run = replace(run, installs=ready.installs)
    problem = problem_of(run, suite)
    output = _both_ends(output_of(run)) if problem else ""
    ran, why = run.ran, "" if problem else why_failing(run)
    base = BaseTests(run.outcomes, ran.status, ran.seconds, problem, run.installs, output, why)
    if problem or run.outcomes is not None or suite.runner == build.RUNNER.name:
        return base
    with open_sandbox() as ready:
        control = Invocation(suite, ready.sandbox, GRACE_SECONDS + SLOWDOWN * base.seconds)
        return replace(base, runs_no_test=not fails_when_spoiled(control))


def _both_ends(output: str) -> str:
    """Compilers give the cause first, and test runners last."""
    half = _KEPT_CHARACTERS // 2 - 10
    return output if len(output) <= _KEPT_CHARACTERS else f"{output[:half]}\n...\n{output[-half:]}"


def _module_name(path: str, tree: Tree) -> str:
    file = PurePosixPath(path)
    top = next((p for p in file.parents if str(p / "__init__.py") not in tree.paths), ".")
    return ".".join(file.relative_to(top).with_suffix("").parts).removesuffix(".__init__")
