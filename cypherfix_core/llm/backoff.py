"""One pause for all sessions: a provider that turns one call away would turn the others away."""

import asyncio
import random
from time import monotonic

from msgspec import Struct


class Patience(Struct, frozen=True, kw_only=True):
    """Times are in seconds."""

    attempts: int = 8
    rate_limited_attempts: int = 20
    check_attempts: int = 3
    first_pause: float = 0.5
    longest_pause: float = 30
    longest_retry_after: float = 300
    silence: float = 300
    whole_reply: float = 1800

    def pause(self, failures: int) -> float:
        return min(self.first_pause * (1 << min(failures, 16)) / 2, self.longest_pause)


class Backoff:
    def __init__(self, patience: Patience) -> None:
        self._patience = patience
        self._failures = 0
        self._until = 0.0

    async def wait(self) -> None:
        while (left := self._until - monotonic()) > 0:
            await asyncio.sleep(left * random.uniform(1, 1.25))  # not all at the same instant

    def succeeded(self) -> None:
        self._failures = 0

    async def failed(self, attempt: int, retry_after: float | None) -> None:
        """Holds everyone back, and the caller for longer if it has failed more often than they."""
        now = monotonic()
        if now >= self._until:  # calls that fail together are one failure of the provider
            self._failures += 1
        if retry_after is not None:
            self._until = max(self._until, now + retry_after)
        else:
            self._until = max(self._until, now + self._patience.pause(self._failures))
            await asyncio.sleep(self._patience.pause(attempt))
