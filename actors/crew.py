"""A campaign's actors: where each runs, how many at once, and for how long."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import count

import ray

from actors.calls import Handle, explained, spawn, this_node
from actors.fix import FixActor
from actors.node import NodeActor
from actors.publisher import PublisherActor
from codefix.git.mirror import Base
from codefix.jobs import Job, Workshop
from codefix.publishing.grouping import Footprint
from codefix.publishing.publisher import Published, Withheld
from codefix.publishing.text import Entry
from cypherfix_core.errors import CypherFixError
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Fix
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import Forge

SESSION_SECONDS = 3600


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

    async def fix(self, job: Job) -> Change | Fix:
        async with self._room:
            with explained("the fix session"):
                actor, node = self._idle.pop() if self._idle else await self._hire_fix_actor()
                try:
                    async with asyncio.timeout(SESSION_SECONDS):
                        result: Change | Fix = await actor.run.remote(job, node)
                except TimeoutError:
                    ray.kill(actor)
                    raise CypherFixError(f"the session took over {SESSION_SECONDS} s") from None
                except BaseException:
                    ray.kill(actor)  # only one that ended cleanly is used again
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

    def dismiss(self) -> None:
        """A sandbox dies with the actor that started it."""
        for actor in self._hired:
            ray.kill(actor)

    async def _hire_fix_actor(self) -> tuple[Handle, Handle]:
        owner = ray.get_runtime_context().current_actor
        actor = self._hire(FixActor, self._workshop, owner, role=f"fix-{next(self._numbers)}")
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
