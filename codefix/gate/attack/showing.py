"""Puts inputs and their runs into words. They are masked before they are cut short."""

import re

from codefix.gate.attack.interface import Payload
from codefix.gate.attack.running import Trial
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut

MAX_INPUT = 200
MAX_STREAM = 1200

# They would crowd out the error itself.
_RUNTIME_FRAME = re.compile(r"^[ \t]+at (?:java\.base/|(?:.* \()?node:).*\n?", re.MULTILINE)


def shown_input(text: str) -> str:
    escaped = "".join(c if c.isprintable() else repr(c)[1:-1] for c in mask(text[: 50 * MAX_INPUT]))
    return f"`{cut(escaped, MAX_INPUT)}`"


def shown_payload(payload: Payload) -> str:
    return payload.label or shown_input(payload.data.decode(errors="backslashreplace"))


def shown_run(shown: str, trial: Trial) -> str:
    seen = trial.seen
    ending = "was stopped at its time limit" if seen.timed_out else f"exited with {seen.status}"
    parts = {
        "It printed": shown_text(seen.stdout, trial.sent.decode(errors="replace")),
        "On stderr": shown_text(_RUNTIME_FRAME.sub("", seen.stderr)),
        "Outside the root, it wrote": shown_text("\n".join(seen.written)),
        "The listener got": shown_text("\n".join(seen.requests)),
    }
    lines = [f"{title}:\n{text}" for title, text in parts.items() if text]
    return "\n".join([f"With {shown}, the harness {ending}.", *(lines or ["It printed nothing."])])


def shown_text(text: str, sent: str = "") -> str:
    """Of a long one: the start, the end, and where the input shows, as in the midst of a page."""
    half = MAX_STREAM // 2
    if len(text := text.strip()) > 100 * half:
        text = f"{text[: 50 * half]}\n{text[-50 * half :]}"
    text = mask(text)
    if len(text) <= MAX_STREAM:
        return text
    parts = [text[:half], text[-half:]]
    words = sorted(re.findall(r"\w{3,}", sent[:MAX_STREAM]), key=len, reverse=True)
    edge = half // 2
    for at in (text.rfind(word, half, -half) for word in words):
        if at >= 0:
            parts = [text[:edge], text[at - edge : at + edge], text[-edge:]]
            break
    return "\n[...]\n".join(parts)
