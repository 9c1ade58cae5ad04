"""Holds spending within its budgets, by setting aside the most that a call can cost."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from msgspec import Struct

from cypherfix_core.llm.interface import BudgetError
from cypherfix_core.llm.prices import Tariff
from cypherfix_core.records.spending import Budget, Usage

CHECK_ACCOUNT = "start-up check"  # which is no session, and so has no session's budget
UNPRICED_SESSION_TOKENS = 2_000_000
SHORTEST_REPLY = 1024  # with less room than this, a reply is paid for and then cut off


class _Quote(Struct, frozen=True):
    read: int
    prompt_usd: float
    reply_token_usd: float

    def worst(self, written: int) -> Usage:
        return Usage(self.read, written, cost_usd=self.prompt_usd + written * self.reply_token_usd)

    def affordable(self, usd: float) -> float:
        """How many tokens of reply so many dollars pay for, after the prompt."""
        if usd < self.prompt_usd:
            return 0
        return (usd - self.prompt_usd) / self.reply_token_usd if self.reply_token_usd else math.inf


class _Purse:
    def __init__(self, budget: Budget, is_shared: bool) -> None:
        self._budget = budget
        self._is_shared = is_shared
        self.spent = Usage()
        self.held: list[Usage] = []

    def room(self, quote: _Quote, used: Usage) -> float:
        """The longest reply that fits on top of `used`."""
        tokens = math.inf if self._budget.tokens is None else self._budget.tokens - used.tokens
        return min(tokens - quote.read, quote.affordable(self._budget.usd - used.cost_usd))

    def refusal(self, quote: _Quote, shortest: int) -> BudgetError:
        budget, spent = self._budget, self.spent
        if quote.affordable(budget.usd - spent.cost_usd) < shortest:
            size, used = f"${budget.usd:g}", f"${spent.cost_usd:.2f}"
            remedy = "raise --budget-usd" if self._is_shared else "raise --session-budget-usd"
        else:
            size, used = f"{budget.tokens:,} tokens", f"{spent.tokens:,}"
            remedy = "raise --budget-tokens" if self._is_shared else "set --budget-tokens"
        whose = "the budget" if self._is_shared else "the session's budget"
        message = f"{whose} of {size} cannot cover another model call ({used} spent); {remedy}"
        return BudgetError(message, self._is_shared)


class Budgets:
    def __init__(
        self, tariff: Tariff, budget: Budget, session_budget: Budget, spent: Mapping[str, Usage]
    ) -> None:
        if not tariff.is_priced and budget.tokens is None and session_budget.tokens is None:
            session_budget = Budget(session_budget.usd, UNPRICED_SESSION_TOKENS)
        self._tariff = tariff
        self._shared = _Purse(budget, is_shared=True)
        self._own = defaultdict[str, _Purse](lambda: _Purse(session_budget, is_shared=False))
        self._released = asyncio.Event()
        for account, usage in spent.items():
            self.charge(account, usage)

    @property
    def total(self) -> Usage:
        return self._shared.spent

    def charge(self, account: str, usage: Usage) -> None:
        for purse in self._purses(account):
            purse.spent += usage

    @asynccontextmanager
    async def reserved(self, account: str, read: int, max_tokens: int) -> AsyncIterator[int]:
        """Gives the length that the reply may have. Charge for the call before leaving."""
        quote = _Quote(read, *self._tariff.highest_rates(read))
        purses = self._purses(account)
        while True:
            granted = _granted(purses, quote, max_tokens)
            if all(purse.room(quote, sum(purse.held, purse.spent)) >= granted for purse in purses):
                break
            await self._released.wait()  # calls in flight mostly cost far less than they hold
        worst = quote.worst(granted)
        for purse in purses:
            purse.held.append(worst)
        try:
            yield granted
        finally:
            for purse in purses:
                purse.held.remove(worst)
            self._released.set()
            self._released = asyncio.Event()

    def _purses(self, account: str) -> list[_Purse]:
        return [self._shared] if account == CHECK_ACCOUNT else [self._shared, self._own[account]]


def _granted(purses: list[_Purse], quote: _Quote, max_tokens: int) -> int:
    shortest = min(max_tokens, SHORTEST_REPLY)
    for purse in purses:
        if (room := purse.room(quote, purse.spent)) < shortest:
            raise purse.refusal(quote, shortest)
        max_tokens = int(min(max_tokens, room))
    return max_tokens
