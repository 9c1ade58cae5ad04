"""A change: what a fix session made, and what the gate found."""

from enum import StrEnum

from msgspec import Struct


class Edit(Struct, frozen=True):
    """One file before and after a change. None means that it does not exist."""

    path: str
    before: bytes | None
    after: bytes | None


class Origin(StrEnum):
    """Who made a change, which decides what it takes to verify it."""

    REWRITE = "rewrite"
    UPGRADE = "upgrade"
    AGENT = "agent"


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(Struct, frozen=True, omit_defaults=True):
    name: str
    result: Result
    detail: str  # one line
    output: str = ""  # the end of what a failing command printed


class Verdict(Struct, frozen=True):
    """What the gate found. Every text in it is masked."""

    checks: tuple[Check, ...]
    verified: bool
    reason: str  # one line on why the change is verified, or on what was not checked
    could_be_verified: bool = False  # a better test is all that it lacks

    @property
    def failure(self) -> Check | None:
        return next((check for check in self.checks if check.result is Result.FAILED), None)


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True):
    remediation_id: str
    repository: str = ""
    base_commit: str
    patch: bytes  # published byte for byte, and never shown
    diff: str  # the patch as people see it, masked
    paths: tuple[str, ...]
    origin: Origin
    summary: str  # what was done, in a sentence or two
    fixed: tuple[str, ...]  # finding ids
    left_open: tuple[str, ...] = ()  # a line for each finding that stays, with the reason
    verdict: Verdict
    # How the gate ran, and must run again if the change is redone after its review.
    sandbox: str
    test_command: str | None = None

    @property
    def is_draft(self) -> bool:
        return bool(self.left_open) or not self.verdict.verified

    @property
    def standing(self) -> str:
        """One line on how far the change can be trusted."""
        lead = "verified" if self.verdict.verified else "not verified"
        partial = f"; {len(self.left_open)} left open" if self.left_open else ""
        return f"{lead}: {self.verdict.reason}{partial}"
