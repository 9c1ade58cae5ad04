"""The user's own shell line. Per-test results come from whichever known tools it runs."""

from msgspec.structs import replace

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import cargo, go, maven, npm, python
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run, merged
from codefix.gate.suites.shell import with_options
from codefix.packages.python import layout
from codefix.source.folders import Folder


def suite_for(line: str, root: Folder) -> Suite:
    return Suite("command", ".", (line,), layout.import_roots(root))


def _run(invocation: Invocation) -> Run:
    line = with_options(invocation.suite.arguments[0], {"go test": lambda: go.options(invocation)})
    runs_java = "mvn" in line or "gradle" in line
    if runs_java:
        maven.remove_reports(invocation)
    run = python.run_line(invocation, *npm.prepare(invocation, line))
    others = [run, npm.read(invocation, run.ran), from_go := go.read(invocation, run.ran)]
    outcomes = merged(
        *(other.outcomes for other in others),
        cargo.read_lines(run.ran.output),
        (maven.read_reports(invocation) or None) if runs_java else None,
    )
    coverage = {path: lines for other in others for path, lines in other.coverage.items()}
    ran = run.ran if from_go.outcomes is None else from_go.ran
    return replace(run, ran=ran, outcomes=outcomes, coverage=coverage)


RUNNER = Runner("command", (), lambda folder: None, _run)
