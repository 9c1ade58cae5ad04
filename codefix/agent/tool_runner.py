"""Carries out a reply's tool calls: reads together, and changes one by one, each with approval."""

from collections.abc import Sequence
from itertools import groupby

from msgspec.structs import replace

from codefix.agent.interface import AgentWorker, Approving, Briefing, Reporting
from codefix.agent.prompts import say
from cypherfix_core.events import ToolEnded, ToolStarted
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.llm.tools import shorten


class ToolRunner:
    def __init__(
        self, worker: AgentWorker, briefing: Briefing, approval: Approving, reporter: Reporting
    ) -> None:
        self._worker = worker
        self._changing = briefing.changing_tools
        self._approval = approval
        self._reporter = reporter
        self.edit_state = briefing.edit_state  # of all that has been changed and approved
        self.rejections: list[str] = []

    def run(self, calls: Sequence[ToolCall]) -> tuple[ToolResult, ...]:
        """A read sees every change that was asked for before it."""
        results: list[ToolResult] = []
        for changes, run in groupby(calls, lambda call: call.name in self._changing):
            alike = list(run)
            results += map(self._change, alike) if changes else self._read(alike)
        return tuple(results)

    def _read(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        self._reporter.report(*map(self._started, calls))
        results = self._worker.read(calls)
        self._reporter.report(*map(self._ended, results))
        return results

    def _change(self, call: ToolCall) -> ToolResult:
        self._reporter.report(self._started(call))
        result, blocks = self._worker.change(call)
        for block in blocks:
            self._approval.show(block)
        self._reporter.report(self._ended(result))

        accepted, rejections = [], []
        for block in blocks:
            if objection := self._approval.objection(block):
                rejections.append(say("rejected", path=block.file_path, reason=objection))
            else:
                accepted.append(block.block_id)
        if blocks:
            self.edit_state = self._worker.keep(accepted)
        if not rejections:
            return result
        self.rejections += rejections
        # An edit's own result would show lines that are no longer there.
        output = [result.text] if call.name == "github_bash" else []
        return replace(result, text="\n".join([*output, *rejections]), is_error=True)

    def _started(self, call: ToolCall) -> ToolStarted:
        mask = self._reporter.mask
        return ToolStarted(self._reporter.id, mask(call.name), shorten(mask(call.arguments)))

    def _ended(self, result: ToolResult) -> ToolEnded:
        name = self._reporter.mask(result.call.name)
        return ToolEnded(self._reporter.id, name, not result.is_error, result.text)
