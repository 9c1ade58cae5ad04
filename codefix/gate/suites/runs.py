"""One run of a test suite."""

from collections.abc import Iterable
from enum import IntEnum

from msgspec import Struct

from codefix.gate.interface import InstallReport, TestStatus
from sandbox.interface import CommandResult

_RANKS = {outcome: rank for rank, outcome in enumerate(TestStatus)}

Outcomes = dict[str, TestStatus]


class Executed(IntEnum):
    """How a line was executed, from the weakest evidence to the strongest."""

    NEVER = 0  # or only by tests that did not pass
    OUTSIDE_TESTS = 1  # by an import, a fixture or a child process
    IN_GREEN_RUN = 2  # the same, in a run in which no test failed
    BY_PASSING_TEST = 3


Coverage = dict[str, dict[int, Executed]]  # by file and line


class Run(Struct, frozen=True):
    """The result of running a suite once. Its output is not masked yet."""

    ran: CommandResult
    outcomes: Outcomes | None = None  # None when there is only an exit status
    coverage: Coverage = {}  # of the files that could be measured
    copies: dict[str, str] = {}  # changed modules that were loaded from elsewhere, and from where
    installs: InstallReport = InstallReport()
    other_python: str = ""  # one that ran, if none of the installed environment did

    def named(self, *outcomes: TestStatus) -> set[str]:
        return {name for name, outcome in (self.outcomes or {}).items() if outcome in outcomes}

    @property
    def failing(self) -> set[str]:
        return self.named(TestStatus.FAILED, TestStatus.ERROR)


def worst_outcomes(results: Iterable[tuple[str, TestStatus]]) -> Outcomes:
    """Tests that share a name pass only together."""
    outcomes: Outcomes = {}
    for name, outcome in results:
        outcomes[name] = max(outcome, outcomes.get(name, outcome), key=_RANKS.__getitem__)
    return outcomes


def merged(*reports: Outcomes | None) -> Outcomes | None:
    """One command may run several frameworks. None when none of them reported."""
    found = [report for report in reports if report is not None]
    return worst_outcomes(one for report in found for one in report.items()) if found else None
