"""A campaign's actors: where each runs, how many at once, and for how long."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count

import ray
from cypherfix_core.llm.routes import ModelConfig
from msgspec import Struct
from ray.exceptions import RayError

from actors.calls import Handle, explained, spawn, this_node
from actors.fix import FixActor
from actors.model import ModelActor
from actors.node import NodeActor
from actors.publisher import PublisherActor
from codefix.git.mirror import Base
from codefix.jobs import Job, Workshop
from codefix.publishing.grouping import Footprint
from codefix.publishing.publisher import Published, Withheld
from codefix.publishing.text import Entry
from cypherfix_core.errors import CypherFixError
from cypherfix_core.home import Home
from cypherfix_core.llm.interface import ModelFacts
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.spending import Budget

SESSION_SECONDS = 3600
MODEL_STOP_SECONDS = 2
CALLS_AT_ONCE = 10_000


class Engagement(Struct, frozen=True):
    """The model that a campaign may use, and how much of it."""

    config: ModelConfig
    budget: Budget
    session_budget: Budget


class ActorCrew:
    """Lives in the CampaignActor, which thereby owns every actor here: they die with it."""

    def __init__(
        self, campaign_id: str, home: Home, forge: Forge, workshop: Workshop, concurrency: int
    ) -> None:
        self._name = f"campaign-{campaign_id}"
        self._home = home
        self._forge = forge
        self._workshop = workshop
        self._concurrency = concurrency
        self._room = asyncio.Semaphore(concurrency)
        self._numbers = count(1)
        self._hired: list[Handle] = []
        self._idle: list[tuple[Handle, Handle]] = []
        self._nodes: dict[str, Handle] = {}
        self._publisher: Handle | None = None
        self._model: tuple[Handle, ModelFacts] | None = None

    async def engage(self, model: Engagement) -> None:
        """Makes one call, so that a bad key fails the campaign here and not in every session."""
        arguments = model.config, model.budget, model.session_budget, _this_actor()
        actor = self._hire(
            ModelActor, *arguments, role="model", node_id=this_node(), threads=CALLS_AT_ONCE
        )
        with explained("the model's actor"):
            self._model = actor, await actor.check.remote()

    async def fix(self, job: Job) -> Change | Fix:
        model = self._model if job.may_use_model else None
        async with self._room:
            with explained("the fix session"):
                actor, node = self._idle.pop() if self._idle else await self._hire_fix_actor()
                try:
                    async with asyncio.timeout(SESSION_SECONDS):
                        result: Change | Fix = await actor.run.remote(job, node, model)
                except BaseException as error:
                    ray.kill(actor)  # only one that ended cleanly is used again
                    if model:
                        model[0].close_account.remote(job.remediation.id)
                    if isinstance(error, TimeoutError):
                        raise CypherFixError(f"the session took over {SESSION_SECONDS} s") from None
                    raise
            self._idle.append((actor, node))
            return result

    async def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[Footprint]]:
        with explained("the publisher"):
            call = self._the_publisher().group.remote(base, changes, published_on)
            groups: list[list[Footprint]] = await call
        return groups

    async def publish(
        self, base: Base, branch: str, entries: Sequence[Entry]
    ) -> Published | Withheld:
        with explained("the publisher"):
            call = self._the_publisher().publish.remote(base, branch, entries)
            result: Published | Withheld = await call
        return result

    async def dismiss(self) -> None:
        """A sandbox dies with the actor that started it. Calls in flight are still counted."""
        if self._model:
            with suppress(RayError, TimeoutError):
                await asyncio.wait_for(self._model[0].stop.remote(), MODEL_STOP_SECONDS)
        for actor in self._hired:
            ray.kill(actor)

    async def _hire_fix_actor(self) -> tuple[Handle, Handle]:
        actor = self._hire(
            FixActor, self._workshop, _this_actor(), role=f"fix-{next(self._numbers)}"
        )
        return actor, self._node(await actor.node_id.remote())

    def _node(self, node_id: str) -> Handle:
        if node_id not in self._nodes:
            self._nodes[node_id] = self._hire(
                NodeActor,
                self._workshop,
                self._forge,
                role=f"node-{node_id[:8]}",
                node_id=node_id,
                threads=self._concurrency,
            )
        return self._nodes[node_id]

    def _the_publisher(self) -> Handle:
        if self._publisher is None:
            self._publisher = self._hire(
                PublisherActor, self._home, self._forge, role="publisher", node_id=this_node()
            )
        return self._publisher

    def _hire(
        self,
        kind: type,
        *arguments: object,
        role: str,
        node_id: str | None = None,
        threads: int = 1,
    ) -> Handle:
        name = f"{self._name}-{role}"
        self._hired.append(spawn(kind, *arguments, name=name, node_id=node_id, threads=threads))
        return self._hired[-1]


def _this_actor() -> Handle:
    return ray.get_runtime_context().current_actor
