"""What a user decides about a campaign or a triage."""

from enum import StrEnum

from msgspec import Struct

from cypherfix_core.records.changes import Feedback
from cypherfix_core.records.remediations import Remediation, Tier
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET, Budget


class Mode(StrEnum):
    """What happens to a change that passes the gate."""

    DRY_RUN = "dry_run"
    REVIEW = "review"
    EACH_EDIT = "each_edit"  # published, as a person has accepted each of its edits
    PUBLISH = "publish"
    PUBLISH_ACCEPTED = "publish_accepted"  # no new sessions: publishes what a reviewer accepted


class FixOptions(Struct, frozen=True):
    mode: Mode
    concurrency: int | None = None
    test_command: str | None = None  # in place of each repository's own
    sandbox: str = "auto"  # a `SandboxChoice`
    model: str | None = None
    budget: Budget = CAMPAIGN_BUDGET
    session_budget: Budget = SESSION_BUDGET
    redo: bool = False  # asks the model again about what it has fixed before
    is_unpriced: bool = False  # the model's price is unknown, so only tokens limit it
    spares_track: bool = False  # nobody asked for that tier, so it gets recipes and no model
    feedback: Feedback | None = None  # the campaign revises a change by this

    def spares(self, remediation: Remediation) -> bool:
        """Whether it goes without the model that the others get."""
        return bool(self.model) and self.spares_track and remediation.tier is Tier.TRACK

    def has_model_for(self, remediation: Remediation) -> bool:
        return bool(self.model) and not self.spares(remediation)

    @property
    def most_usd(self) -> float | None:
        return None if self.is_unpriced else self.budget.usd


class CampaignRequest(Struct, frozen=True):
    remediation_ids: tuple[str, ...]  # the most urgent first
    options: FixOptions
    by_server: bool = False  # so a server resumes it after a restart
    dashboard: bool = False  # its own cluster runs Ray's dashboard


class TriageRequest(Struct, frozen=True, kw_only=True):
    inputs: tuple[str, ...] = ()  # paths on the head node
    neo4j: bool = False
    github: tuple[str, ...] = ()  # each an owner, or "owner/name"
    demo: bool = False  # the demo's shop and graph, in place of any other source
    repository: str | None = None
    repository_of: dict[str, str] = {}  # by input, for those that have one of their own
    complete: bool = False  # the user says that the scans left nothing out
    model: str | None = None
    budget: Budget = CAMPAIGN_BUDGET
