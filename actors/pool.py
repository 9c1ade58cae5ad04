"""A campaign's FixActors, started as they are needed and used again, and their nodes' actors."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Collection, Coroutine
from contextlib import asynccontextmanager, suppress
from itertools import count, islice
from typing import Any

import ray
from msgspec import Struct
from msgspec.structs import replace
from ray.exceptions import RayError

from actors.calls import Handle, end, explained, spawn, this_actor, this_node
from actors.fix import FixActor
from actors.node import Head, NodeActor
from actors.orders import Orders
from codefix.jobs import Workshop
from cypherfix_core.errors import CypherFixError, DiedError
from sandbox.interface import SandboxChoice

# Ray starts an actor only where this much memory is unclaimed, and its autoscaler adds nodes for
# those that find none. Builds and tests are bounded apart, by a node's slots.
SESSION_BYTES = 128 * 2**20
LOOK_AHEAD = 8  # how far down the line a worker may look for a repository that its node has

_log = logging.getLogger(__name__)


class Site(Struct, eq=False):
    """One node."""

    actor: Handle
    workshop: "asyncio.Future[Workshop]"
    node_id: str
    repositories: set[str] = set()  # that it has fetched


class Worker(Struct, frozen=True, eq=False):
    actor: Handle
    site: Site
    workshop: Workshop


class Pool:
    def __init__(self, name: str, orders: Orders) -> None:
        self._name = name
        self._orders = orders
        self._numbers = count(1)
        self._head = Head(this_node(), replace(orders.home, database_url=""), orders.forge)
        self._sites: dict[str, Site] = {}
        self._unfit: set[str] = set()  # the nodes on which no session can run
        # By repository, the nodes that lack its virtual environment.
        self._lacking: defaultdict[str, set[str]] = defaultdict(set)
        # One worker is on the head and claims no memory, so a campaign always gets on.
        self._anchor: Handle | None = None
        self._hired: set[Handle] = set()  # those that are still starting too
        self._workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._line: deque[tuple[str, asyncio.Future[Worker]]] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    def open(self) -> "asyncio.Future[Workshop]":
        """Starts a first worker ahead of need. The result says if this node has a sandbox."""
        if self._orders.plan.repositories:
            self._hire()
        return self._site(self._head.node_id).workshop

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
        if able := [one for one in reversed(self._idle) if self._can(one, repository)]:
            near = (one for one in able if repository in one.site.repositories)
            self._idle.remove(worker := next(near, able[0]))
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
        able = (place for place in self._line if self._can(worker, place[0]))
        if waiting := list(islice((place for place in able if not place[1].done()), LOOK_AHEAD)):
            near = (place for place in waiting if place[0] in worker.site.repositories)
            self._line.remove(place := next(near, waiting[0]))
            place[1].set_result(worker)
        else:
            self._idle.append(worker)
        self._hire_for_the_line()

    def _can(self, worker: Worker, repository: str) -> bool:
        return worker.site.node_id not in self._lacking[repository]

    def _hire_for_the_line(self) -> None:
        if self._line and self._anchor not in self._hired:
            self._hire()
        starting = len(self._hired) - len(self._workers)
        for repository, _ in islice(self._line, starting, None):
            if len(self._hired) >= self._orders.plan.concurrency:
                if not self._idle:
                    return
                self._let_go(self._idle[0])  # it can take nothing that is waiting
            self._hire(avoiding=self._unfit | self._lacking[repository])

    def _hire(self, avoiding: Collection[str] = ()) -> None:
        name = f"{self._name}-fix-{next(self._numbers)}"
        if self._anchor in self._hired:
            actor = spawn(
                FixActor, this_actor(), name=name, memory=SESSION_BYTES, avoiding=avoiding
            )
        else:
            actor = spawn(FixActor, this_actor(), name=name, node_id=self._head.node_id)
            self._anchor = actor
        self._hired.add(actor)
        self._background(self._welcome(actor))

    async def _welcome(self, actor: Handle) -> None:
        """Only the anchor's failure is held against a session. Others are tried again later."""
        unfit = set(self._unfit)
        try:
            with explained("a new fix session's actor"):
                site = self._site(await actor.node_id.remote())
                worker = Worker(actor, site, await asyncio.shield(site.workshop))
            if site not in self._sites.values():
                raise DiedError("the node's actor died")
        except CypherFixError as error:
            ray.kill(actor)
            self._hired.remove(actor)
            if actor is self._anchor:
                if self._line and not (first := self._line.popleft()[1]).done():
                    first.set_exception(error)
                self._hire_for_the_line()
            elif self._unfit != unfit:
                self._hire_for_the_line()  # elsewhere
        else:
            self._workers.add(worker)
            self._offer(worker)

    def _dismiss(self, worker: Worker) -> None:
        self._let_go(worker)
        self._hire_for_the_line()

    def _let_go(self, worker: Worker) -> None:
        ray.kill(worker.actor)
        self._hired.discard(worker.actor)
        self._workers.discard(worker)
        if worker in self._idle:
            self._idle.remove(worker)

    def _site(self, node_id: str) -> Site:
        if node_id not in self._sites:
            orders, name = self._orders, f"{self._name}-node-{next(self._numbers)}"
            threads = orders.plan.concurrency + 2
            actor = spawn(NodeActor, name=name, node_id=node_id, threads=threads)
            opened = asyncio.create_task(self._open(actor, node_id))
            self._sites[node_id] = Site(actor, opened, node_id)
            self._background(self._watch(node_id))
        return self._sites[node_id]

    async def _open(self, actor: Handle, node_id: str) -> Workshop:
        plan, is_head = self._orders.plan, node_id == self._head.node_id
        sandbox = SandboxChoice(plan.options.sandbox)
        venvs = {one.name: one.venv for one in plan.repositories if one.venv}
        try:
            with explained("the node's actor"):
                workshop: Workshop = await actor.open.remote(
                    self._head, sandbox, self._orders.secrets, plan.repositories
                )
                lacked = set() if is_head else await actor.lacking.remote(set(venvs.values()))
        except CypherFixError as error:
            if not is_head and not isinstance(error, DiedError):
                _log.warning("Node %s takes no sessions: %s", node_id, error)
                self._unfit.add(node_id)
            raise
        for repository in (name for name, venv in venvs.items() if venv in lacked):
            _log.warning(
                "Node %s lacks %s, so it leaves %s", node_id, venvs[repository], repository
            )
            self._lacking[repository].add(node_id)
        return workshop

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
