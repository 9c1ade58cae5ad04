"""What a stand-in is told to answer, and what it was asked."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from uuid import uuid4


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()  # a string is sent as it is, JSON or not
    ending: str = "complete"  # or "cut_off", "refused"
    delay: float = 0.0
    reasoning: str = ""

    def written_calls(self):
        for name, arguments in self.calls:
            text = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield f"call_{uuid4().hex[:12]}", name, text

    @property
    def tokens(self):
        return 1 + len(f"{self.text}{self.reasoning}{self.calls}") // 4


@dataclass(frozen=True)
class Fault:
    """An HTTP error or, with status 200, a stream that goes wrong after its first words.

    `midway` is "drop" (the connection), "end" (cleanly, but early), "error" (an event) or "hang".
    `hang=True` sends nothing at all, until the client hangs up.
    """

    status: int = 200
    message: str = "Something went wrong"
    code: str | None = None
    retry_after: float | None = None
    midway: str = "drop"
    hang: bool = False


@dataclass(frozen=True)
class Seen:
    """One request, the same for every provider."""

    system: str
    tools: list[str]
    first: str
    last: str  # all the text of the last user turn, its tool results included
    results: list[str]
    turn: int  # how many times the model has answered
    everything: str = field(repr=False)
    max_tokens: int = 0

    @classmethod
    def of(cls, system, tools, entries, everything, max_tokens):
        """`entries` are (kind, text), where kind is "user", "result" or "model"."""
        kinds = [kind for kind, _ in entries]
        need(kinds and kinds[0] == "user", "the conversation must start with a user message")
        need(kinds[-1] != "model", "the conversation must end with a user message")
        tail = entries[max((i + 1 for i, kind in enumerate(kinds) if kind == "model"), default=0) :]
        return cls(
            system=system,
            tools=tools,
            first=entries[0][1],
            last="\n".join(text for _, text in tail),
            results=[text for kind, text in tail if kind == "result"],
            turn=sum(b == "model" != a for a, b in pairwise(kinds)),
            everything=everything,
            max_tokens=max_tokens,
        )

    @property
    def tokens(self):
        return len(self.everything) // 4


class RejectedError(Exception):
    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.fault = Fault(status, message, code)


def need(condition, message, status=400, code=None):
    if not condition:
        raise RejectedError(message, status, code)


def text_of(content):
    if isinstance(content, str):
        return content
    return "".join(block.get("text", "") for block in content or ())


def pieces(text):
    """A few chunks, cut after spaces."""
    words = re.findall(r"\S+\s*|\s+", text)
    step = max(1, len(words) // 4)
    return ["".join(words[i : i + step]) for i in range(0, len(words), step)]


def server_event(data, is_named=False):
    name = f"event: {data['type']}\n" if is_named else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def signature(reasoning):
    """Stands for the seal by which a provider knows that its reasoning came back untouched."""
    return "sealed" + reasoning.encode().hex()
