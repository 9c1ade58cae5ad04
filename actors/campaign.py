"""The actor that owns a campaign, and the only one of its actors that writes to the store."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import ray
from msgspec import Struct
from ray.exceptions import RayError

from actors.calls import explained, spawn, this_node
from actors.crew import CALLS_AT_ONCE, ActorCrew, Engagement
from codefix.campaign import Campaign, Plan
from codefix.desk import Desk
from codefix.jobs import Workshop
from cypherfix_core.events import BlockDecided, Event, Spent
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.spending import Usage
from cypherfix_core.store import Store

STOP_SECONDS = 10


class Orders(Struct, frozen=True):
    plan: Plan
    home: Home
    project_id: str
    forge: Forge
    workshop: Workshop
    concurrency: int
    model: Engagement | None


class CampaignActor:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._store = Store(orders.home, orders.project_id)
        self._desk = Desk(self._store, orders.plan.id)
        self._crew = ActorCrew(
            orders.plan.id, orders.home, orders.forge, orders.workshop, orders.concurrency
        )
        self._task: asyncio.Task[None] | None = None

    async def run(self) -> None:
        self._task = asyncio.create_task(self._run())
        try:
            with suppress(asyncio.CancelledError):
                await self._task
        finally:
            await self._crew.dismiss()

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def report(self, *events: Event) -> None:
        self._desk.report(*events)

    async def spent(self, remediation_id: str, usage: Usage) -> None:
        self._desk.report(Spent(remediation_id, usage))

    async def guidance(self, remediation_id: str) -> Sequence[str]:
        return self._desk.guidance(remediation_id)

    async def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None:
        return self._desk.decision(remediation_id, block_id)

    async def decide(self, decision: BlockDecided) -> bool:
        return self._desk.decide(decision)

    async def _run(self) -> None:
        if self._orders.model:
            await self._crew.engage(self._orders.model)
        await Campaign(self._orders.plan, self._store, self._crew).run()


@contextmanager
def running(orders: Orders) -> Iterator[Callable[[float], bool]]:
    """Starts a campaign, and stops it on the way out unless it has ended.

    Gives a function that waits up to some seconds, and says whether the campaign has ended.
    """
    name = f"campaign-{orders.plan.id}"
    actor = spawn(CampaignActor, orders, name=name, node_id=this_node(), threads=CALLS_AT_ONCE)
    run = actor.run.remote()

    def has_ended(seconds: float) -> bool:
        done, _ = ray.wait([run], timeout=seconds)
        with explained("the campaign"):
            return bool(ray.get(done))

    try:
        yield has_ended
    finally:
        with suppress(RayError):
            ray.get([actor.stop.remote(), run], timeout=STOP_SECONDS)
        ray.kill(actor)
