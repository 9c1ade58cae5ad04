"""Reads a running command's output, until it ends or passes a limit."""

import select
import time
from collections.abc import Callable
from typing import Protocol

from sandbox.cancellation import raise_if_cancelled
from sandbox.interface import Exceeded

# A command may write this many times the limit before it is stopped, so that a noisy test suite
# still reaches its summary.
FLOOD = 8


class Output:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()
        self._written = 0

    @property
    def cut(self) -> bool:
        return self._written > self._limit

    @property
    def flooded(self) -> bool:
        return self._written > self._limit * FLOOD

    def add(self, chunk: bytes) -> None:
        self._written += len(chunk)
        room = self._limit // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[: max(0, len(self._head) + len(self._tail) - self._limit)]

    def text(self) -> str:
        if not self.cut:
            return (self._head + self._tail).decode(errors="replace")
        # Whole lines where there are any: masking would not recognise half a secret.
        head = self._head.rpartition(b"\n")[0] or self._head
        tail = self._tail.partition(b"\n")[2] or self._tail
        gap = f"\n[{self._written - len(head) - len(tail):,} bytes left out]\n"
        return head.decode(errors="replace") + gap + tail.decode(errors="replace")


class Source(Protocol):
    def fileno(self) -> int: ...

    def receive(self) -> bytes | None:
        """None at the end."""


def watch(
    source: Source,
    output: Output,
    look: Callable[[], Exceeded | None],
    *,
    every: float,
    seconds: float,
) -> Exceeded | None:
    """`look` tells of the limits on memory, processes and disk. None if the source ended first."""
    deadline, next_look = time.monotonic() + seconds, time.monotonic() + every
    while (now := time.monotonic()) < deadline:
        raise_if_cancelled()
        if now >= next_look:
            if exceeded := look():
                return exceeded
            next_look = time.monotonic() + every
        if is_ready(source, min(next_look, deadline) - now):
            if (received := source.receive()) is None:
                return None
            output.add(received)
            if output.flooded:
                return Exceeded.OUTPUT
    return Exceeded.TIME


def is_ready(source: Source, seconds: float) -> bool:
    poll = select.poll()
    poll.register(source, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
