"""Finds each of a campaign's sessions a FixActor and a worker, on a node that can run it."""

import asyncio
import logging
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Collection, Coroutine
from contextlib import asynccontextmanager, suppress
from itertools import islice
from typing import Any, TypeVar

import ray
from msgspec import Struct, field
from msgspec.structs import replace
from ray.exceptions import RayError

from actors.calls import Handle, end, explained, is_alive, this_actor, this_node
from actors.fix import FixActor
from actors.node import HeadNode, NodeActor, RemoteNode
from actors.orders import Orders
from actors.pool import KEPT_WARM, Lease, Request
from actors.worker import WorkerActor
from codefix.workspace.config import NodeConfig
from cypherfix_core.errors import CypherFixError, DiedError
from cypherfix_core.waiting import waiting
from sandbox.interface import SandboxChoice

# Ray starts an actor only where this much memory is unclaimed, and its autoscaler adds nodes for
# those that find none. Builds and tests are bounded apart, by a node's slots.
SESSION_BYTES = 128 * 2**20
LOOK_AHEAD = 8  # how far down the queue a FixActor may look for a repository that its node has
LEAST_THREADS = 64  # so that a small campaign's workers suit the next one too

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Worker(Struct, eq=False):
    actor: "asyncio.Future[tuple[Handle, str]]"  # with its node's id
    sessions: int = 0


class OpenNode(Struct, eq=False):
    """A campaign's NodeActor and workers on one node."""

    id: str
    actor: Handle
    config: NodeConfig
    most_workers: int
    workers: list[Worker] = field(default_factory=list)
    repositories: set[str] = field(default_factory=set)  # that it has fetched
    # Only killing its actors ends what an interrupted session had asked of them.
    was_interrupted: bool = False


class PlacedActor(Struct, frozen=True, eq=False):
    """A FixActor, and where it runs."""

    actor: Handle
    node: OpenNode


