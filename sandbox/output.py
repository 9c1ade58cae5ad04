"""Keeps the head and the tail of a command's output."""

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
