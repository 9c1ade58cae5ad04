"""What tokens cost, and budgets, which hold by reserving the most that each call can cost."""

import asyncio
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from decimal import Decimal

from genai_prices import Usage as Counts
from genai_prices import calc_price
from genai_prices.types import ModelPrice
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.llm.interface import BudgetError
from cypherfix_core.llm.routes import ModelConfig, Price, Route
from cypherfix_core.records.spending import Budget, Usage
from cypherfix_core.waiting import waiting

CHECK_ACCOUNT = "start-up check"  # which is no session, and so has no session's budget
UNPRICED_TOKENS = 5_000_000
SHORTEST_REPLY = 1024  # with less room than this, a reply is paid for and then cut off


class Pricing:
    """The price that the user set, else the one in the table that genai-prices ships with."""

    def __init__(self, config: ModelConfig) -> None:
        self._prices = _stated(config.price) if config.price else _listed(config)
        self.is_priced = self.highest_rates(1) != (0, 0)
        self.is_known = self.is_priced or config.price is not None  # it may be declared free

    def usage(self, read: int, written: int, from_cache: int = 0, to_cache: int = 0) -> Usage:
        """`read` is the whole prompt, its cached parts included."""
        read = max(read, from_cache + to_cache)
        counts = Counts(
            input_tokens=read,
            output_tokens=written,
            cache_read_tokens=from_cache,
            cache_write_tokens=to_cache,
        )
        cost = self._prices.calc_price(counts)["total_price"]
        free = read + written if self.is_known and not self.is_priced else 0
        return Usage(read, written, from_cache, float(cost), free)

    def highest_rates(self, read: int) -> tuple[float, float]:
        """The most that a prompt this long can cost, and each token of the reply to it."""
        # Writing to the cache mostly costs more than plain input, and long prompts raise all rates.
        quotes = [
            self._prices.calc_price(
                Counts(input_tokens=read, output_tokens=1, cache_write_tokens=n)
            )
            for n in (0, read)
        ]
        prompt = max(quote["total_price"] - quote["output_price"] for quote in quotes)
        return float(prompt), float(quotes[0]["output_price"])


def _stated(price: Price) -> ModelPrice:
    return ModelPrice(input_mtok=Decimal(str(price.input)), output_mtok=Decimal(str(price.output)))


def _listed(config: ModelConfig) -> ModelPrice:
    if config.route is Route.OPENAI_COMPAT:  # its names say nothing of who charges what
        return ModelPrice()
    provider = "aws" if config.route is Route.BEDROCK else config.route.value
    try:
        return calc_price(Counts(), config.model, provider_id=provider).model_price
    except LookupError:
        return ModelPrice()


def enforceable(budget: Budget, pricing: Pricing) -> Budget:
    """Dollars cannot limit a model whose price is unknown, so tokens must."""
    if pricing.is_known:
        return budget
    if budget.is_stated:
        raise InputError(
            f"a budget of ${budget.usd:g} cannot be enforced, as the model's price is unknown;"
            " set CYPHERFIX_MODEL_PRICE to the dollars for a million tokens in and out"
            " (such as 0.5,1.5, or 0,0 if it is free), or give a budget in tokens only"
        )
    return budget.changed(None, budget.tokens or UNPRICED_TOKENS)


class _CallCost(Struct, frozen=True):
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


class _Balance:
    def __init__(self, budget: Budget, is_shared: bool) -> None:
        self._budget = budget
        self._is_shared = is_shared
        self.spent = Usage()
        self.held: list[Usage] = []

    def room(self, cost: _CallCost, used: Usage) -> float:
        """The longest reply that fits on top of `used`."""
        tokens = math.inf if self._budget.tokens is None else self._budget.tokens - used.tokens
        return min(tokens - cost.read, cost.affordable(self._budget.usd - used.cost_usd))

    def refusal(self, cost: _CallCost, shortest: int, ahead: Usage) -> BudgetError:
        """It names the budget that would cover `ahead` too."""
        budget, spent = self._budget, self.spent
        if cost.affordable(budget.usd - spent.cost_usd) < shortest:
            needed = budget.changed(math.ceil(100 * (budget.usd + ahead.cost_usd)) / 100)
            size, used = f"${budget.usd:g}", f"${spent.cost_usd:.2f}"
            flag = "--budget-usd" if self._is_shared else "--session-budget-usd"
            remedy = f"raise {flag} to ${needed.usd:.2f} or more"
        else:
            needed = budget.changed(None, (budget.tokens or 0) + ahead.tokens)
            size, used = f"{budget.tokens:,} tokens", f"{spent.tokens:,}"
            remedy = f"raise --budget-tokens to {needed.tokens:,} or more"
        whose = "the budget" if self._is_shared else "the session's budget"
        message = f"{whose} of {size} cannot cover another model call ({used} spent); {remedy}"
        return BudgetError(message, self._is_shared, needed)


class Budgets:
    def __init__(
        self, pricing: Pricing, budget: Budget, session_budget: Budget, spent: Mapping[str, Usage]
    ) -> None:
        self._pricing = pricing
        self._shared = _Balance(enforceable(budget, pricing), is_shared=True)
        self._own = defaultdict[str, _Balance](lambda: _Balance(session_budget, is_shared=False))
        self._released = asyncio.Event()
        for account, usage in spent.items():
            self.charge(account, usage)

    @property
    def total(self) -> Usage:
        return self._shared.spent

    def charge(self, account: str, usage: Usage) -> None:
        for balance in self._balances(account):
            balance.spent += usage

    @asynccontextmanager
    async def reserved(self, account: str, read: int, max_tokens: int) -> AsyncIterator[int]:
        """Gives the length that the reply may have. Charge for the call before leaving."""
        cost = _CallCost(read, *self._pricing.highest_rates(read))
        balances = self._balances(account)
        while True:
            granted = _granted(balances, cost, max_tokens)
            if all(
                balance.room(cost, sum(balance.held, balance.spent)) >= granted
                for balance in balances
            ):
                break
            with waiting("room in the budget"):
                await self._released.wait()  # calls in flight mostly cost far less than they hold
        worst = cost.worst(granted)
        for balance in balances:
            balance.held.append(worst)
        try:
            yield granted
        finally:
            for balance in balances:
                balance.held.remove(worst)
            self._released.set()
            self._released = asyncio.Event()

    def _balances(self, account: str) -> list[_Balance]:
        return [self._shared] if account == CHECK_ACCOUNT else [self._shared, self._own[account]]


def _granted(balances: list[_Balance], cost: _CallCost, max_tokens: int) -> int:
    shortest, whole_call = min(max_tokens, SHORTEST_REPLY), cost.worst(max_tokens)
    for balance in balances:
        if (room := balance.room(cost, balance.spent)) < shortest:
            # A session that is taken up again starts from nothing, and pays for its way here twice.
            raise balance.refusal(cost, shortest, balances[-1].spent + whole_call)
        max_tokens = int(min(max_tokens, room))
    return max_tokens
