"""A campaign's FixActors, started as they are needed and used again, and their nodes' actors."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from itertools import count, islice
from typing import Any

import ray
from msgspec import Struct
from ray.exceptions import RayError

from actors.calls import Handle, end, explained, spawn, this_actor, this_node
from actors.fix import FixActor
from actors.node import NodeActor
from actors.orders import Orders
from codefix.jobs import Workshop
from cypherfix_core.errors import CypherFixError, DiedError
from sandbox.interface import SandboxChoice

# Ray starts an actor only where this much memory is unclaimed, and its autoscaler adds nodes for
# those that find none. Builds and tests are bounded apart, by a node's slots.
SESSION_BYTES = 128 * 2**20
LOOK_AHEAD = 8  # how far down the line a worker may look for a repository that its node has


class Site(Struct, eq=False):
    """One node."""

    actor: Handle
    workshop: "asyncio.Future[Workshop]"
    repositories: set[str] = set()


class Worker(Struct, frozen=True, eq=False):
    actor: Handle
    site: Site
    workshop: Workshop


class Pool:
    def __init__(self, name: str, orders: Orders) -> None:
        self._name = name
        self._orders = orders
        self._numbers = count(1)
        self._sites: dict[str, Site] = {}
        self._hired: set[Handle] = set()  # those that are still starting too
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._line: deque[tuple[str, asyncio.Future[Worker]]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    def open(self) -> "asyncio.Future[Workshop]":
        """Starts a first worker ahead of need. The result says if this node has a sandbox."""
        if self._orders.plan.repositories:
            self._hire()
        return self._site(this_node()).workshop

    @asynccontextmanager
    async def worker(self, repository: str) -> AsyncIterator[Worker]:
        """Only one whose call ended cleanly is used again."""
        worker = await self._take(repository)
        worker.site.repositories.add(repository)
        try:
            yield worker
        except BaseException:
            self._dismiss(worker)
            raise
        self._offer(worker)

    async def close(self) -> None:
        """A sandbox dies with the actor that started it, and then its files can go."""
        for task in self._tasks:
            task.cancel()
        try:
            await asyncio.gather(*map(end, self._hired))
            closing = [site.actor.close.remote() for site in self._sites.values()]
            await asyncio.gather(*closing, return_exceptions=True)
        finally:
            for site in self._sites.values():
                ray.kill(site.actor)

    async def _take(self, repository: str) -> Worker:
        if self._idle:
            near = (one for one in reversed(self._idle) if repository in one.site.repositories)
            self._idle.remove(worker := next(near, self._idle[-1]))
            return worker
        turn: asyncio.Future[Worker] = asyncio.get_running_loop().create_future()
        self._line.append(place := (repository, turn))
        self._hire_for_the_line()
        try:
            return await turn
        except asyncio.CancelledError:
            if place in self._line:
                self._line.remove(place)
            elif not turn.cancelled() and not turn.exception():
                self._offer(turn.result())
            raise

    def _offer(self, worker: Worker) -> None:
        if worker not in self._workers:
            return
        if waiting := [place for place in islice(self._line, LOOK_AHEAD) if not place[1].done()]:
            near = (place for place in waiting if place[0] in worker.site.repositories)
            self._line.remove(place := next(near, waiting[0]))
            place[1].set_result(worker)
        else:
            self._idle.append(worker)

    def _hire_for_the_line(self) -> None:
        starting = len(self._hired) - len(self._workers)
        room = self._orders.plan.concurrency - len(self._hired)
        for _ in range(min(len(self._line) - starting, room)):
            self._hire()

    def _hire(self) -> None:
        name = f"{self._name}-fix-{next(self._numbers)}"
        # The first claims none, so that a campaign gets on even where memory is short.
        memory = SESSION_BYTES if self._hired else 0
        self._hired.add(actor := spawn(FixActor, this_actor(), name=name, memory=memory))
        self._background(self._welcome(actor))

    async def _welcome(self, actor: Handle) -> None:
        try:
            with explained("a new fix session's actor"):
                site = self._site(await actor.node_id.remote())
                worker = Worker(actor, site, await asyncio.shield(site.workshop))
            if site not in self._sites.values():
                raise DiedError("the node's actor died")
        except CypherFixError as error:
            ray.kill(actor)
            self._hired.remove(actor)
            if self._line and not (first := self._line.popleft()[1]).done():
                first.set_exception(error)
            self._hire_for_the_line()
        else:
            self._workers.add(worker)
            self._offer(worker)

    def _dismiss(self, worker: Worker) -> None:
        ray.kill(worker.actor)
        self._hired.discard(worker.actor)
        self._workers.discard(worker)
        if worker in self._idle:
            self._idle.remove(worker)
        self._hire_for_the_line()

    def _site(self, node_id: str) -> Site:
        if node_id not in self._sites:
            orders, name = self._orders, f"{self._name}-node-{next(self._numbers)}"
            threads = orders.plan.concurrency + 2
            actor = spawn(NodeActor, name=name, node_id=node_id, threads=threads)
            sandbox = SandboxChoice(orders.plan.options.sandbox)
            opened = actor.open.remote(orders.home, sandbox, orders.forge, orders.secrets)
            self._sites[node_id] = Site(actor, asyncio.ensure_future(opened))
            self._background(self._watch(node_id))
        return self._sites[node_id]

    async def _watch(self, node_id: str) -> None:
        """A dead NodeActor's folder may be swept at any moment, so its sessions start again."""
        site = self._sites[node_id]
        with suppress(RayError):
            await site.actor.stay.remote()
        del self._sites[node_id]
        for worker in [worker for worker in self._workers if worker.site is site]:
            self._dismiss(worker)

    def _background(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