class Placement:
    """Takes actors from the pool as sessions need them, up to `limit` FixActors."""

    def __init__(self, lease: Lease, orders: Orders, limit: int) -> None:
        self._lease = lease
        self._orders = orders
        self._limit = limit
        self._threads = max(LEAST_THREADS, 2 * limit)  # for each session's call, and its closing
        self._head = HeadNode(this_node(), replace(orders.home, database_url=""), orders.forge)
        self._nodes: dict[str, asyncio.Task[OpenNode]] = {}
        self._open_nodes: set[OpenNode] = set()
        self._unfit: set[str] = set()  # the nodes on which no session can run
        # By repository, the nodes that lack its virtual environment.
        self._lacking: defaultdict[str, set[str]] = defaultdict(set)
        # One FixActor is on the head and claims no memory, so a campaign always makes progress.
        self._has_first = False
        self._first: PlacedActor | None = None  # None while it starts
        self._starting = 0
        self._placed: set[PlacedActor] = set()
        self._idle: list[PlacedActor] = []
        self._queue: deque[tuple[str, asyncio.Future[PlacedActor]]] = deque()
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def fix_actor(self, repository: str) -> AsyncIterator[PlacedActor]:
        """Only one whose call ended cleanly is used again."""
        placed = await self._take(repository)
        placed.node.repositories.add(repository)
        try:
            yield placed
        except BaseException:
            self._kill(placed)
            self._add_for_queue()
            raise
        self._offer(placed)

    @asynccontextmanager
    async def session(self, node: OpenNode | None = None) -> AsyncIterator[tuple[Handle, Any]]:
        """A worker, by default on the head, and the key of a session that is open on it."""
        node = node or await asyncio.shield(self._node(self._head.node_id))
        async with self._worker(node) as worker:
            # A reference, which Ray resolves first, so that closing never overtakes opening.
            key = worker.open.remote(node.config, RemoteNode(node.actor), this_actor())
            try:
                yield worker, key
            except BaseException:
                node.was_interrupted = True
                worker.close.remote(key)  # a stop must not wait for it
                raise
            with suppress(RayError):  # its sandboxes died with it
                await worker.close.remote(key)

    async def close(self) -> None:
        """Removes the campaign's files, and returns the actors that are fit to be used again."""
        for task in self._tasks:
            task.cancel()
        reusable = [placed.actor for placed in self._idle]
        try:
            for actors in await asyncio.gather(*map(_close, self._open_nodes)):
                reusable += actors
        finally:
            await self._lease.release(reusable)

    async def _take(self, repository: str) -> PlacedActor:
        if able := [one for one in reversed(self._idle) if self._can_run(one, repository)]:
            near = (one for one in able if repository in one.node.repositories)
            self._idle.remove(placed := next(near, able[0]))
            return placed
        turn: asyncio.Future[PlacedActor] = asyncio.get_running_loop().create_future()
        self._queue.append(entry := (repository, turn))
        self._add_for_queue()
        try:
            with waiting("a session's actor to start"):
                return await turn
        except asyncio.CancelledError:
            if entry in self._queue:
                self._queue.remove(entry)
            elif not turn.cancelled() and not turn.exception():
                self._offer(turn.result())
            raise

    def _offer(self, placed: PlacedActor) -> None:
        if placed not in self._placed:
            return
        able = (entry for entry in self._queue if self._can_run(placed, entry[0]))
        if ahead := list(islice((entry for entry in able if not entry[1].done()), LOOK_AHEAD)):
            near = (entry for entry in ahead if entry[0] in placed.node.repositories)
            self._queue.remove(entry := next(near, ahead[0]))
            entry[1].set_result(placed)
        else:
            self._idle.append(placed)
        self._add_for_queue()

    def _can_run(self, placed: PlacedActor, repository: str) -> bool:
        return placed.node.id not in self._lacking[repository]

    def _add_for_queue(self) -> None:
        if self._queue and not self._has_first:
            self._has_first = True
            self._node(self._head.node_id)  # opens while the FixActor starts
            self._add(Request(FixActor, self._head.node_id))
        for repository, _ in islice(self._queue, self._starting, None):
            if self._starting + len(self._placed) >= self._limit:
                if not self._idle:
                    return
                self._kill(self._idle[0])  # it can take nothing that is waiting
            avoiding = frozenset(self._unfit | self._lacking[repository])
            self._add(Request(FixActor, avoiding=avoiding, memory=SESSION_BYTES))

    def _add(self, request: Request) -> None:
        self._starting += 1
        self._background(self._place(request))

    async def _place(self, request: Request) -> None:
        """Only the first FixActor's failure is held against a session. Others are tried later."""
        is_first, unfit, actor = bool(request.node_id), set(self._unfit), None
        try:
            actor, node_id = await self._lease.take(request)
            placed = PlacedActor(actor, await asyncio.shield(self._node(node_id)))
            if placed.node not in self._open_nodes:
                raise DiedError("the node's actor died")
        except CypherFixError as error:
            self._starting -= 1
            if actor:
                ray.kill(actor)
            if is_first:
                self._has_first = False
                if self._queue and not (turn := self._queue.popleft()[1]).done():
                    turn.set_exception(error)
            if is_first or self._unfit != unfit:
                self._add_for_queue()
        else:
            self._starting -= 1
            self._first = placed if is_first else self._first
            self._placed.add(placed)
            self._offer(placed)

    def _kill(self, placed: PlacedActor) -> None:
        ray.kill(placed.actor)
        self._placed.discard(placed)
        if placed in self._idle:
            self._idle.remove(placed)
        if placed is self._first:
            self._first, self._has_first = None, False

    @asynccontextmanager
    async def _worker(self, node: OpenNode) -> AsyncIterator[Handle]:
        """The least busy. One is added while all are busy, and a dead one is replaced."""
        while True:
            if all(one.sessions for one in node.workers) and len(node.workers) < node.most_workers:
                node.workers.append(self._new_worker(node.id))
            worker = min(node.workers, key=lambda one: one.sessions)
            worker.sessions += 1
            try:
                with waiting("a worker to start"):
                    await asyncio.wait([worker.actor])
                if not worker.actor.exception() and await is_alive(worker.actor.result()[0]):
                    yield worker.actor.result()[0]
                    return
                if worker in node.workers:
                    node.workers.remove(worker)
                worker.actor.result()  # raises if it could not even be started
            finally:
                worker.sessions -= 1

    def _new_worker(self, node_id: str) -> Worker:
        request = Request(WorkerActor, node_id, threads=self._threads)
        return Worker(self._background(self._lease.take(request)))

    def _node(self, node_id: str) -> asyncio.Task[OpenNode]:
        if node_id not in self._nodes:
            self._nodes[node_id] = self._background(self._open(node_id))
        return self._nodes[node_id]

    async def _open(self, node_id: str) -> OpenNode:
        plan, is_head = self._orders.plan, node_id == self._head.node_id
        sandbox = SandboxChoice(plan.options.sandbox)
        venvs = {one.name: one.venv for one in plan.repositories if one.venv}
        worker = self._new_worker(node_id)  # starts while the node opens
        try:
            actor, _ = await self._lease.take(Request(NodeActor, node_id, threads=self._threads))
            with explained("the node's actor"):
                config, cores = await actor.open.remote(
                    self._head, sandbox, self._orders.secrets, plan.repositories
                )
                lacked = set() if is_head else await actor.lacking.remote(set(venvs.values()))
        except DiedError:
            del self._nodes[node_id]
            raise
        except CypherFixError as error:
            if not is_head:
                _log.warning("Node %s takes no sessions: %s", node_id, error)
                self._unfit.add(node_id)
            raise
        for repository in (name for name, venv in venvs.items() if venv in lacked):
            _log.warning(
                "Node %s lacks %s, so it leaves %s", node_id, venvs[repository], repository
            )
            self._lacking[repository].add(node_id)
        node = OpenNode(node_id, actor, config, min(cores, KEPT_WARM), [worker])
        self._open_nodes.add(node)
        self._background(self._watch(node))
        return node

    async def _watch(self, node: OpenNode) -> None:
        """A dead NodeActor's folder may be swept at any moment, so its sessions start again."""
        with suppress(RayError):
            await node.actor.wait_until_closed.remote()
        del self._nodes[node.id]
        self._open_nodes.remove(node)
        for placed in [placed for placed in self._placed if placed.node is node]:
            self._kill(placed)
        for worker in _started_workers(node):
            ray.kill(worker)
        self._add_for_queue()

    def _background(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task


def _started_workers(node: OpenNode) -> list[Handle]:
    ended = (one.actor for one in node.workers if one.actor.done() and not one.actor.cancelled())
    return [taking.result()[0] for taking in ended if not taking.exception()]


async def _close(node: OpenNode) -> Collection[Handle]:
    """Gives the actors that can be used again."""
    workers = _started_workers(node)
    if node.was_interrupted:  # a sandbox dies with its worker, and then its files can go
        await asyncio.gather(*map(end, workers))
    try:
        await node.actor.close.remote()
    except RayError:
        return []
    return [] if node.was_interrupted else [node.actor, *workers]
