"""Carries out a reply's tool calls: reads together, and changes one by one, each with approval."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

from msgspec.structs import replace

from codefix.agent.limits import READS_AT_ONCE
from codefix.agent.prompts import say
from codefix.approval import Approval
from codefix.narrator import Narrator
from codefix.tools.blocks import Proposed, block_for
from codefix.tools.toolbox import Toolbox
from codefix.tools.workspace import Workspace
from cypherfix_core.events import ToolEnded, ToolStarted
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.llm.tools import shorten
from cypherfix_core.records.changes import Edit


class Hands:
    def __init__(
        self, toolbox: Toolbox, workspace: Workspace, approval: Approval, narrator: Narrator
    ) -> None:
        self._toolbox = toolbox
        self._workspace = workspace
        self._approval = approval
        self._narrator = narrator
        self.rejections: list[str] = []

    @property
    def edits(self) -> tuple[Edit, ...]:
        """All that has been changed and approved."""
        return self._workspace.edits

    def adopt(self, edits: Sequence[Edit]) -> str | None:
        """Starts from a change that a recipe made. Returns a person's objection, if any."""
        for edit in edits:
            proposed = Proposed(edit, block_for(edit, self._workspace.secrets))
            self._approval.show(proposed.block)
            if objection := self._approval.objection(proposed.block):
                return f"the edit to {edit.path} was rejected: {objection}"
            self._workspace.keep(proposed)
            self._workspace.restore(edit.path)
        return None

    def run(self, calls: Sequence[ToolCall]) -> tuple[ToolResult, ...]:
        """A read sees every change that was asked for before it."""
        results: list[ToolResult] = []
        for only_read, run in groupby(calls, self._toolbox.only_reads):
            alike = list(run)
            results += self._read(alike) if only_read else map(self._change, alike)
        return tuple(results)

    def _read(self, calls: Sequence[ToolCall]) -> Iterator[ToolResult]:
        self._narrator.report(*map(self._started, calls))
        with ThreadPoolExecutor(READS_AT_ONCE) as threads:
            for done in threads.map(self._toolbox.run, calls):
                self._narrator.report(self._ended(done.result))
                yield done.result

    def _change(self, call: ToolCall) -> ToolResult:
        self._narrator.report(self._started(call))
        done = self._toolbox.run(call)
        for proposed in done.proposed:
            self._approval.show(proposed.block)
        self._narrator.report(self._ended(done.result))

        rejections = []
        for proposed in done.proposed:
            if objection := self._approval.objection(proposed.block):
                self._workspace.undo(proposed)
                rejections.append(say("rejected", path=proposed.edit.path, reason=objection))
            else:
                self._workspace.keep(proposed)
        if not rejections:
            return done.result
        self.rejections += rejections
        # An edit's own result would show lines that are no longer there.
        output = [done.result.text] if call.name == "github_bash" else []
        return replace(done.result, text="\n".join([*output, *rejections]), is_error=True)

    def _started(self, call: ToolCall) -> ToolStarted:
        mask = self._narrator.mask
        return ToolStarted(self._narrator.id, mask(call.name), shorten(mask(call.arguments)))

    def _ended(self, result: ToolResult) -> ToolEnded:
        name = self._narrator.mask(result.call.name)
        return ToolEnded(self._narrator.id, name, not result.is_error, result.text)
