"""Notices a server that cuts a long prompt to fit, and answers as if it had read it all.

A low token count is only a suspicion: the server may have a thrifty tokenizer, leave out what it
had cached, or drop old reasoning. A probe settles it, whose tokens are known and never cached.
"""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress

from cypherfix_core.llm import translation
from cypherfix_core.llm.interface import (
    Message,
    ModelError,
    ModelFacts,
    Prompt,
    Reply,
    TruncationError,
)

_FEWEST_BYTES_PER_TOKEN = 3
_MOST_BYTES_PER_TOKEN = 5
_SHORTEST_WINDOW = 256  # a lower count is not of what the model read
# Each is one token in any tokenizer.
_WORDS = ("that", "with", "from", "have", "this", "will", "time", "more", "some", "when")


class TruncationCheck:
    def __init__(self, facts: ModelFacts, ask: Callable[[Prompt], Awaitable[Reply]]) -> None:
        self._facts = facts
        self._ask = ask
        self._lock = asyncio.Lock()
        self._probed = _SHORTEST_WINDOW
        self._failure = ""

    def raise_if_found(self) -> None:
        if self._failure:
            raise TruncationError(self._failure)

    async def inspect(self, prompt: Prompt, reply: Reply) -> None:
        """Raises if the reply may be to only a part of the prompt."""
        if reply.usage.input_tokens < _fewest_tokens(prompt):
            # No conversation fills the window, and the probe must fit one that was stated rightly.
            longest = self._facts.context_window * 3 // 4
            size = translation.prompt_bytes(prompt) // _FEWEST_BYTES_PER_TOKEN
            async with self._lock:
                if not self._failure and min(size, longest) > self._probed:
                    await self._probe(min(size * 3 // 2, longest))  # with room to grow
        self.raise_if_found()

    async def _probe(self, tokens: int) -> None:
        words = " ".join(random.choices(_WORDS, k=tokens))
        probe = Prompt("", (), (Message(f"{words}\n\nReply with the word OK."),), max_tokens=16)
        with suppress(ModelError):  # a server that refuses a long prompt does not cut it
            read = (await self._ask(probe)).usage.input_tokens
            self._probed = tokens
            if _SHORTEST_WINDOW <= read < 0.9 * tokens:
                window = self._facts.context_window
                self._failure = (
                    f"{self._facts.name}: the server silently cuts long prompts (it read {read:,}"
                    f" of {tokens:,} tokens); raise its context length (for Ollama, start it with"
                    f" OLLAMA_CONTEXT_LENGTH={window}), or set CYPHERFIX_MODEL_WINDOW to the"
                    " length that it has"
                )


def _fewest_tokens(prompt: Prompt) -> int:
    """What was counted for the call before, and little for the text that has been added since."""
    replies = [turn for turn in prompt.turns if isinstance(turn, Reply)]
    _, added = translation.prompt_size(prompt)
    return (replies[-1].usage.input_tokens if replies else 0) + added // _MOST_BYTES_PER_TOKEN
