"""The actor that owns a campaign, and the only one of its actors that writes to the store.

Ray imports this module wherever the actor's handle goes, as to each FixActor, so it imports late.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING
from uuid import uuid4

import ray
from msgspec.structs import replace

from actors.calls import CALLS_AT_ONCE, Handle, explained, spawn, this_actor, this_node
from cypherfix_core.events import BlockDecided, Event, Spent
from cypherfix_core.records.spending import Usage

if TYPE_CHECKING:
    from actors.orders import Orders


class CampaignActor:
    """If it dies, Ray starts it again with the same orders, and the log says what is left."""

    def __init__(self, orders: "Orders", shares_pool: bool) -> None:
        from codefix.campaign.session_events import SessionEvents
        from cypherfix_core.store import Store

        self._orders = orders
        self._name = _new_name(orders)  # another after each restart
        self._shares_pool = shares_pool
        self._store = Store(orders.home, orders.project_id)
        self._session_events = SessionEvents(self._store, orders.plan.id)

    async def run(self) -> None:
        from actors.executor import ActorExecutor
        from actors.observer import observed
        from codefix.campaign.campaign import Campaign
        from codefix.campaign.ownership import owning

        plan = self._orders.plan
        if ray.get_runtime_context().was_current_actor_reconstructed:
            plan = replace(plan, is_resumed=True)
        with owning(self._orders.home, plan.id):
            async with observed(self._store, plan.id):
                executor = ActorExecutor(self._name, self._orders, shares_pool=self._shares_pool)
                await Campaign(plan, self._store, executor, self._orders.secrets).run()

    async def run_and_leave(self) -> None:
        try:
            await self.run()
        finally:
            ray.kill(this_actor())

    async def hold(self, lease: str) -> None:
        """Fails at the moment that this actor dies, and returns if it has been restarted since."""
        if lease == self._name:
            await asyncio.Event().wait()

    async def report(self, *events: Event) -> None:
        self._session_events.report(*events)

    async def spent(self, remediation_id: str, usage: Usage) -> None:
        self._session_events.report(Spent(remediation_id, usage))

    async def spending(self) -> dict[str, Usage]:
        return self._session_events.spending()

    async def guidance(self, remediation_id: str) -> Sequence[str]:
        return self._session_events.guidance(remediation_id)

    async def decision(self, remediation_id: str, block_id: str) -> BlockDecided | None:
        return self._session_events.decision(remediation_id, block_id)

    async def decide(self, decision: BlockDecided) -> bool:
        return self._session_events.decide(decision)


def launch(orders: "Orders") -> None:
    """Starts a campaign that goes on without its caller. The store tells how it fares."""
    _spawn(orders, detached=True).run_and_leave.options(max_task_retries=-1).remote()


@contextmanager
def running(orders: "Orders") -> Iterator[Callable[[float], bool]]:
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


def _spawn(orders: "Orders", *, detached: bool) -> Handle:
    from actors import existing

    # On the user's own cluster, a command's actors have its environment and must end with it.
    shares_pool = detached or not existing.is_named()
    return spawn(
        CampaignActor,
        orders,
        shares_pool,
        name=_new_name(orders),
        node_id=this_node(),
        threads=CALLS_AT_ONCE,
        detached=detached,
        restarts=True,
    )


def _new_name(orders: "Orders") -> str:
    """A resumed campaign's last actors may not be quite gone, and still hold their names."""
    return f"campaign-{orders.plan.id}-{uuid4().hex[:4]}"
