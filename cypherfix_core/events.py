"""What campaigns and triages report as they go. Front ends read these from the store's log.

Every text in an event is masked.
"""

from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field

from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Check, Verdict
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage

RULINGS = "rulings"


class Phase(StrEnum):
    CLONING_REPO = "cloning_repo"
    EXPLORING_CODEBASE = "exploring_codebase"
    IMPLEMENTING_FIX = "implementing_fix"
    AWAITING_APPROVAL = "awaiting_approval"
    VERIFYING_FIX = "verifying_fix"
    CHECKED = "checked"  # holds no actor, and waits for its repository's other sessions
    CREATING_PR = "creating_pr"


class CampaignStarted(Struct, frozen=True, tag="campaign_started"):
    remediation_ids: tuple[str, ...]


class CampaignEnded(Struct, frozen=True, tag="campaign_ended"):
    """It may be resumed, and then starts again in the same log."""

    state: State
    reason: str


class MergeTried(Struct, frozen=True, tag="merge_tried"):
    """How the tests fare with all of a repository's open fix branches merged."""

    repository: str
    branches: int
    check: Check


class FixEnded(Struct, frozen=True, tag="fix_ended"):
    fix: Fix

    @property
    def remediation_id(self) -> str:
        return self.fix.remediation_id


class SessionEvent(Struct, frozen=True):
    remediation_id: str


class PhaseEntered(SessionEvent, frozen=True, tag="phase_entered"):
    phase: Phase
    description: str


class Waiting(SessionEvent, frozen=True, tag="waiting"):
    """It holds until the next of its kind. With no `remediation_id`, the campaign itself waits."""

    what: str  # such as "a build slot"; empty when the wait is over


class ModelTold(SessionEvent, frozen=True, tag="model_told"):
    """What was said to the model, apart from the results of its calls."""

    text: str


class ThoughtStreamed(SessionEvent, frozen=True, tag="thought_streamed"):
    chunk: str


class Thought(SessionEvent, frozen=True, tag="thought"):
    """The whole of what was just streamed."""

    text: str


class PlannedFile(Struct, frozen=True):
    path: str
    action: Literal["edit", "create", "delete"] = "edit"
    description: str = ""


class FixPlan(Struct, frozen=True):
    approach: str
    files: tuple[PlannedFile, ...] = ()
    risks: tuple[str, ...] = ()


class FixPlanned(SessionEvent, frozen=True, tag="fix_planned"):
    plan: FixPlan


class ToolStarted(SessionEvent, frozen=True, tag="tool_started"):
    tool: str
    arguments: str


class ToolEnded(SessionEvent, frozen=True, tag="tool_ended"):
    tool: str
    succeeded: bool
    output: str


class BlockProposed(SessionEvent, frozen=True, tag="block_proposed"):
    block: Block  # accepted already, unless each edit needs approval


class BlockDecided(SessionEvent, frozen=True, tag="block_decided"):
    block_id: str
    accepted: bool
    reason: str
    by: str | None  # None when nobody answered in time


class GuidanceGiven(SessionEvent, frozen=True, tag="guidance_given"):
    message: str
    by: str


class StopAsked(SessionEvent, frozen=True, tag="stop_asked"):
    by: str


class Ruled(SessionEvent, frozen=True, tag="ruled"):
    """A person's decision outside any campaign. These are logged under `RULINGS`."""

    ruling: str  # "accepted" or "rejected" of a change; else "deleted", or the status set
    reason: str
    by: str


class GateRan(SessionEvent, frozen=True, tag="gate_ran"):
    verdict: Verdict


class Spent(SessionEvent, frozen=True, tag="spent"):
    usage: Usage


Event = (
    CampaignStarted
    | CampaignEnded
    | MergeTried
    | FixEnded
    | PhaseEntered
    | Waiting
    | ModelTold
    | ThoughtStreamed
    | Thought
    | FixPlanned
    | ToolStarted
    | ToolEnded
    | BlockProposed
    | BlockDecided
    | GuidanceGiven
    | StopAsked
    | Ruled
    | GateRan
    | Spent
)


class Logged(Struct, frozen=True):
    number: int
    at: datetime
    event: Event


class TriagePhase(Struct, frozen=True, tag="triage_phase"):
    phase: str  # `collecting_` and a query's name, `correlating` or `saving`
    description: str
    progress: int  # from 0 to 100


class BatchEvent(Struct, frozen=True):
    """A step of a model's review. It is stored and sent under the names of RedAmon's messages."""

    batch: int  # batches are reviewed at the same time, so their events are interleaved


class BatchThoughtStreamed(BatchEvent, frozen=True, tag="thinking_chunk"):
    chunk: str


class BatchThought(BatchEvent, frozen=True, tag="thinking"):
    text: str = field(name="thought")


class BatchToolStarted(BatchEvent, frozen=True, tag="tool_start"):
    tool: str = field(name="tool_name")
    arguments: dict[str, Any] = field(name="tool_args")


class BatchToolEnded(BatchEvent, frozen=True, tag="tool_complete"):
    tool: str = field(name="tool_name")
    succeeded: bool = field(name="success")
    output: str = field(name="output_summary")


TriageEvent = TriagePhase | BatchThoughtStreamed | BatchThought | BatchToolStarted | BatchToolEnded
TriageListener = Callable[[TriageEvent], object]


def ignore(_: TriageEvent) -> None:
    """The listener of a caller that has none."""
