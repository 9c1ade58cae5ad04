"""A campaign's actors: where each runs, how many at once, and for how long."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count
from uuid import uuid4

import ray
from ray.exceptions import RayError

from actors.calls import CALLS_AT_ONCE, Handle, explained, spawn, this_node
from actors.fix import FixActor
from actors.model import ModelActor
from actors.node import NodeActor
from actors.orders import Orders
from actors.publisher import PublisherActor
from codefix.git.mirror import Base, Mirror
from codefix.jobs import Job, Workshop
from codefix.publishing.grouping import Footprint
from codefix.publishing.publisher import Published, Withheld
from codefix.publishing.text import Entry
from cypherfix_core.errors import CypherFixError
from cypherfix_core.llm.interface import ModelFacts
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Change
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxChoice

SESSION_SECONDS = 3600
DISMISSAL_SECONDS = 10


class ActorCrew:
    """Lives in the CampaignActor, which thereby owns every actor here: they die with it."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._name = f"campaign-{orders.plan.id}-{uuid4().hex[:4]}"
        self._room = asyncio.Semaphore(orders.plan.concurrency)
        self._numbers = count(1)
        self._workers: list[Handle] = []
        self._idle: list[tuple[Handle, str]] = []
        self._nodes: dict[str, tuple[Handle, ray.ObjectRef[Workshop]]] = {}
        self._model_actor: Handle | None = None
        self._model: tuple[Handle, ModelFacts] | None = None

    async def assemble(self) -> None:
        orders, options = self._orders, self._orders.plan.options
        _, workshop = self._node(this_node())
        if orders.model:
            budgets = options.budget, options.session_budget
            arguments = orders.model, *budgets, _this_actor(), orders.spent
            self._model_actor = actor = self._on_head(ModelActor, *arguments, threads=CALLS_AT_ONCE)
            with explained("the model's actor"):
                self._model = actor, await actor.check.remote()
        with explained("the node's actor"):
            await workshop

    async def fetch(self, repository: Repository) -> Base:
        mirror = Mirror(self._orders.home.mirrors, repository)
        return await asyncio.to_thread(mirror.update, self._orders.forge)

    async def fix(self, job: Job) -> Change | Fix:
        model = self._model if job.may_use_model else None
        async with self._room:
            with explained("the fix session"):
                actor, node_id = self._idle.pop() if self._idle else await self._hire_fix_actor()
                node, workshop = self._node(node_id)
                try:
                    async with asyncio.timeout(SESSION_SECONDS):
                        result: Change | Fix = await actor.run.remote(job, workshop, node, model)
                except BaseException as error:
                    ray.kill(actor)  # only one that ended cleanly is used again
                    if model:
                        model[0].close_account.remote(job.remediation.id)
                    if isinstance(error, TimeoutError):
                        raise CypherFixError(f"the session took over {SESSION_SECONDS} s") from None
                    raise
            self._idle.append((actor, node_id))
            return result

    async def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[Footprint]]:
        with explained("the publisher"):
            call = self._publisher.group.remote(base, changes, published_on)
            groups: list[list[Footprint]] = await call
        return groups

    async def publish(
        self, base: Base, branch: str, entries: Sequence[Entry]
    ) -> Published | Withheld:
        with explained("the publisher"):
            call = self._publisher.publish.remote(base, branch, entries)
            result: Published | Withheld = await call
        return result

    async def dismiss(self) -> None:
        """A sandbox dies with the actor that started it. Calls in flight are still counted."""
        keepers = [node for node, _ in self._nodes.values()]
        with suppress(TimeoutError):
            async with asyncio.timeout(DISMISSAL_SECONDS):
                stopping = [self._model_actor.stop.remote()] if self._model_actor else []
                await asyncio.gather(*stopping, *map(_end, self._workers), return_exceptions=True)
                closing = (node.close.remote() for node in keepers)
                await asyncio.gather(*closing, return_exceptions=True)
        for actor in filter(None, [*keepers, self._model_actor]):
            ray.kill(actor)

    @cached_property
    def _publisher(self) -> Handle:
        self._workers.append(self._on_head(PublisherActor, self._orders.home, self._orders.forge))
        return self._workers[-1]

    async def _hire_fix_actor(self) -> tuple[Handle, str]:
        actor = spawn(FixActor, _this_actor(), name=f"{self._name}-fix-{next(self._numbers)}")
        self._workers.append(actor)
        return actor, await actor.node_id.remote()

    def _node(self, node_id: str) -> "tuple[Handle, ray.ObjectRef[Workshop]]":
        if node_id not in self._nodes:
            orders, name = self._orders, f"{self._name}-node-{node_id[:8]}"
            node = spawn(NodeActor, name=name, node_id=node_id, threads=orders.plan.concurrency + 1)
            sandbox = SandboxChoice(orders.plan.options.sandbox)
            opened = node.open.remote(orders.home, sandbox, orders.forge, orders.secrets)
            self._nodes[node_id] = node, opened
        return self._nodes[node_id]

    def _on_head(self, kind: type, *arguments: object, threads: int = 1) -> Handle:
        name = f"{self._name}-{kind.__name__.removesuffix('Actor').lower()}"
        return spawn(kind, *arguments, name=name, node_id=this_node(), threads=threads)


async def _end(actor: Handle) -> None:
    """Returns when it is dead, and can write no more to the folder that is about to go."""
    ray.kill(actor)
    with suppress(RayError):
        while await actor.__ray_ready__.remote():
            await asyncio.sleep(0.02)


def _this_actor() -> Handle:
    return ray.get_runtime_context().current_actor
