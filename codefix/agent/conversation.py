"""The turns between the agent and its model, kept within its window, and what a reply says."""

import re
from collections.abc import Callable
from contextlib import suppress

from msgspec import DecodeError, json
from msgspec.structs import replace

from codefix.agent.interface import Reporting
from codefix.agent.limits import CHARS_PER_TOKEN, FULL_WINDOW
from codefix.agent.prompts import SYSTEM, say, untrusted
from cypherfix_core.events import FixPlan, FixPlanned, ModelTold, Thought, ThoughtStreamed
from cypherfix_core.llm.interface import (
    Ending,
    Message,
    Model,
    Prompt,
    Reply,
    ToolSpec,
    WindowError,
)
from cypherfix_core.llm.streaming import THOUGHT_CHARS, LineStream
from cypherfix_core.llm.tools import shorten

_SMALLEST_PART = 400
_STEP_CHARS = 300
_PLAN = re.compile(r"<fix_plan>(.*?)(?:</fix_plan>|\Z)", re.DOTALL)
_REFUSAL = re.compile(
    r"\bI(?: can.?t| cannot| won.?t| will not| must decline to|.m (?:unable|not able) to"
    r"| am (?:unable|not able) to) (?:help|assist|comply|do that|provide|fulfil)",
    re.IGNORECASE,
)
_OPENING_CHARS = 200


class Conversation:
    """Providers refuse an edited history, so a full one is not trimmed: a new one starts.

    `progress` gives the diff so far, and what people have said that must not be forgotten.
    """

    def __init__(
        self,
        model: Model,
        tools: tuple[ToolSpec, ...],
        reporter: Reporting,
        progress: Callable[[], tuple[str, str]],
    ) -> None:
        self._model = model
        self._tools = tools
        self._fixed_tokens = (len(SYSTEM) + len(json.encode(tools))) // CHARS_PER_TOKEN
        self._reporter = reporter
        self._progress = progress
        self._window = model.facts.context_window
        self._reply_tokens = model.facts.reply_tokens
        self._turns: list[Message | Reply] = []
        self._tokens = self._fixed_tokens
        self._brief = ""
        self._steps: list[str] = []

    def send(self, message: Message) -> Reply:
        message = _within(message, self._room // 2)
        self._brief = self._brief or message.text
        if self._turns and self._tokens + _tokens(message) > self._limit:
            message = self._start_again(message)
        try:
            return self._ask(message)
        except WindowError as error:  # it is smaller than we were told, or the text is denser
            guess = int(FULL_WINDOW * (self._tokens + _tokens(message) + self._reply_tokens))
            self._window = error.window if error.window and error.window < self._window else guess
            self._reply_tokens = min(self._reply_tokens, self._window // 4)
            if not self._turns:
                return self._ask(_within(message, self._room // 2))
            return self._ask(self._start_again(message))

    @property
    def _limit(self) -> int:
        return int(FULL_WINDOW * self._window) - self._reply_tokens

    @property
    def _room(self) -> int:
        """How many characters an empty conversation has room for."""
        return (self._limit - self._fixed_tokens) * CHARS_PER_TOKEN

    def _ask(self, message: Message) -> Reply:
        if message.text:
            self._reporter.report(ModelTold(self._reporter.id, message.text))
        prompt = Prompt(SYSTEM, self._tools, (*self._turns, message), self._reply_tokens)
        reply = self._model.ask(prompt, _thought_stream(self._reporter).add)
        _report_thought(self._reporter, reply)
        self._turns += [message, reply]
        # Some servers report no usage.
        written = len(reply.text) + sum(len(call.arguments) for call in reply.calls)
        guess = self._tokens + _tokens(message) + written // CHARS_PER_TOKEN
        self._tokens = reply.usage.tokens or guess
        steps = [reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]
        self._steps += [" ".join(step.split())[:_STEP_CHARS] for step in steps if step]
        return reply

    def _start_again(self, last: Message) -> Message:
        self._turns, self._tokens = [], self._fixed_tokens
        eighth = max(self._room // 8, _SMALLEST_PART)
        diff, instructions = self._progress()
        results = "\n\n".join(f"{one.call.name}:\n{one.text}" for one in last.results)
        words = "" if last.text == self._brief else last.text
        return Message(
            say(
                "resumed",
                brief=shorten(self._brief, 2 * eighth),
                steps=shorten("\n".join(self._steps), eighth),
                diff=untrusted(shorten(diff, eighth) or "(none)"),
                instructions=instructions,
                last=f"{untrusted(shorten(results, eighth))}\n\n{shorten(words, eighth)}",
            )
        )


def _tokens(message: Message) -> int:
    return (len(message.text) + sum(len(one.text) for one in message.results)) // CHARS_PER_TOKEN


def _within(message: Message, chars: int) -> Message:
    if _tokens(message) * CHARS_PER_TOKEN <= chars:
        return message
    each = max(chars // (len(message.results) + bool(message.text)), _SMALLEST_PART)
    results = tuple(replace(one, text=shorten(one.text, each)) for one in message.results)
    return Message(shorten(message.text, each), results)


def _thought_stream(reporter: Reporting) -> LineStream:
    return LineStream(
        lambda text: reporter.mask(without_plan(text)),
        lambda chunk: reporter.report(ThoughtStreamed(reporter.id, chunk)),
    )


def _report_thought(reporter: Reporting, reply: Reply) -> None:
    # Spaced as it was streamed, so that a page can tell which part of it is new.
    if text := "\n\n".join([reply.reasoning, _PLAN.sub("", reply.text)]).strip():
        reporter.report(Thought(reporter.id, reporter.mask(text)[:THOUGHT_CHARS]))
    if plan := _PLAN.search(reply.text):
        with suppress(DecodeError):  # it is for people to read, and the fix needs none
            written = reporter.mask(plan[1])
            reporter.report(FixPlanned(reporter.id, json.decode(written, type=FixPlan)))


def without_plan(text: str) -> str:
    return _PLAN.sub("", text).strip()


def after(mark: str, text: str) -> str | None:
    """What follows a mark that opens a line, however the model has dressed it."""
    found = re.search(rf"^[\s*#`_]*{mark}[*`_]*:[\s*`_]*(.*)", text, re.I | re.M | re.S)
    return found[1] if found else None


def is_refusal(reply: Reply) -> bool:
    """Only some providers say so, and the others refuse in words."""
    in_words = not reply.calls and _REFUSAL.search(reply.text[:_OPENING_CHARS])
    return reply.ending is Ending.REFUSED or bool(in_words)
