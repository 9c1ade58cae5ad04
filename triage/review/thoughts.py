"""Reports what the model says in one turn: line by line as it streams, and then whole."""

from collections.abc import Sequence

from cypherfix_core.llm.interface import Reply
from cypherfix_core.masking import mask
from cypherfix_core.triage_events import Listener, Thought, ThoughtChunk
from triage.prose import cut
from triage.review.limits import THOUGHT_CHARS


class Thoughts:
    def __init__(self, batch: int, known: Sequence[str], emit: Listener) -> None:
        self._batch = batch
        self._known = known
        self._emit = emit
        self._text = ""
        self._lines_shown = 0

    def stream(self, chunk: str) -> None:
        """Holds an unfinished line back, because half a secret cannot be recognised."""
        self._text += chunk
        if "\n" in chunk and len(self._text) <= THOUGHT_CHARS:
            lines = mask(self._text, self._known).split("\n")[self._lines_shown : -1]
            self._lines_shown += len(lines)
            self._emit(ThoughtChunk(self._batch, "".join(f"{line}\n" for line in lines)))

    def conclude(self, reply: Reply) -> None:
        if text := "\n\n".join(filter(None, (reply.reasoning, reply.text))):
            self._emit(Thought(self._batch, cut(mask(text, self._known), THOUGHT_CHARS)))
