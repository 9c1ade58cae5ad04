"""The one way to a model, shared by all sessions: it holds the key, the back-off and budgets."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import MappingProxyType

from msgspec.structs import replace
from pydantic_ai.exceptions import ModelRateLimitError

from cypherfix_core.errors import InputError
from cypherfix_core.llm import retries
from cypherfix_core.llm.budgets import CHECK_ACCOUNT, Budgets, Pricing
from cypherfix_core.llm.client import ModelClient, most_tokens
from cypherfix_core.llm.interface import BudgetError, Message, ModelError, ModelFacts, Prompt, Reply
from cypherfix_core.llm.retries import Backoff, RetryPolicy
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.llm.translation import IDLE_TOOL
from cypherfix_core.llm.truncation import TruncationCheck
from cypherfix_core.records.spending import Budget, Usage

RETRY_POLICY = RetryPolicy()
_CANCEL_SECONDS = 2
# It offers a tool, so that a server which cannot take any says so at the start.
_CHECK = Prompt(
    system="",
    tools=(IDLE_TOOL,),
    turns=(Message("Reply with the word OK."),),
    max_tokens=32,
)


def _ignore(_text: str) -> None:
    pass


class Gateway:
    """Each account, such as a session, has its own budget. Use it from one event loop."""

    def __init__(
        self,
        config: ModelConfig,
        budget: Budget,
        session_budget: Budget,
        on_usage: Callable[[str, Usage], object],
        spent: Mapping[str, Usage] = MappingProxyType({}),
        policy: RetryPolicy = RETRY_POLICY,
    ) -> None:
        pricing = Pricing(config)
        self._config = config
        self._on_usage = on_usage
        self._policy = policy
        self._client = ModelClient(config, pricing, policy)
        self._budgets = Budgets(pricing, budget, session_budget, spent)
        self._backoff = Backoff(policy)
        probe = partial(self._ask_with_retries, CHECK_ACCOUNT, on_text=_ignore)
        self._truncation = TruncationCheck(self._client.facts, probe)
        self._calls: dict[asyncio.Task[Reply], str] = {}
        self._is_stopped = False

    @property
    def total(self) -> Usage:
        return self._budgets.total

    async def check(self) -> ModelFacts:
        try:
            await self.ask(CHECK_ACCOUNT, _CHECK)
        except retries.SetupError as error:
            raise InputError(str(error)) from None
        return self._client.facts

    async def ask(
        self, account: str, prompt: Prompt, on_text: Callable[[str], object] = _ignore
    ) -> Reply:
        """After a broken stream, `on_text` gets the next attempt's text from its start."""
        if not self._is_stopped:
            call = asyncio.create_task(self._ask(account, prompt, on_text))
            self._calls[call] = account
            call.add_done_callback(self._calls.pop)
            try:
                return await call
            except asyncio.CancelledError:
                if (caller := asyncio.current_task()) and caller.cancelling():
                    raise
        raise ModelError(f"{self._config.name}: the call was stopped")

    def count_lost(self, account: str, prompt: Prompt) -> None:
        """Counts a call that was in flight when the gateway before this one died."""
        self._charge(account, self._client.unanswered(prompt))

    async def close_account(self, account: str) -> None:
        """Cancels its calls in flight. It keeps its spending, and may be used again."""
        await _cancel(call for call, owner in self._calls.items() if owner == account)

    async def stop(self) -> None:
        """Cancels every call in flight, and refuses all later ones."""
        self._is_stopped = True
        await _cancel(self._calls)
        await self._client.close()

    async def _ask(self, account: str, prompt: Prompt, on_text: Callable[[str], object]) -> Reply:
        self._truncation.raise_if_found()
        reply = await self._ask_with_retries(account, prompt, on_text)
        if self._config.has_own_address:  # the providers themselves refuse what does not fit
            await self._truncation.inspect(prompt, reply)
        return reply

    async def _ask_with_retries(
        self, account: str, prompt: Prompt, on_text: Callable[[str], object]
    ) -> Reply:
        attempt = 0
        while True:
            sent = self._client.parameters
            prompt = replace(prompt, max_tokens=min(prompt.max_tokens, sent.reply_tokens))
            try:
                return await self._attempt(account, prompt, on_text)
            except BudgetError:
                raise
            except Exception as error:  # any of an SDK's errors may quote the key
                if refusal := retries.refusal(error):
                    amended = self._client.parameters.amended(refusal, prompt.max_tokens)
                    self._client.parameters = amended
                    if amended != sent:  # by this refusal, or by another call's meanwhile
                        continue
                attempt += 1
                allowed = retries.attempts_for(error, self._policy)
                if account == CHECK_ACCOUNT:
                    allowed = min(allowed, self._policy.check_attempts)
                if attempt >= allowed:
                    raise retries.explain(error, self._config, attempt) from None
                is_rate_limit = isinstance(error, ModelRateLimitError)
                await self._backoff.failed(
                    attempt, retries.retry_after(error), is_rate_limit=is_rate_limit
                )

    async def _attempt(
        self, account: str, prompt: Prompt, on_text: Callable[[str], object]
    ) -> Reply:
        async with self._budgets.reserved(account, most_tokens(prompt), prompt.max_tokens) as room:
            await self._backoff.wait()
            charge = partial(self._charge, account)
            reply = await self._client.attempt(replace(prompt, max_tokens=room), on_text, charge)
        self._backoff.succeeded()
        return reply

    def _charge(self, account: str, usage: Usage) -> None:
        self._budgets.charge(account, usage)
        self._on_usage(account, usage)


async def _cancel(calls: Iterable[asyncio.Task[Reply]]) -> None:
    if running := list(calls):
        for call in running:
            if not call.cancelling():  # a second time would interrupt its clean-up
                call.cancel()
        await asyncio.wait(running, timeout=_CANCEL_SECONDS)
