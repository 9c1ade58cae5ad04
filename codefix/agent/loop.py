"""The agent's loop: ask the model, do what it says, and when it is done, let the gate judge."""

import re
from collections import Counter
from collections.abc import Hashable
from textwrap import shorten

from msgspec.structs import replace

from codefix.agent import limits
from codefix.agent.conversation import Conversation, after, is_refusal, without_plan
from codefix.agent.interface import AgentWorker, Approving, Briefing, Reporting
from codefix.agent.prompts import say, untrusted
from codefix.agent.tool_runner import ToolRunner
from cypherfix_core.events import Phase
from cypherfix_core.llm.interface import (
    BudgetError,
    Ending,
    Message,
    Model,
    ModelError,
    Reply,
    ToolResult,
    TruncationError,
)
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.changes import Change

Step = Message | Change | SessionOutcome  # what to say next, or how the session ends

_REVISED = re.compile(r"[*`]*REVISED[*`]*:[*`]*")


class Agent:
    _NO_EDIT = "nothing_changed"

    def __init__(
        self,
        model: Model,
        worker: AgentWorker,
        briefing: Briefing,
        approval: Approving,
        reporter: Reporting,
    ) -> None:
        self._worker = worker
        self._brief = briefing.text
        self._wants_test = briefing.wants_test
        self._first_edit_state = briefing.edit_state
        self._tools = ToolRunner(worker, briefing, approval, reporter)
        self._reporter = reporter
        self._conversation = Conversation(model, briefing.tools, reporter, self._progress)
        self._guidance: list[str] = []
        self._times: Counter[Hashable] = Counter()

    def run(self) -> Change | SessionOutcome:
        step: Step = Message(self._reporter.mask(self._brief))
        for turn in range(1, self._max_turns + 1):
            assert isinstance(step, Message)
            self._reporter.enter(Phase.IMPLEMENTING_FIX, f"the model's turn {turn}")
            words = "\n\n".join(filter(None, [step.text, *self._new_guidance()]))
            try:
                step = self._respond(self._conversation.send(Message(words, step.results)))
            except ModelError as error:
                step = self._end(Outcome.FAILED, str(error))
                if isinstance(error, BudgetError):
                    step = replace(step, needed=error.needed)
                    if error.is_shared:
                        step = replace(step, outcome=Outcome.STOPPED, out_of_budget=True)
                elif isinstance(error, TruncationError):
                    step = replace(step, outcome=Outcome.STOPPED, model_unusable=True)
            if not isinstance(step, Message):
                return step
        return self._end(Outcome.FAILED, f"the model did not finish in {self._max_turns} turns")

    @property
    def _max_turns(self) -> int:
        return limits.MAX_TURNS

    def _respond(self, reply: Reply) -> Step:
        if is_refusal(reply):
            return self._end(Outcome.FAILED, "the model refused the task; try another --model")
        if reply.ending is Ending.CUT_OFF:
            if self._count("cut off") > limits.CUT_OFF_REPLIES:
                reason = "the model's replies kept being cut off; see CYPHERFIX_MODEL_REPLY_TOKENS"
                return self._end(Outcome.FAILED, reason)
            not_run = (ToolResult(call, say("not_run"), is_error=True) for call in reply.calls)
            return Message(say("cut_off"), tuple(not_run))
        if reply.calls:
            return self._work(reply)
        if guidance := self._new_guidance():  # it came while the model was finishing
            return Message("\n\n".join(guidance))
        return self._conclude(without_plan(reply.text))

    def _conclude(self, words: str) -> Step:
        if (reason := after("NEEDS A PERSON", words)) is not None:
            return self._end(Outcome.SKIPPED, f"needs a person: {reason}")
        if (statement := after("NO FIX NEEDED", words)) is not None:
            return self._no_fix_needed(statement)
        return self._submit(words) if self._has_edited else self._without_a_change(words)

    @property
    def _has_edited(self) -> bool:
        return self._tools.edit_state is not None

    def _work(self, reply: Reply) -> Step:
        made = (self._tools.edit_state, *((call.name, call.arguments) for call in reply.calls))
        repeats = self._count(hash(made)) - 2
        if repeats > limits.REPEATS:
            return self._end(Outcome.FAILED, "the model kept repeating the same calls")
        results = self._tools.run(reply.calls)
        if not all(result.is_error for result in results):
            del self._times["failing"]
        elif self._count("failing") > limits.FAILING_TURNS:
            return self._end(Outcome.FAILED, f"the model's calls kept failing: {results[0].text}")
        return Message(say("repeating") if repeats > 0 else "", results)

    def _submit(self, words: str) -> Step:
        result = self._worker.check(self._summary(words) or "A model made this change.")
        if isinstance(result, Change):
            return self._reminder(result) or result
        left = limits.GATE_FAILURES - self._count("gate")
        if left < 0 or not (failure := result.verdict and result.verdict.failure):
            return result
        output = untrusted(f"{failure.detail}\n\n{failure.output}")
        tries = f"{left + 1} more tries" if left else "your last try"
        return Message(say("gate_failed", check=failure.name, output=output, left=tries))

    def _summary(self, words: str) -> str:
        return shorten(self._reporter.mask(words), limits.MAX_SUMMARY_CHARS, placeholder=" ...")

    def _reminder(self, change: Change) -> Message | None:
        """Of the evidence that a change could still get. Each lack is told once."""
        verdict = change.verdict
        if verdict.could_be_verified:
            notice, lack = "unverified", verdict.reason if change.harnesses else "no harness"
        elif self._wants_test and not (verdict.verified or verdict.is_regression_tested):
            notice = lack = "no_test"
        else:
            return None
        if self._count(lack) > 1 or self._count("reminders") > limits.REMINDERS:
            return None
        proof = next(check.detail for check in verdict.checks if check.name == "proof")
        return Message(say(notice, reason=untrusted(verdict.reason), proof=untrusted(proof)))

    def _no_fix_needed(self, statement: str) -> Step:
        if reason := self._worker.evidence(statement):
            return self._end(Outcome.NO_FIX, f"the model sees nothing to fix: {reason}")
        if self._count("no evidence") == 1:
            return Message(say("no_evidence"))
        return self._end(Outcome.FAILED, f"the model did not show that it is safe: {statement}")

    def _without_a_change(self, words: str) -> Step:
        if self._count("nothing changed") == 1:
            return Message(say(self._NO_EDIT))
        if self._tools.rejections:
            return self._end(Outcome.SKIPPED, "needs a person: the model's edits were rejected")
        return self._end(Outcome.FAILED, f"the model stopped without a change. {words}")

    def _new_guidance(self) -> list[str]:
        new = [say("guidance", message=message) for message in self._reporter.new_guidance()]
        self._guidance += new
        return new

    def _progress(self) -> tuple[str, str]:
        return self._worker.diff(), "\n\n".join([*self._guidance, *self._tools.rejections])

    def _count(self, what: Hashable) -> int:
        self._times[what] += 1
        return self._times[what]

    def _end(self, outcome: Outcome, reason: str) -> SessionOutcome:
        """Whatever was edited is dropped: half a fix is never published."""
        line = " ".join(self._reporter.mask(reason).split())
        return SessionOutcome(outcome, line[: limits.MAX_SUMMARY_CHARS])


class Reviser(Agent):
    """Starts from an earlier change, and says at the end what differs from that."""

    _NO_EDIT = "nothing_revised"

    @property
    def _has_edited(self) -> bool:
        return self._tools.edit_state not in (None, self._first_edit_state)

    def _submit(self, words: str) -> Step:
        summary, *notes = _REVISED.split(words, maxsplit=1)
        note = "".join(notes) or summary
        step = super()._submit(summary.strip() or note)
        if isinstance(step, Change) and step.revision:
            return replace(step, revision=replace(step.revision, note=self._summary(note)))
        return step


class HarnessWriter(Agent):
    """Is asked only for a harness. The worker keeps what it stores, however it ends."""

    @property
    def _max_turns(self) -> int:
        return limits.MAX_HARNESS_TURNS

    def _conclude(self, words: str) -> Step:
        return self._end(Outcome.SKIPPED, words)
