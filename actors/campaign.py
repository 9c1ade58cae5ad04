"""The actor that owns a campaign, and the only one of its actors that writes to the store."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import ray
from msgspec import Struct
from ray.exceptions import RayError

from actors.calls import explained, spawn, this_node
from actors.crew import ActorCrew
from codefix.campaign import Campaign, Plan
from codefix.jobs import Workshop
from cypherfix_core.events import Event
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge
from cypherfix_core.store import Store

STOP_SECONDS = 10
CALLS_AT_ONCE = 1000


class Orders(Struct, frozen=True):
    plan: Plan
    home: Home
    project_id: str
    forge: Forge
    workshop: Workshop
    concurrency: int


class CampaignActor:
    def __init__(self, orders: Orders) -> None:
        self._plan = plan = orders.plan
        self._store = Store(orders.home, orders.project_id)
        self._crew = ActorCrew(
            plan.id, orders.home, orders.forge, orders.workshop, orders.concurrency
        )
        self._task: asyncio.Task[None] | None = None

    async def run(self) -> None:
        self._task = asyncio.create_task(Campaign(self._plan, self._store, self._crew).run())
        try:
            with suppress(asyncio.CancelledError):
                await self._task
        finally:
            self._crew.dismiss()

    async def report(self, event: Event) -> None:
        self._store.events.append(self._plan.id, event)

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()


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
