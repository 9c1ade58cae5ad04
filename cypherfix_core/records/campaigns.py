"""How a fix ended, and how far a remediation has come."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from msgspec import Struct
from msgspec.structs import asdict, replace

from cypherfix_core.records.changes import Change, Harness, Verdict
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.spending import Budget

WAS_MERGED = " was merged"  # ends the notes of a remediation that a merge resolved
NOT_STARTED = "not_started"  # the label of a stopped fix that never began


class Outcome(StrEnum):
    PR_CREATED = "pr_created"
    BRANCH_CREATED = "branch_created"
    AWAITING_REVIEW = "awaiting_review"
    NO_FIX = "no_fix"
    SKIPPED = "skipped"
    FAILED = "failed"
    STOPPED = "stopped"


class Fix(Struct, frozen=True, omit_defaults=True):
    """How one remediation fared in one campaign."""

    remediation_id: str
    outcome: Outcome
    reason: str
    verdict: Verdict | None = None
    diff: str = ""
    branch: str | None = None
    pr_url: str | None = None
    out_of_budget: bool = False  # the campaign's, which then pauses
    left_open: tuple[str, ...] = ()  # its change's; with any, even a verified fix is a draft
    waits: bool = False  # for room on the forge, and is published when there is some
    pr_title: str | None = None
    harnesses: tuple[Harness, ...] = ()  # its change's
    hint: str = ""  # the rewrite that a recipe could not be sure of
    needed: Budget | None = None  # in place of the budget that ran out, to get further
    never_began: bool = False  # it is `stopped`, as its campaign ended before its turn
    model_unusable: bool = False  # for any session, so the campaign pauses

    @classmethod
    def of(
        cls,
        change: Change,
        outcome: Outcome,
        reason: str,
        branch: str | None = None,
        pr_url: str | None = None,
    ) -> Self:
        key, verdict, diff = change.remediation_id, change.verdict, change.diff
        fix = cls(key, outcome, reason, verdict, diff, branch, pr_url)
        return replace(
            fix, left_open=change.left_open, harnesses=change.harnesses, hint=change.hint
        )

    @property
    def verified(self) -> bool:
        return self.verdict is not None and self.verdict.verified

    @property
    def label(self) -> str:
        """Its outcome, for people."""
        return NOT_STARTED if self.never_began else self.outcome


class SessionOutcome(Struct, frozen=True):
    """Why a fix session ended without a change."""

    outcome: Outcome
    reason: str
    verdict: Verdict | None = None
    diff: str = ""  # of the change that was refused
    out_of_budget: bool = False
    harnesses: tuple[Harness, ...] = ()  # of the change that was refused
    hint: str = ""  # the rewrite that a recipe could not be sure of
    needed: Budget | None = None
    model_unusable: bool = False

    def as_fix(self, remediation_id: str) -> Fix:
        return Fix(remediation_id, **asdict(self))


class Status(StrEnum):
    """RedAmon's statuses."""

    PENDING = "pending"
    IN_PROGRESS = "in_progress"
    NO_FIX = "no_fix"
    CODE_REVIEW = "code_review"
    PR_CREATED = "pr_created"
    RESOLVED = "resolved"
    DISMISSED = "dismissed"

    @property
    def is_closed(self) -> bool:
        return self in (Status.RESOLVED, Status.DISMISSED)


class Tracked(Struct, frozen=True, kw_only=True, gc=False):
    """A remediation, with what has been done about it."""

    remediation: Remediation
    status: Status
    notes: str
    last_fix: Fix | None
    branch: str | None
    pr_url: str | None
    pr_status: PullStatus = PullStatus.NONE
    ci_status: CiStatus = CiStatus.NONE
    campaign_id: str | None  # the one that is working on it now
    created_at: datetime
    updated_at: datetime
    resolved_at: datetime | None = None  # by a person or a merge; not by a scan
    dismissed_until: datetime | None = None
    is_set_aside: bool = False  # `dismissed` only because standing rules have all its findings
    is_edited: bool = False
    remarks: dict[str, object] = {}  # in RedAmon's fields, by a client; the next fix clears them

    @property
    def open_status(self) -> Status:
        """The status to go back to, going by what has been published."""
        if self.pr_url and not self.pr_status.has_ended:
            return Status.PR_CREATED
        return Status.CODE_REVIEW if self.branch else Status.PENDING


class Stage(StrEnum):
    """Where a checked change stands on its way out."""

    AWAITING_REVIEW = "awaiting_review"
    ACCEPTED = "accepted"
    PUBLISHED = "published"


class Placement(Struct, frozen=True):
    """Where on a branch a change is, or was about to be."""

    branch: str
    position: int
    on: str  # a fingerprint of the base, the changes beneath and the change itself
    redone: Change | None  # the change as it is there, if it had to be made again


class Staged(Struct, frozen=True):
    change: Change  # as it was first made: on the base alone, or with the upgrades of its manifests
    stage: Stage
    placement: Placement | None = None
    published: Change | None = None  # what its branch holds, while this revision of it waits

    @property
    def branch(self) -> str | None:
        return self.placement.branch if self.placement else None

    @property
    def is_out(self) -> bool:
        """Whether it is published, or else the change that it revises."""
        return self.stage is Stage.PUBLISHED or self.published is not None


class Rejected(Struct, frozen=True):
    """A change that a reviewer turned down, kept so that it can be revised."""

    change: Change
    reason: str
