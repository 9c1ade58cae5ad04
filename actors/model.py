"""The actor that owns the model's key, back-off and budgets, and a session's line to it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING
from uuid import uuid4

import ray
from ray.exceptions import RayError

from actors.calls import Handle, explained, spawn, this_node
from cypherfix_core.errors import CypherFixError, DiedError
from cypherfix_core.llm.interface import Model, ModelFacts, Prompt, Reply
from cypherfix_core.records.spending import Budget, Usage
from cypherfix_core.waiting import Waits, waiting

if TYPE_CHECKING:
    from cypherfix_core.llm.routes import ModelConfig

_WHO = "the model's actor"
_CHUNK_SECONDS = 0.2
_STOP_SECONDS = 5


class ModelActor:
    """With an owner, it reports there all that is spent, and asks for it again after a restart."""

    def __init__(
        self,
        config: "ModelConfig",
        budget: Budget,
        session_budget: Budget,
        owner: Handle | None = None,
    ) -> None:
        # Here, so that importing RemoteModel loads no SDK.
        from cypherfix_core.llm.gateway import Gateway

        spent: dict[str, Usage] = {} if owner is None else ray.get(owner.spending.remote())
        self._gateway = Gateway(config, budget, session_budget, self._report, spent)
        self._owner = owner
        self._reports: set[asyncio.Future[object]] = set()

    async def check(self) -> ModelFacts:
        return await self._gateway.check()

    async def count_lost(self, account: str, prompt: Prompt) -> None:
        self._gateway.count_lost(account, prompt)

    async def ask(
        self, account: str, prompt: Prompt
    ) -> AsyncIterator[tuple[str, str, Reply | CypherFixError | None]]:
        """The text since the last item, what the call waits for, and in the end its outcome."""
        pieces: list[str] = []
        with (waits := Waits()).collecting():
            call = asyncio.create_task(self._outcome(account, prompt, pieces.append))
        try:
            is_over, sent_wait = False, ""
            while not is_over:
                await asyncio.wait([call], timeout=_CHUNK_SECONDS)
                text, is_over = "".join(pieces), call.done()
                pieces.clear()
                if (wait := waits.current()) != sent_wait or text or is_over:
                    yield text, wait, call.result() if is_over else None
                    sent_wait = wait
        finally:
            call.cancel()

    async def close_account(self, account: str) -> None:
        await self._gateway.close_account(account)
        await self._delivered()

    async def stop(self) -> None:
        await self._gateway.stop()
        await self._delivered()

    async def total(self) -> Usage:
        return self._gateway.total

    async def _outcome(
        self, account: str, prompt: Prompt, on_text: Callable[[str], object]
    ) -> Reply | CypherFixError:
        try:
            return await self._gateway.ask(account, prompt, on_text)
        except CypherFixError as error:
            return error
        finally:
            await self._delivered()

    def _report(self, account: str, usage: Usage) -> None:
        if self._owner is not None:
            report = asyncio.ensure_future(self._owner.spent.remote(account, usage))
            self._reports.add(report)
            report.add_done_callback(self._reports.discard)

    async def _delivered(self) -> None:
        if self._reports:
            await asyncio.wait(self._reports)


class RemoteModel:
    def __init__(self, actor: Handle, facts: ModelFacts, account: str) -> None:
        self._actor = actor
        self._account = account
        self.facts = facts

    def ask(self, prompt: Prompt, on_text: Callable[[str], object] = lambda _: None) -> Reply:
        """A call that dies with the actor is made again, so that the session's work is not lost."""
        while True:
            try:
                return self._ask(prompt, on_text)
            except DiedError:
                with explained(_WHO):  # it waits for the restart, and fails if none is to come
                    count = self._actor.count_lost.options(max_task_retries=-1)
                    ray.get(count.remote(self._account, prompt))

    def _ask(self, prompt: Prompt, on_text: Callable[[str], object]) -> Reply:
        wait = ""
        with explained(_WHO), waiting(lambda: wait):
            stream = self._actor.ask.remote(self._account, prompt)
            outcome: Reply | CypherFixError | None = None
            try:
                while outcome is None:
                    text, wait, outcome = ray.get(next(stream))
                    if text:
                        on_text(text)
            finally:
                if outcome is None:  # nobody is left to read what would still be paid for
                    ray.cancel(stream)
        if isinstance(outcome, CypherFixError):
            raise outcome
        return outcome


@contextmanager
def hosted_model(
    config: "ModelConfig", budget: Budget
) -> Iterator[tuple[Model, Callable[[], Usage]]]:
    """A checked model with one account, and what it has used, which can be asked afterwards too."""
    name = f"model-{uuid4().hex}"
    actor = spawn(ModelActor, config, budget, budget, name=name, node_id=this_node(), threads=1000)
    used, is_running = Usage(), True

    def total() -> Usage:
        nonlocal used
        if is_running:
            with suppress(RayError):  # a dead actor spends no more
                used = ray.get(actor.total.remote(), timeout=_STOP_SECONDS)
        return used

    try:
        with explained(_WHO):
            facts = ray.get(actor.check.remote())
        yield RemoteModel(actor, facts, "driver"), total
    finally:
        with suppress(RayError):
            ray.get(actor.stop.remote(), timeout=_STOP_SECONDS)
        total()
        is_running = False
        ray.kill(actor)
