"""Runs a task's own tests on a fix, in the sandbox and without any part of the gate."""

import sys
from enum import StrEnum
from functools import cache
from pathlib import Path

from benchmarks.repair.task import Task, write_files
from sandbox.interface import SandboxChoice
from sandbox.selection import open_sandbox
from sandbox.toolchain import find_toolchain

_SECONDS = 60
_toolchain = cache(find_toolchain)


class Grade(StrEnum):
    FIXED = "fixed"
    VULNERABLE = "published but still vulnerable"
    BROKEN = "published but broken"
    UNPUBLISHED = "not published"


def grade(task: Task, checkout: Path) -> Grade:
    """Puts the functional tests back as they were, and adds the hidden ones."""
    write_files(checkout, task.functional_tests | task.hidden_tests)
    runner = ["python", "-m", "unittest"] if task.is_python else ["node", "--test"]
    with open_sandbox(SandboxChoice.BUBBLEWRAP, checkout, _toolchain(Path(sys.prefix))) as sandbox:
        if sandbox.run([*runner, *task.functional_tests], seconds=_SECONDS).status:
            return Grade.BROKEN
        if sandbox.run([*runner, *task.hidden_tests], seconds=_SECONDS).status:
            return Grade.VULNERABLE
    return Grade.FIXED
