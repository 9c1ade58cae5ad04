"""The user's own shell line. Per-test results come from whichever known tool it runs."""

import re

from msgspec.structs import replace

from codefix.gate import probing
from codefix.gate.interface import Suite
from codefix.gate.runners import cargo, go, npm, python
from codefix.gate.runners.interface import Folder, Job, Runner
from codefix.gate.runs import Run

_SETS_PYTHONPATH = re.compile(r"\bPYTHONPATH=")


def suite_for(line: str, root: Folder) -> Suite:
    return Suite("command", ".", (line,), python.import_roots(root))


def _run(job: Job) -> Run:
    env = probing.install(job.sandbox, job.suite, job.watch)
    line = _SETS_PYTHONPATH.sub(f"PYTHONPATH={probing.FOLDER}:", job.suite.arguments[0])
    run = probing.read(job.sandbox, job.run(["sh", "-c", line], env), job.watch)
    if run.outcomes is not None:
        return run
    readings = (read(run.ran.output) for read in (go.read_events, cargo.read_lines, npm.read_tap))
    return replace(run, outcomes=next((found for found in readings if found is not None), None))


RUNNER = Runner("command", (), lambda folder: None, _run)
