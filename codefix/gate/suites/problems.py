"""Says why a suite can judge no change, and tells that from a repository without tests."""

import re

from codefix.gate.interface import Suite, TestStatus
from codefix.gate.scope.weakening import adds_tests
from codefix.gate.suites.runs import Run
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut, listed
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree

NO_TEST_RAN = "no test ran"

_READ_CHARACTERS = 100_000
_PYTEST_FOUND_NOTHING = 5
_FOUND_NOTHING = re.compile(r"^(?:Error: )?No (?:tests|test files) found\b", re.MULTILINE)
_MISSING_MODULE = re.compile(r"No module named '?(\w+)")
_MISSING_PROGRAM = re.compile(r"([\w.-]+): (?:command )?not found")
_NO_SERVER = re.compile(
    r"^.*(?:[Cc]onnection refused|ECONNREFUSED|EAI_AGAIN|failure in name resolution).*",
    re.MULTILINE,
)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
# The lines in which tools give a cause, the most telling kinds first.
_CAUSES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^\S+\.go:\d+:\d+: .+",
        r"^go: (?!downloading|warning).+",
        r"^\[(?:ERROR|FATAL)\] +(?!COMPILATION ERROR|Some problems|\[ERROR\]|\w+: *$)\S.+",
        r"(?<=^\* What went wrong:\n).+(?:\n.+){0,2}",  # Gradle
        r"^E +[\w.]+(?:Error|Exception)?: .+",  # pytest
        r"^.*(?:\berror TS\d+|\berror\[E\d+\]|Cannot find (?:module|package)) ?.+",
        r"^[# ]*[\w.]*(?:Error|Exception|Configured)(?: \[\w+\])?: (?!Failed to import test).+",
        r"^panic: .+",
        r"(?i)^(?!npm |.*usage: |.* \.\.\. ).*\b(?:error|cannot|disabled)\b.*",
        r"^(?!npm |> ).*\S.*(?=\s*\Z)",
    )
)
_TEST_SCRIPTS = (".bats", ".feature", ".robot", ".sh", ".t")
_SUBCLASS = re.compile(rb"^class \w+\(", re.MULTILINE)  # it may inherit all of its tests
_VENDORED = {"node_modules", "vendor", "site-packages"}


def problem_of(run: Run, suite: Suite) -> str | None:
    ran = run.ran
    if ran.exceeded:
        return (
            f"the suite cannot run on the base: it passed the sandbox's {ran.exceeded} limit; "
            "name a smaller one with --test-command"
        )
    if run.named(TestStatus.PASSED) or (run.outcomes is None and ran.status == 0):
        return None
    if reasons := [failure.reason for failure in run.installs.failures.values()]:
        return f"the suite cannot run on the base: {'; '.join(reasons)}"
    output = output_of(run)
    found_nothing = run.outcomes is not None and ran.status in (0, _PYTEST_FOUND_NOTHING)
    if (found_nothing or _FOUND_NOTHING.search(output)) and not run.failing:
        return f"{NO_TEST_RAN} (all are skipped)" if run.outcomes else NO_TEST_RAN
    return f"the suite cannot run on the base: {_cause(output, ran.status, suite)}"


def why_failing(run: Run) -> str:
    """Of a suite in which other tests pass."""
    output = output_of(run) if run.failing else ""
    return _missing_server(output) or telling_line(output)


def output_of(run: Run) -> str:
    """What the installs that failed printed, or else the suite. It is masked."""
    printed = "".join(failure.output for failure in run.installs.failures.values())
    return printed or _COLOURS.sub("", mask(run.ran.output[-_READ_CHARACTERS:]))


def _cause(output: str, status: int, suite: Suite) -> str:
    if modules := _MISSING_MODULE.findall(output):
        lacks = f"its Python lacks {listed(modules)}; list what the tests need in the manifests"
        if not suite.uses_venv:
            return f"{lacks}, since a change to them is not tested in the repository's environment"
        return f"{lacks}, or name an environment with `cypherfix repo add REPO --venv PATH`"
    if programs := _MISSING_PROGRAM.findall(output[-2000:]):
        return f"{listed(programs)} is not installed; install it, or use --test-command"
    if server := _missing_server(output):
        return server
    said = f" ({line})" if (line := telling_line(output)) else ""
    return f"it exits with {status} and no test passes{said}; mend it, or use --test-command"


def telling_line(output: str) -> str:
    """The line of a failed command's output that best says why."""
    line = next((found[0] for cause in _CAUSES if (found := cause.search(output))), "")
    return _shortened(line)


def _missing_server(output: str) -> str:
    if not (lines := _NO_SERVER.findall(output)):
        return ""
    fullest = _shortened(max(lines, key=len))  # the likeliest to have the address
    return (
        f"it needs a server, such as a database ({fullest}); tests have no network, "
        "so name one with `cypherfix repo add REPO --service HOST:PORT`"
    )


def _shortened(line: str) -> str:
    return cut(" ".join(line.removeprefix("E ").split()), 350)


def holds_tests(tree: Tree) -> bool:
    """Whether any file has a test, even one that no runner here knows."""
    own = (path for path in tree.paths if _VENDORED.isdisjoint(path.split("/")))
    return any(_is_a_test(path, tree.read(path) or b"") for path in own if is_test_file(path))


def _is_a_test(path: str, content: bytes) -> bool:
    is_inherited = path.endswith(".py") and bool(_SUBCLASS.search(content))
    return is_inherited or path.endswith(_TEST_SCRIPTS) or adds_tests(Edit(path, None, content))
