"""The agent's loop: ask the model, do what it says, and when it is done, let the gate judge."""

from collections import Counter
from collections.abc import Hashable, Sequence
from textwrap import shorten

from msgspec.structs import replace

from codefix.agent import limits
from codefix.agent.conversation import Conversation
from codefix.agent.hands import Hands
from codefix.agent.prompts import say, untrusted
from codefix.agent.thoughts import after, is_refusal, without_plan
from codefix.examiner import Examiner
from codefix.gate.interface import Candidate
from codefix.narrator import Narrator
from cypherfix_core.events import Phase
from cypherfix_core.llm.interface import (
    BudgetError,
    Ending,
    Message,
    Model,
    ModelError,
    Reply,
    ToolResult,
)
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Change, Origin
from cypherfix_core.records.findings import Finding

Step = Message | Change | Fix  # what to say next, or how the session ends


class Agent:
    def __init__(
        self,
        model: Model,
        findings: Sequence[Finding],
        hands: Hands,
        examiner: Examiner,
        narrator: Narrator,
    ) -> None:
        self._findings = tuple(findings)
        self._hands = hands
        self._examiner = examiner
        self._narrator = narrator
        self._conversation = Conversation(model, narrator, self._progress)
        self._guidance: list[str] = []
        self._times: Counter[Hashable] = Counter()

    def run(self, brief: str) -> Change | Fix:
        step: Step = Message(self._narrator.mask(brief))
        for turn in range(1, limits.MAX_TURNS + 1):
            assert isinstance(step, Message)
            self._narrator.enter(Phase.IMPLEMENTING_FIX, f"the model's turn {turn}")
            words = "\n\n".join(filter(None, [step.text, *self._new_guidance()]))
            try:
                step = self._respond(self._conversation.send(Message(words, step.results)))
            except ModelError as error:
                step = self._end(Outcome.FAILED, str(error))
                if isinstance(error, BudgetError) and error.is_shared:
                    step = replace(step, outcome=Outcome.STOPPED, out_of_budget=True)
            if not isinstance(step, Message):
                return step
        return self._end(Outcome.FAILED, f"the model did not finish in {limits.MAX_TURNS} turns")

    def _respond(self, reply: Reply) -> Step:
        if is_refusal(reply):
            return self._end(Outcome.FAILED, "the model refused the task; try another --model")
        if reply.ending is Ending.CUT_OFF:
            if self._count("cut off") > limits.CUT_OFF_REPLIES:
                return self._end(Outcome.FAILED, "the model's replies kept being cut off")
            not_run = (ToolResult(call, say("not_run"), is_error=True) for call in reply.calls)
            return Message(say("cut_off"), tuple(not_run))
        if reply.calls:
            return self._work(reply)
        if guidance := self._new_guidance():  # it came while the model was finishing
            return Message("\n\n".join(guidance))
        words = without_plan(reply.text)
        if (reason := after("NEEDS A PERSON", words)) is not None:
            return self._end(Outcome.SKIPPED, f"needs a person: {reason}")
        if (reason := after("NO FIX NEEDED", words)) is not None:
            return self._end(Outcome.NO_FIX, f"the model sees nothing to fix: {reason}")
        return self._submit(words) if self._hands.edits else self._without_a_change(words)

    def _work(self, reply: Reply) -> Step:
        made = (self._hands.edits, *((call.name, call.arguments) for call in reply.calls))
        repeats = self._count(hash(made)) - 2
        if repeats > limits.REPEATS:
            return self._end(Outcome.FAILED, "the model kept repeating the same calls")
        results = self._hands.run(reply.calls)
        if not all(result.is_error for result in results):
            self._times.update(["worked"])
            del self._times["failing"]
        elif self._count("failing") > limits.FAILING_TURNS:
            return self._end(Outcome.FAILED, f"the model's calls kept failing: {results[0].text}")
        return Message(say("repeating") if repeats > 0 else "", results)

    def _submit(self, words: str) -> Step:
        summary = shorten(self._narrator.mask(words), limits.MAX_SUMMARY_CHARS, placeholder=" ...")
        candidate = Candidate(self._hands.edits, self._findings, Origin.AGENT)
        result = self._examiner.examine(candidate, summary or "A model made this change.")
        if isinstance(result, Change):
            verdict = result.verdict
            is_news = verdict.could_be_verified and self._count(verdict.reason) == 1
            if is_news and self._count("unverified") <= limits.UNVERIFIED:
                return Message(say("unverified", reason=untrusted(verdict.reason)))
            return result
        left = limits.GATE_FAILURES - self._count("gate")
        if left < 0 or not (failure := result.verdict and result.verdict.failure):
            return result
        output = untrusted(f"{failure.detail}\n\n{failure.output}")
        tries = f"{left + 1} more tries" if left else "your last try"
        return Message(say("gate_failed", check=failure.name, output=output, left=tries))

    def _without_a_change(self, words: str) -> Step:
        if self._count("nothing changed") == 1:
            return Message(say("nothing_changed"))
        if self._hands.rejections:
            return self._end(Outcome.SKIPPED, "needs a person: the model's edits were rejected")
        if words and self._times["worked"] and not self._times["gate"]:
            return self._end(Outcome.NO_FIX, f"the model changed nothing: {words}")
        return self._end(Outcome.FAILED, "the model ended without a change, or a reason for none")

    def _new_guidance(self) -> list[str]:
        new = [say("guidance", message=message) for message in self._narrator.new_guidance()]
        self._guidance += new
        return new

    def _progress(self) -> tuple[str, str]:
        standing = "\n\n".join([*self._guidance, *self._hands.rejections])
        return self._examiner.diff(self._hands.edits), standing

    def _count(self, what: Hashable) -> int:
        self._times[what] += 1
        return self._times[what]

    def _end(self, outcome: Outcome, reason: str) -> Fix:
        """Whatever was edited is dropped: half a fix is never published."""
        line = " ".join(self._narrator.mask(reason).split())
        return Fix(self._narrator.id, outcome, line[: limits.MAX_SUMMARY_CHARS])
