"""`mvn test`, read from Surefire's XML reports."""

import re
from posixpath import dirname, relpath

from codefix.gate.interface import Suite
from codefix.gate.suites.coverage import gather, read_jacoco
from codefix.gate.suites.junit import cases_in
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Outcomes, Run, worst_outcomes
from codefix.source.folders import Folder
from codefix.source.poms import Poms
from sandbox.interface import CHECKOUT

_SUREFIRE = "*/surefire-reports/TEST-*.xml"
_GRADLE = "*/test-results/*/TEST-*.xml"
_JACOCO = "*/site/jacoco/jacoco.xml"
_METHOD = re.compile(r"([\w.$]+)\.(\w+)")
# Most modules have none of the selected tests.
_MAY_FIND_NONE = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")


def remove_reports(invocation: Invocation) -> None:
    """Committed ones would pass for this run's."""
    either = ["-path", _SUREFIRE, "-o", "-path", _GRADLE, "-o", "-path", _JACOCO]
    invocation.run(["find", ".", "(", *either, ")", "-delete"])


def read_reports(invocation: Invocation) -> Outcomes:
    """Reads Gradle's too, which have the same format."""
    cases = cases_in(_collect(invocation, _SUREFIRE) + _collect(invocation, _GRADLE))
    return worst_outcomes((f"{c.get('classname')}.{c.get('name')}", how) for c, how in cases)


def _collect(invocation: Invocation, pattern: str) -> list[bytes]:
    paths = invocation.run(["find", ".", "-path", pattern, "-print0"]).output.split("\0")[:-1]
    root = CHECKOUT / invocation.suite.root
    return list(filter(None, (invocation.sandbox.collect(root / path) for path in paths)))


def _detect(folder: Folder) -> Suite | None:
    if not folder.has("pom.xml") or not any("src/test/" in name for name in folder.files):
        return None
    # Offline, a module finds its siblings only when they are built with it.
    root = dirname(Poms(folder.tree.read).outermost(folder / "pom.xml")) or "."
    module = relpath(f"/{folder.path}", f"/{root}")
    return Suite("Maven", root, () if module == "." else (f"--projects={module}", "--also-make"))


def _run(invocation: Invocation) -> Run:
    options = ["--offline", "--batch-mode", "--quiet", "--fail-at-end", *invocation.suite.arguments]
    if methods := {f"{m[1]}#{m[2]}" for m in map(_METHOD.match, invocation.only) if m}:
        options += [f"-Dtest={','.join(sorted(methods))}", *_MAY_FIND_NONE]
    # Offline, JaCoCo is there only if the project's own build uses it.
    goals = ["jacoco:prepare-agent", "test", "jacoco:report"] if invocation.measured else ["test"]
    remove_reports(invocation)
    ran = invocation.run(["mvn", *options, *goals])
    reports = _collect(invocation, _JACOCO) if invocation.measured else []
    return Run(ran, read_reports(invocation), gather(invocation.measured, reports, read_jacoco))


RUNNER = Runner("Maven", ("java", "kotlin", "scala"), _detect, _run)
