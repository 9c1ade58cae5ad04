"""The actor that owns a campaign, and the only one of its actors that writes to the store."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from uuid import uuid4

import ray
from msgspec.structs import replace

from actors.calls import CALLS_AT_ONCE, Handle, explained, spawn, this_actor, this_node
from actors.crew import ActorCrew
from actors.observer import observed
from actors.orders import Orders
from codefix.campaign import Campaign
from codefix.desk import Desk
from codefix.ownership import owning
from cypherfix_core.events import BlockDecided, Event, Spent
from cypherfix_core.records.spending import Usage
from cypherfix_core.store import Store


class CampaignActor:
    """If it dies, Ray starts it again with the same orders, and the log says what is left."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._store = Store(orders.home, orders.project_id)
        self._desk = Desk(self._store, orders.plan.id)

    async def run(self) -> None:
        plan = self._orders.plan
        if ray.get_runtime_context().was_current_actor_reconstructed:
            plan = replace(plan, is_resumed=True)
        with owning(self._orders.home, plan.id):
            async with observed(self._store, plan.id):
                await Campaign(plan, self._store, ActorCrew(self._orders)).run()

    async def run_and_leave(self) -> None:
        try:
            await self.run()
        finally:
            ray.kill(this_actor())

    async def report(self, *events: Event) -> None:
        self._desk.report(*events)

    async def spent(self, remediation_id: str, usage: Usage) -> None:
        self._desk.report(Spent(remediation_id, usage))

    async def spending(self) -> dict[str, Usage]:
        return self._desk.spending()

    async def guidance(self, remediation_id: str) -> Sequence[str]:
        return self._desk.guidance(remediation_id)

    async def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None:
        return self._desk.decision(remediation_id, block_id)

    async def decide(self, decision: BlockDecided) -> bool:
        return self._desk.decide(decision)


def launch(orders: Orders) -> None:
    """Starts a campaign that goes on without its caller. The store tells how it fares."""
    _spawn(orders, detached=True).run_and_leave.options(max_task_retries=-1).remote()


@contextmanager
def running(orders: Orders) -> Iterator[Callable[[float], bool]]:
    """Starts a campaign that dies with its caller.

    Gives a function that waits up to some seconds, and says whether the campaign has ended.
    """
    actor = _spawn(orders, detached=False)
    run = actor.run.options(max_task_retries=-1).remote()

    def has_ended(seconds: float) -> bool:
        done, _ = ray.wait([run], timeout=seconds)
        with explained("the campaign"):
            return bool(ray.get(done))

    try:
        yield has_ended
    finally:
        ray.kill(actor)


def _spawn(orders: Orders, *, detached: bool) -> Handle:
    # A resumed campaign's last actor may not be quite gone, and still hold its name.
    name = f"campaign-{orders.plan.id}-{uuid4().hex[:4]}"
    return spawn(
        CampaignActor,
        orders,
        name=name,
        node_id=this_node(),
        threads=CALLS_AT_ONCE,
        detached=detached,
        restarts=True,
    )
