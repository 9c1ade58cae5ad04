"""The turns between the agent and its model, kept within the model's window."""

from collections.abc import Callable

from msgspec import json
from msgspec.structs import replace

from codefix.agent.limits import CHARS_PER_TOKEN, FULL_WINDOW, MAX_REPLY_TOKENS
from codefix.agent.prompts import SYSTEM, say, untrusted
from codefix.agent.thoughts import report_thought, thought_stream
from codefix.narrator import Narrator
from codefix.tools.toolbox import SPECS
from cypherfix_core.events import ModelTold
from cypherfix_core.llm.interface import Message, Model, Prompt, Reply, WindowError
from cypherfix_core.llm.tools import shorten

_FIXED_TOKENS = (len(SYSTEM) + len(json.encode(SPECS))) // CHARS_PER_TOKEN
_SMALLEST_PART = 400
_STEP_CHARS = 300


class Conversation:
    """Providers refuse an edited history, so a full one is not trimmed: a new one starts.

    `progress` gives the diff so far, and what people have said that must not be forgotten.
    """

    def __init__(
        self, model: Model, narrator: Narrator, progress: Callable[[], tuple[str, str]]
    ) -> None:
        self._model = model
        self._narrator = narrator
        self._progress = progress
        self._window = model.facts.context_window
        self._turns: list[Message | Reply] = []
        self._tokens = _FIXED_TOKENS
        self._brief = ""
        self._steps: list[str] = []

    def send(self, message: Message) -> Reply:
        message = _within(message, self._room // 2)
        self._brief = self._brief or message.text
        if self._turns and self._tokens + _tokens(message) > self._limit:
            message = self._start_again(message)
        try:
            return self._ask(message)
        except WindowError:  # it is smaller than we were told, or the text is denser
            self._window = int(FULL_WINDOW * (self._tokens + _tokens(message)))
            return self._ask(self._start_again(message))

    @property
    def _reply_tokens(self) -> int:
        return min(MAX_REPLY_TOKENS, self._window // 4)

    @property
    def _limit(self) -> int:
        return int(FULL_WINDOW * self._window) - self._reply_tokens

    @property
    def _room(self) -> int:
        """How many characters an empty conversation has room for."""
        return (self._limit - _FIXED_TOKENS) * CHARS_PER_TOKEN

    def _ask(self, message: Message) -> Reply:
        if message.text:
            self._narrator.report(ModelTold(self._narrator.id, message.text))
        prompt = Prompt(SYSTEM, SPECS, (*self._turns, message), self._reply_tokens)
        reply = self._model.ask(prompt, thought_stream(self._narrator).add)
        report_thought(self._narrator, reply)
        self._turns += [message, reply]
        # Some servers report no usage.
        written = len(reply.text) + sum(len(call.arguments) for call in reply.calls)
        guess = self._tokens + _tokens(message) + written // CHARS_PER_TOKEN
        self._tokens = reply.usage.tokens or guess
        steps = [reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)]
        self._steps += [" ".join(step.split())[:_STEP_CHARS] for step in steps if step]
        return reply

    def _start_again(self, last: Message) -> Message:
        self._turns, self._tokens = [], _FIXED_TOKENS
        eighth = max(self._room // 8, _SMALLEST_PART)
        diff, standing = self._progress()
        results = "\n\n".join(f"{one.call.name}:\n{one.text}" for one in last.results)
        words = "" if last.text == self._brief else last.text
        return Message(
            say(
                "resumed",
                brief=shorten(self._brief, 2 * eighth),
                steps=shorten("\n".join(self._steps), eighth),
                diff=untrusted(shorten(diff, eighth) or "(none)"),
                standing=standing,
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
