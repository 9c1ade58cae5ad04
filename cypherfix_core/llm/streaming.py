"""Passes on what a model streams, masked, a line at a time."""

from collections.abc import Callable

THOUGHT_CHARS = 20_000


class LineStream:
    """Streams one reply. An unfinished line waits, because half a secret cannot be recognised.

    `masked` gets all the lines so far, since a line of a key is known only by those before it.
    """

    def __init__(self, masked: Callable[[str], str], show: Callable[[str], object]) -> None:
        self._masked = masked
        self._show = show
        self._text = ""
        self._shown = ""

    def add(self, chunk: str) -> None:
        if len(self._text) > THOUGHT_CHARS:
            return
        self._text += chunk
        if "\n" in chunk:
            lines = self._masked(self._text.rpartition("\n")[0]).strip()[:THOUGHT_CHARS]
            if lines.startswith(self._shown) and (new := lines[len(self._shown) :]):
                self._shown = lines
                self._show(new)
