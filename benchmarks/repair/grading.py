"""Runs a task's own tests on a fix, in the sandbox and without any check of the gate."""

from collections.abc import Iterator

from msgspec import Struct

from benchmarks.repair.repositories import Repositories, edits_to
from benchmarks.repair.task import Fix, Grade, Task, write_files
from codefix.gate.interface import Suite, Workspace
from sandbox.interface import SCRATCH

_SECONDS = 300


class Tested(Struct, frozen=True):
    grade: Grade
    output: str  # of the last run


def grade(task: Task, workspace: Workspace, files: dict[str, str]) -> Tested:
    """Writes `files`, puts the functional tests back as they were, and adds the hidden ones."""
    edits = edits_to(workspace.tree, files | task.functional_tests)
    command = ["sh", "-c", f'PATH="$PWD/node_modules/.bin:$PATH"; {task.test_command}']
    with workspace.sandbox_for(edits, Suite("command", ".", (task.test_command,))) as ready:
        sandbox = ready.sandbox
        write_files(sandbox.scratch / "hidden", task.hidden_tests)
        if (ran := sandbox.run(command, seconds=_SECONDS)).failed:
            failures = [failure.reason for failure in ready.installs.failures.values()]
            return Tested(Grade.BROKEN, "\n".join([ran.output, *failures]))
        sandbox.run(["cp", "-R", f"{SCRATCH}/hidden/.", "."])
        ran = sandbox.run(command, seconds=_SECONDS)
        return Tested(Grade.VULNERABLE if ran.failed else Grade.FIXED, ran.output)


def faults_of(task: Task, repositories: Repositories) -> Iterator[str]:
    """Yields a text for the base and for each fix whose grade is not the one it should have."""
    repositories.create(task)
    with repositories.open(task) as workspace:
        for fix in (Fix("the base", {}, Grade.VULNERABLE), *task.fixes):
            tested = grade(task, workspace, fix.files)
            if tested.grade is not fix.deserves:
                grades = f"is {tested.grade.name.lower()}, not {fix.deserves.name.lower()}"
                yield f"{task.name}: {fix.name}: {grades}\n{tested.output[-2000:]}"
