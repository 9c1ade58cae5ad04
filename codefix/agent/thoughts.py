"""Reports what a model says, as it streams and then whole, and reads the marks in it."""

import re
from contextlib import suppress

from msgspec import DecodeError, json

from codefix.narrator import Narrator
from cypherfix_core.events import FixPlan, FixPlanned, Thought, ThoughtStreamed
from cypherfix_core.llm.interface import Ending, Reply
from cypherfix_core.llm.streaming import THOUGHT_CHARS, LineStream

_PLAN = re.compile(r"<fix_plan>(.*?)(?:</fix_plan>|\Z)", re.DOTALL)
_REFUSAL = re.compile(
    r"\bI(?: can.?t| cannot| won.?t| will not| must decline to|.m (?:unable|not able) to"
    r"| am (?:unable|not able) to) (?:help|assist|comply|do that|provide|fulfil)",
    re.IGNORECASE,
)
_OPENING_CHARS = 200


def thought_stream(narrator: Narrator) -> LineStream:
    return LineStream(
        lambda text: narrator.mask(without_plan(text)),
        lambda chunk: narrator.report(ThoughtStreamed(narrator.id, chunk)),
    )


def report_thought(narrator: Narrator, reply: Reply) -> None:
    # Spaced as it was streamed, so that a page can tell which part of it is new.
    if text := "\n\n".join([reply.reasoning, _PLAN.sub("", reply.text)]).strip():
        narrator.report(Thought(narrator.id, narrator.mask(text)[:THOUGHT_CHARS]))
    if plan := _PLAN.search(reply.text):
        with suppress(DecodeError):  # it is for people to read, and the fix needs none
            written = narrator.mask(plan[1])
            narrator.report(FixPlanned(narrator.id, json.decode(written, type=FixPlan)))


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
