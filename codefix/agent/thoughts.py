"""Reports what a model says, as it streams and then whole, and reads the marks in it."""

import re
from contextlib import suppress

from msgspec import DecodeError, json

from codefix.agent.limits import MAX_NOTES_CHARS
from codefix.narrator import Narrator
from cypherfix_core.events import FixPlan, FixPlanned, Thought, ThoughtStreamed
from cypherfix_core.llm.interface import Ending, Reply

_PLAN = re.compile(r"<fix_plan>(.*?)(?:</fix_plan>|\Z)", re.DOTALL)
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)
_REFUSAL = re.compile(
    r"\bI(?: can.?t| cannot| won.?t| will not| must decline to|.m (?:unable|not able) to"
    r"| am (?:unable|not able) to) (?:help|assist|comply|do that|provide|fulfil)",
    re.IGNORECASE,
)
_OPENING_CHARS = 200


class Thoughts:
    """Those of one reply."""

    def __init__(self, narrator: Narrator) -> None:
        self._narrator = narrator
        self._text = ""
        self._shown = ""

    def stream(self, chunk: str) -> None:
        """Holds the last word back, because half a secret cannot be recognised."""
        self._text += chunk
        if len(self._shown) < MAX_NOTES_CHARS and (words := _UP_TO_LAST_SPACE.match(self._text)):
            self._show(self._narrator.mask(without_plan(words[0])))

    def conclude(self, reply: Reply) -> None:
        narrator = self._narrator
        self._show(narrator.mask(without_plan(self._text)))
        if text := "\n\n".join(filter(None, [reply.reasoning, without_plan(reply.text)])):
            narrator.report(Thought(narrator.id, narrator.mask(text)[:MAX_NOTES_CHARS]))
        if plan := _PLAN.search(reply.text):
            with suppress(DecodeError):  # it is for people to read, and the fix needs none
                written = narrator.mask(plan[1])
                narrator.report(FixPlanned(narrator.id, json.decode(written, type=FixPlan)))

    def _show(self, text: str) -> None:
        if text.startswith(self._shown) and (new := text[len(self._shown) : MAX_NOTES_CHARS]):
            self._narrator.report(ThoughtStreamed(self._narrator.id, new))
            self._shown += new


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
