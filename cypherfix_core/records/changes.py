"""A change: what a fix session made, and what the gate found."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from cypherfix_core.records.findings import fingerprint


class Edit(Struct, frozen=True):
    """One file before and after a change. None means that it does not exist."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: str = ""  # git's, such as "100755", where the change sets it


class Origin(StrEnum):
    """Who made a change, which decides what it takes to verify it."""

    REWRITE = "rewrite"
    SUGGESTION = "suggestion"  # a scanner's own fix
    UPGRADE = "upgrade"
    AGENT = "agent"
    OUTSIDE = "outside"  # a person's or another tool's, which is only checked


class Harness(Struct, frozen=True):
    """A program that passes an input to the real code, and prints what comes of it."""

    name: str  # of its file, whose suffix gives its language
    source: str
    ordinary: tuple[str, ...]  # inputs that legitimate users send


class Result(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(Struct, frozen=True, omit_defaults=True):
    name: str
    result: Result
    detail: str  # one line
    output: str = ""  # the end of what a failing command printed


class Assurance(StrEnum):
    """How far a change can be trusted."""

    VERIFIED = "verified"
    REGRESSION_TESTED = "regression-tested"
    NOT_VERIFIED = "not verified"


class Verdict(Struct, frozen=True):
    """What the gate found. Every text in it is masked."""

    checks: tuple[Check, ...]
    verified: bool
    reason: str  # one line on why the change is verified, or on what was not checked
    could_be_verified: bool = False  # a better harness is all that it lacks

    @property
    def failure(self) -> Check | None:
        return next((check for check in self.checks if check.result is Result.FAILED), None)

    @property
    def is_regression_tested(self) -> bool:
        """Whether its own test is all the evidence that it has."""
        passed = {check.name for check in self.checks if check.result is Result.PASSED}
        return "proof" in passed and not self.verified and not self.failure

    @property
    def reproduced(self) -> bool:
        """The attack passes only if a payload worked without the change."""
        return any((one.name, one.result) == ("attack", Result.PASSED) for one in self.checks)

    @property
    def assurance(self) -> Assurance:
        if self.verified:
            return Assurance.VERIFIED
        return Assurance.REGRESSION_TESTED if self.is_regression_tested else Assurance.NOT_VERIFIED


class Feedback(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Why a change is to be revised. Every text in it is masked and bounded."""

    message: str = ""
    rejection: str | None = None  # the reason, if it is the rejected change that is revised
    comments: tuple[str, ...] = ()  # the pull request's unresolved ones
    ci_log: str = ""


class Revision(Struct, frozen=True, kw_only=True):
    """How a change differs from the one that it was made from."""

    id: str  # its campaign's
    message: str  # what a person asked for
    is_further: bool  # it follows a published change, and so is a further commit
    note: str = ""  # in the model's words
    paths: tuple[str, ...] = ()  # those that it edits, with any unpublished revision before it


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
    hint: str = ""  # for those, the rewrite that a recipe could not be sure of; masked
    verdict: Verdict
    harnesses: tuple[Harness, ...] = ()  # they are no part of the patch
    # How the gate ran, and must run again if the change is redone after its review.
    sandbox: str
    test_command: str | None = None
    manifests: str = ""  # of a change that upgrades a package: an id of the files that decide it
    majors: tuple[str, ...] = ()  # the packages that it raises to a new major version
    upgraded_to: str = ""  # the versions that a package tool gave the vulnerable package
    # The `digests` of all the changes that the gate saw at once, itself among them. Its patch
    # applies on top of those before it. Empty if the gate saw it by itself.
    together: tuple[str, ...] = ()
    revision: Revision | None = None  # its latest

    @property
    def stands_alone(self) -> bool:
        """An upgrade that is major, partial or adapted by a model must hold up no other."""
        needs_care = self.origin is not Origin.UPGRADE or self.majors or self.left_open
        return bool(self.manifests and needs_care)

    @property
    def is_tool_upgrade(self) -> bool:
        """Whether a package tool made all of it, and so can make it again together with others."""
        return bool(self.manifests) and self.origin is Origin.UPGRADE

    @property
    def is_shared_upgrade(self) -> bool:
        """Whether it shares a pull request with the other such upgrades of its manifests."""
        return bool(self.manifests) and not self.stands_alone

    @property
    def further_revision(self) -> Revision | None:
        """Its revision, if reviewers have seen an earlier commit of it."""
        return self.revision if self.revision and self.revision.is_further else None

    @property
    def is_draft(self) -> bool:
        return bool(self.left_open) or not self.verdict.verified

    @property
    def standing(self) -> str:
        """One line on how far the change can be trusted."""
        partial = f"; {len(self.left_open)} left open" if self.left_open else ""
        return f"{self.verdict.assurance}: {self.verdict.reason}{partial}"


def digests(changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(fingerprint(change.remediation_id, change.patch) for change in changes)
