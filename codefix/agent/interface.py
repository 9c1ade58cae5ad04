"""What the agent needs of its session: a worker for its tools, and a way to reach people."""

from collections.abc import Collection, Sequence
from typing import Protocol

from msgspec import Struct

from cypherfix_core.events import Event, Phase
from cypherfix_core.llm.interface import ToolCall, ToolResult, ToolSpec
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change

EditState = int | None  # equal for equal edits, and None while there are none


class Briefing(Struct, frozen=True):
    """What an agent starts with."""

    text: str  # the first message
    tools: tuple[ToolSpec, ...]
    changing_tools: frozenset[str]  # the names of those that may change something
    edit_state: EditState
    wants_test: bool = False  # a regression test is the best evidence that it can get


class AgentWorker(Protocol):
    """Holds the files that the agent works on. It may be in another process."""

    def read(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Runs calls that change nothing, all at once."""

    def change(self, call: ToolCall) -> tuple[ToolResult, list[Block]]:
        """Runs a call, and gives a block for each file that it changed. `keep` must follow."""

    def keep(self, block_ids: Collection[str]) -> EditState:
        """Makes these of the last call's blocks part of the fix, and undoes the others."""

    def diff(self) -> str:
        """Of all that was kept, masked."""

    def check(self, summary: str) -> Change | SessionOutcome:
        """Takes all that was kept through the gate."""

    def evidence(self, statement: str) -> str | None:
        """The reason why nothing needs fixing, if the statement gives one and quotes truly."""


class Reporting(Protocol):
    id: str  # the remediation's

    def mask(self, text: str) -> str: ...

    def report(self, *events: Event) -> None: ...

    def enter(self, phase: Phase, description: str) -> None: ...

    def new_guidance(self) -> list[str]: ...


class Approving(Protocol):
    def show(self, block: Block) -> None: ...

    def objection(self, block: Block) -> str | None: ...
