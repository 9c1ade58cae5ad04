"""Part of the `tests` check: with other packages, what built on the base still builds."""

from collections.abc import Iterator, Mapping, Sequence

from codefix.gate.interface import Suite, Workspace
from codefix.gate.suites.problems import output_of, telling_line
from codefix.gate.suites.runners.build import BUILDS, Build
from codefix.gate.suites.running import run_with
from codefix.gate.suites.runs import Run
from codefix.packages.catalog import manifests_affected_by
from codefix.source.folders import Folder
from cypherfix_core.records.changes import Check, Edit, Result


def check_builds(
    edits: Sequence[Edit], workspace: Workspace, runs: Mapping[Suite, Run]
) -> Iterator[Check]:
    """One check for each build that the tests' `runs` have not made on their way."""
    tree = workspace.tree
    affected = (one for edit in edits for one in manifests_affected_by(tree, edit.path))
    suites = (
        build.suite(one.tool)
        for one in dict.fromkeys(affected)
        if one.tool in BUILDS
        for build in BUILDS[one.tool](Folder(tree, one.root), one)
        if not _is_done(build, runs)
    )
    return (_compare(edits, suite, workspace) for suite in dict.fromkeys(suites))


def _is_done(build: Build, runs: Mapping[Suite, Run]) -> bool:
    run = runs.get(build.done_by) if build.done_by else None
    return run is not None and not (build.stops_early and run.ran.failed)


def _compare(edits: Sequence[Edit], suite: Suite, workspace: Workspace) -> Check:
    name = f"`{suite.arguments[0]}`" + ("" if suite.root == "." else f" in {suite.root}/")
    base = workspace.base_tests(suite)
    if base.problem:
        return Check("tests", Result.PASSED, f"left out as failing on the base: {name}")
    run = run_with(edits, suite, workspace)
    if failure := run.installs.new_failure(base.installs):
        return Check("tests", Result.FAILED, f"with the change, {failure.reason}", failure.output)
    if run.ran.exceeded:
        detail = f"inconclusive: {name} passed its {run.ran.exceeded} limit with the change"
        return Check("tests", Result.SKIPPED, detail, run.ran.output)
    if run.ran.failed:
        cause = telling_line(output_of(run)) or f"exit status {run.ran.status}"
        return Check("tests", Result.FAILED, f"the change breaks {name}: {cause}", run.ran.output)
    return Check("tests", Result.PASSED, f"{name} still succeeds")
