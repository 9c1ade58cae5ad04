"""`gradle test`, read from its XML reports."""

import re

from codefix.gate.interface import Suite
from codefix.gate.suites.runners import maven
from codefix.gate.suites.runners.interface import Invocation, Runner
from codefix.gate.suites.runs import Run
from codefix.packages.gradle import SCRIPTS, SETTINGS, root_of
from codefix.source.folders import Folder
from sandbox.interface import SCRATCH

_CLASS = re.compile(r"[\w.$]+(?=\.)")
# `--tests` fails in each project that has none of them.
_SELECTION = """
allprojects { tasks.withType(Test).configureEach {
    filter.failOnNoMatchingTests = false
    System.getenv("CYPHERFIX_TESTS").split().each { filter.includeTestsMatching(it) }
} }
"""


def _detect(folder: Folder) -> Suite | None:
    if not folder.has(*SCRIPTS, *SETTINGS) or not any("src/test/" in n for n in folder.files):
        return None
    return Suite("Gradle", root_of(folder).path)


def _run(invocation: Invocation) -> Run:
    # A report may give a test's display name for its method's, so whole classes are selected.
    classes = {match[0] for match in map(_CLASS.match, invocation.only) if match}
    line = 'printf %s "$1" > "$0" && exec gradle --offline --quiet --continue -I "$0" test'
    maven.remove_reports(invocation)
    command = ["sh", "-c", line, str(SCRATCH / "selection.gradle"), _SELECTION]
    ran = invocation.run(command, {"CYPHERFIX_TESTS": " ".join(sorted(classes))})
    return Run(ran, maven.read_reports(invocation))


RUNNER = Runner("Gradle", ("java", "kotlin", "scala"), _detect, _run)
