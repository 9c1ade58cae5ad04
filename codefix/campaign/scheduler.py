"""Decides which of a campaign's sessions starts next, and when."""

import asyncio
from bisect import insort
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from statistics import fmean

from msgspec import Struct

from cypherfix_core.records.spending import Budget, Usage


class _Queued(Struct, frozen=True):
    position: int
    remediation_id: str
    may_start: asyncio.Future[None]


class Scheduler:
    """Starts sessions in the order asked, except that no repository crowds the others out.

    Until one of a repository's sessions has ended, all of them wait for the same install and
    the same test run on the base. So its share is one session at first, and later half of all.
    It gets more only when no other repository can use the room.
    """

    def __init__(self, concurrency: int, budget: Budget, spent: Mapping[str, Usage]) -> None:
        self._concurrency = concurrency
        self._budget = budget
        self._spent = spent  # by remediation, and kept current by the caller
        self._positions: dict[str, int] = {}
        self._queues = defaultdict[str, deque[_Queued]](deque)  # by repository
        self._running: dict[str, str] = {}  # the repository, by remediation
        self._ended: set[str] = set()
        self._warm: set[str] = set()  # the repositories in which a session has ended

    def reserve(self, remediation_id: str) -> int:
        """Keeps a place in the order for one that may ask for its turn only later."""
        return self._positions.setdefault(remediation_id, len(self._positions))

    @asynccontextmanager
    async def turn(self, remediation_id: str, repository: str) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        queued = _Queued(self.reserve(remediation_id), remediation_id, loop.create_future())
        insort(self._queues[repository], queued, key=lambda one: one.position)
        loop.call_soon(self._start_next)  # by when all that were asked for together are queued
        try:
            await queued.may_start
            yield
            self._warm.add(repository)
        finally:
            if self._running.pop(remediation_id, None):
                self._ended.add(remediation_id)
                self._start_next()

    def _start_next(self) -> None:
        while self._queues and self._has_room():
            repository = self._next_repository()
            queued = self._queues[repository].popleft()
            if not self._queues[repository]:
                del self._queues[repository]
            if not queued.may_start.cancelled():
                self._running[queued.remediation_id] = repository
                queued.may_start.set_result(None)

    def _next_repository(self) -> str:
        running = Counter(self._running.values())

        def rank(repository: str) -> tuple[int, int]:
            share = max(1, self._concurrency // 2) if repository in self._warm else 1
            return max(0, running[repository] + 1 - share), self._queues[repository][0].position

        return min(self._queues, key=rank)

    def _has_room(self) -> bool:
        """A session that runs out of money half way has wasted all that it spent."""
        if len(self._running) >= self._concurrency:
            return False
        ended = [self._fraction(self._spent[key]) for key in self._spent.keys() & self._ended]
        expected = (len(self._running) + 1) * fmean(ended or [0])
        others = (used for key, used in self._spent.items() if key not in self._running)
        return not self._running or expected <= 1 - sum(map(self._fraction, others))

    def _fraction(self, used: Usage) -> float:
        """Of the budget."""
        usd, tokens = self._budget.usd, self._budget.tokens
        return max(used.cost_usd / usd if usd else 0, used.tokens / tokens if tokens else 0)
