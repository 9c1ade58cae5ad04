"""What a triage reports as it goes. Every text is masked."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage


class TriagePhase(Struct, frozen=True, tag="triage_phase"):
    phase: str  # `collecting_` and a query's name, `correlating` or `saving`
    description: str
    progress: int  # from 0 to 100


class Thought(Struct, frozen=True, tag="thinking"):
    """All that the model said in one turn."""

    batch: int  # batches are reviewed at the same time, so their events are interleaved
    thought: str


class ThoughtChunk(Struct, frozen=True, tag="thinking_chunk"):
    """Whole lines of a turn that has not ended."""

    batch: int
    chunk: str


class ToolStarted(Struct, frozen=True, tag="tool_start"):
    batch: int
    tool_name: str
    tool_args: dict[str, Any]


class ToolCompleted(Struct, frozen=True, tag="tool_complete"):
    batch: int
    tool_name: str
    success: bool
    output_summary: str


class InputRead(Struct, frozen=True):
    path: str
    format: str
    results: int
    notes: tuple[str, ...]


class TriageResult(Struct, frozen=True, kw_only=True):
    remediations: int
    by_severity: dict[str, int]
    by_type: dict[str, int]
    inputs: tuple[InputRead, ...]
    changes: dict[str, int]  # how many remediations are new, reopened, gone and unchanged
    notes: tuple[str, ...]  # the age of the threat data, and the files that were passed over
    review: dict[str, Any] | None  # the fields of a `ReviewSummary`
    usage: Usage


class TriageEnded(Struct, frozen=True, tag="triage_ended"):
    """The last in the log of a triage that ran in the background. No listener is given it."""

    state: State
    reason: str = ""
    result: TriageResult | None = None  # when it is done


TriageEvent = TriagePhase | Thought | ThoughtChunk | ToolStarted | ToolCompleted
Listener = Callable[[TriageEvent], object]


def ignore(_: TriageEvent) -> None:
    """The listener of a caller that has none."""
