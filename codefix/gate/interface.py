"""What the gate is given: a change to judge, and a workspace to try it in."""

from collections.abc import Hashable, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from codefix.packages.interface import Manifests, Workdir
from cypherfix_core.records.changes import Edit, Harness, Origin
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Tree
from sandbox.interface import Sandbox

if TYPE_CHECKING:
    from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
    from cypherfix_core.reports.scan import FileScan

RUNS_NO_TEST = (
    "no test ran: it exits with 0 even when the code and the tests are broken; "
    "name a command that runs the tests with --test-command"
)


class Candidate(Struct, frozen=True):
    """A change that has yet to pass the gate."""

    edits: tuple[Edit, ...]
    claims: tuple[Finding, ...]  # what it says it fixes, with the lines of `Edit.before`
    origin: Origin
    harnesses: tuple[Harness, ...] = ()
    keeps_behaviour: bool = False  # it is a rewrite that does so by construction


class Suite(Struct, frozen=True):
    """One way to run a repository's tests. Equal suites share their base results."""

    runner: str  # "pytest", "go", ..., or "command" for the user's own
    root: str = "."  # the folder that it runs in
    arguments: tuple[str, ...] = ()  # the runner's own
    import_roots: tuple[str, ...] = ()  # folders whose Python code must win over installed copies
    uses_venv: bool = True  # the repository's, if it has one; else Python's packages are installed

    @property
    def description(self) -> str:
        if self.runner == "command":
            return f"`{self.arguments[0]}`"
        return self.runner if self.root == "." else f"{self.runner} in {self.root}/"


class TestStatus(StrEnum):
    """How one test ended, from best to worst."""

    PASSED = "passed"
    SKIPPED = "skipped"
    FAILED = "failed"  # by an assertion
    ERROR = "error"  # in any other way


class Failure(Struct, frozen=True):
    """Of an install, or of the set-up command. It is masked."""

    reason: str
    output: str


class InstallReport(Struct, frozen=True):
    """What a sandbox got for its tests, and what it had to do without."""

    installed: frozenset[str] = frozenset()  # the manifests' files
    failures: dict[str, Failure] = {}  # by a name that a change leaves as it is

    def new_failure(self, before: "InstallReport") -> Failure | None:
        return next((f for name, f in self.failures.items() if name not in before.failures), None)


class ReadySandbox(Struct, frozen=True):
    sandbox: Sandbox
    installs: InstallReport = InstallReport()


class BaseTests(Struct, frozen=True):
    """What a suite does before any change. Every text in it is masked, bar the tests' names."""

    outcomes: dict[str, TestStatus] | None  # None when the suite gives only an exit status
    status: int
    seconds: float
    problem: str | None = None  # why no change can be judged by this suite
    installs: InstallReport = InstallReport()
    output: str = ""  # what it printed, if there is a problem
    why_failing: str = ""  # the likeliest cause, if only some tests pass
    runs_no_test: bool = False  # it exits with 0 even where every test must fail

    def named(self, *outcomes: TestStatus) -> set[str]:
        return {name for name, outcome in (self.outcomes or {}).items() if outcome in outcomes}

    @property
    def summary(self) -> str:
        if self.problem:
            return self.problem
        if self.runs_no_test:
            return RUNS_NO_TEST
        if self.outcomes is None:
            return "exits 0, and gives no per-test results"
        summary = f"{len(self.named(TestStatus.PASSED))} of {len(self.outcomes)} tests pass"
        failing = len(self.named(TestStatus.FAILED, TestStatus.ERROR))
        why = f": {self.why_failing}" if self.why_failing else ""
        return f"{summary} ({failing} failing, left out{why})" if failing else summary


class Workspace(Protocol):
    """One state of a repository, and the means to try changes on it."""

    @property
    def tree(self) -> Tree:
        """The files before the change, with any changes that it is stacked on."""

    @property
    def test_command(self) -> str | None:
        """The user's own shell line, run at the repository's root."""

    @property
    def has_sandbox(self) -> bool:
        """When false, no repository code runs."""

    @property
    def has_venv(self) -> bool:
        """Whether the repository names a Python environment that its sandbox can run."""

    @property
    def has_services(self) -> bool:
        """Whether its sandboxes reach servers outside, and so share their state."""

    @property
    def scanners(self) -> Sequence["Scanner"]:
        """Those that the repository names, beside the built-in one."""

    @property
    def baselines(self) -> dict[Hashable, object]:
        """Where `attack` keeps what harnesses did on `tree`. It is emptied when that changes."""

    def sandbox_for(
        self, edits: Sequence[Edit], suite: Suite
    ) -> AbstractContextManager[ReadySandbox]:
        """A fresh, clean checkout of `tree` plus exactly these edits, with what the suite needs."""

    def sandbox_with(
        self, edits: Sequence[Edit], needed: Sequence[Manifests], *, uses_venv: bool
    ) -> AbstractContextManager[ReadySandbox]:
        """Such a checkout, with these installs. One without files only fetches its tool."""

    def workdir(
        self, edits: Sequence[Edit], manifests: Manifests
    ) -> AbstractContextManager[Workdir]:
        """Such a checkout, for a package tool to work in."""

    def unstacked_versions(self, manifests: Manifests, package: str) -> Sequence[str] | None:
        """On the base commit, which is what scanners saw. None when nothing is stacked on it."""

    def scan(self, path: str, content: bytes) -> "FileScan":
        """`scan_file`, cached, and in a process that has loaded the scanner already."""

    def scan_with(
        self, scanner: "Scanner", edits: Sequence[Edit], targets: tuple[str, ...]
    ) -> "ScanResult":
        """`run_scanner` on `tree` plus these edits. That of the base commit is cached."""

    def base_tests(self, suite: Suite) -> BaseTests:
        """`run_base_tests` on the base commit, cached."""
