"""Decides when a campaign's next session may start."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from statistics import fmean

from cypherfix_core.records.spending import Budget, Usage


class Admission:
    """In the order asked, and no more at once than the budget is likely to see through.

    A session that runs out of money half way has wasted all that it spent.
    """

    def __init__(self, concurrency: int, budget: Budget, spent: Mapping[str, Usage]) -> None:
        self._concurrency = concurrency
        self._budget = budget
        self._spent = spent  # by remediation, and kept current by the ledger
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()
        self._running: set[str] = set()
        self._ended: set[str] = set()

    @asynccontextmanager
    async def of(self, remediation_id: str) -> AsyncIterator[None]:
        async with self._line:
            while self._running and not self._has_room():
                self._freed.clear()
                await self._freed.wait()
            self._running.add(remediation_id)
        try:
            yield
        finally:
            self._running.remove(remediation_id)
            self._ended.add(remediation_id)
            self._freed.set()

    def _has_room(self) -> bool:
        if len(self._running) >= self._concurrency:
            return False
        ended = [self._share(self._spent[key]) for key in self._spent.keys() & self._ended]
        expected = (len(self._running) + 1) * fmean(ended or [0])
        others = (used for key, used in self._spent.items() if key not in self._running)
        return expected <= 1 - sum(map(self._share, others))

    def _share(self, used: Usage) -> float:
        usd, tokens = self._budget.usd, self._budget.tokens
        return max(used.cost_usd / usd if usd else 0, used.tokens / tokens if tokens else 0)
