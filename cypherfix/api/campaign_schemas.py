"""The request and response schemas of the campaign routes."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from cypherfix.api.filters import FilterBody
from cypherfix.api.schemas import (
    Body,
    Check,
    Dollars,
    Fix,
    Id,
    Logged,
    Reply,
    Tokens,
    Usage,
    model_for,
)
from cypherfix.service.context import Context
from cypherfix.service.fixes.progress import FixState, select_unfixed
from cypherfix.service.fixes.revising import MAX_MESSAGE_CHARS
from cypherfix.service.remediations import selection
from cypherfix.service.remediations.fields import Name, Title
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.options import FixOptions, Mode
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET
from sandbox.interface import SandboxChoice

_MODES = {"each_edit": Mode.EACH_EDIT, "before_publish": Mode.REVIEW, "none": Mode.PUBLISH}


class Filter(FilterBody):
    """An empty one takes every open remediation."""

    top: int | None = Field(default=None, ge=1, le=1_000_000)


class NewCampaign(Body):
    """It needs `ids`, `filter` or both."""

    ids: list[Id] | None = Field(None, min_length=1, max_length=10_000)
    filter: Filter | None = None
    approval: Literal["each_edit", "before_publish", "none"] | None = None
    dry_run: bool = False
    model: Name | None = Field(None, description='The project\'s if absent, and none if ""')
    concurrency: int | None = Field(None, ge=1, le=1000)
    test_command: Title | None = None
    sandbox: SandboxChoice = SandboxChoice.AUTO
    budget_usd: Dollars | None = Field(
        None, description="25 if absent. Refused for an unpriced model"
    )
    budget_tokens: Tokens | None = None
    session_budget_usd: Dollars | None = Field(None, description="3 if absent. Refused if unpriced")
    redo: bool = False
    only_unfixed: bool = Field(False, description="Leaves out what has a fix or is getting one")
    track_gets_model: bool | None = Field(None, description="If absent: when ids or `tier` name it")

    @model_validator(mode="after")
    def _says_what_to_fix(self) -> Self:
        if self.ids is None and self.filter is None:
            raise ValueError("say what to fix, with ids or a filter")
        return self

    def select(self, context: Context) -> selection.Selection:
        named = selection.by_whole_ids(context, set(self.ids)) if self.ids else None
        wanted = self.filter or Filter()
        select = select_unfixed if self.only_unfixed else selection.select
        return select(context, wanted.parsed(), named, top=wanted.top)

    def options(self, context: Context) -> FixOptions:
        usual = "before_publish" if context.preferences.require_approval else "none"
        return FixOptions(
            mode=Mode.DRY_RUN if self.dry_run else _MODES[self.approval or usual],
            concurrency=self.concurrency,
            test_command=self.test_command,
            sandbox=self.sandbox,
            model=model_for(context, self.model),
            budget=CAMPAIGN_BUDGET.changed(self.budget_usd, self.budget_tokens),
            session_budget=SESSION_BUDGET.changed(self.session_budget_usd),
            redo=self.redo,
            spares_track=not self._asks_for_track(),
        )

    def _asks_for_track(self) -> bool:
        if self.track_gets_model is not None:
            return self.track_gets_model
        return bool(self.ids) or Tier.TRACK in (self.filter or Filter()).parsed().tiers


class NewRevision(Body):
    remediation_id: Id
    message: str = Field("", max_length=MAX_MESSAGE_CHARS, description="What to do differently")
    approval: Literal["before_publish", "none"] | None = None
    dry_run: bool = False
    model: Name | None = Field(None, description="The project's if absent")
    test_command: Title | None = None
    sandbox: SandboxChoice = SandboxChoice.AUTO
    budget_tokens: Tokens | None = None
    session_budget_usd: Dollars | None = Field(None, description="3 if absent. Refused if unpriced")

    def options(self, context: Context) -> FixOptions:
        shared = self.model_dump(exclude={"remediation_id", "message"}, by_alias=True)
        return NewCampaign(ids=[self.remediation_id], **shared).options(context)


class Resumption(Body):
    """What the campaign and each fix have spent so far counts against new budgets."""

    retry_failed: bool = False
    budget_usd: Dollars | None = None
    budget_tokens: Tokens | None = None
    session_budget_usd: Dollars | None = None


class Estimate(Reply):
    selected: int
    left_out: dict[str, int] = Field(description="By reason")
    by_recipe: int
    by_model: int
    not_tried: int
    not_tried_why: dict[str, int] = Field(description="By reason")
    spared: int = Field(description="In `track`, and so without a model: see `trackGetsModel`")
    taken_up: int = Field(description="Of those selected, how many have a fix or are getting one")
    repositories: int
    model: str | None
    most_usd: float | None = Field(description="The cap, and no forecast. Null if unpriced")
    most_tokens: int | None


class CampaignFacts(Reply):
    campaign_id: str
    state: State
    reason: str
    started_by: str
    created_at: datetime
    updated_at: datetime
    mode: Mode = Field(description="What becomes of a change: from `approval` and `dryRun`")
    model: str | None
    budget_usd: float | None = Field(description="Null if the model's price is unknown")
    budget_tokens: int | None
    session_budget_usd: float | None
    total: int


class CampaignSummary(CampaignFacts):
    first_title: str = Field(description="Of its most urgent remediation, or empty if that is gone")
    outcomes: dict[str, int] = Field(description="How many of its fixes have ended in each")
    never_began: int = Field(description="Of those that are `stopped`")
    pull_requests: int = Field(description="That hold the `pr_created` fixes, which may share one")
    branches: int = Field(description="That hold the `branch_created` fixes")
    usage: Usage


class FixProgress(Reply):
    state: FixState
    note: str
    branch: str | None
    pr_url: str | None


class Needs(Reply):
    """What each budget must be raised to. Null for one that did not run out."""

    budget_usd: float | None
    budget_tokens: int | None
    session_budget_usd: float | None


class CampaignProgress(Reply):
    """Where a campaign's fixes stand now, and what resuming it would take."""

    now: dict[str, FixProgress] = Field(description="By remediation, as of the last sync")
    unfinished: int = Field(description="How many `resume` takes up")
    failed: int = Field(description="How many more it takes up with `retryFailed`")
    needs: Needs


class CampaignFix(Fix):
    now: FixProgress = Field(description="Where its remediation stands, as of the last sync")
    title: str
    severity: Severity | Literal[""]
    usage: Usage


class Merge(Check):
    """How a repository's tests fared with the campaign's branches merged."""

    repository: str
    branches: int


class Campaign(CampaignSummary):
    remediation_ids: list[str]
    fixes: list[CampaignFix]
    merged: list[Merge]


class Subject(Reply):
    id: str
    title: str
    severity: Severity
    repository: str | None


class Timeline(CampaignFacts):
    """How the campaign stands, and what has happened since the number that was given."""

    now: datetime = Field(description="By the server's clock")
    last: int = Field(description="The `after` of the next call")
    remediations: list[Subject] = Field(description="All at first, then those that joined")
    events: list[Logged] = Field(description="Without repeated phases, diffs and checks")
    spent: Usage = Field(description="Since that number, and not in all")
