"""Keeps actors warm between campaigns, and leases each to one campaign at a time."""

import ast
import asyncio
import gc
import linecache
import re
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from uuid import uuid4

import ray
from msgspec import Struct
from ray.exceptions import RayError

from actors.calls import CALLS_AT_ONCE, Handle, explained, is_alive, spawn, this_actor, this_node

SHARED_POOL = "pool"  # the name of the one that lives as long as its server or private cluster
IDLE_SECONDS = 120
KEPT_WARM = 4  # of each class, on the head node, however long they are idle

# Python has one node of each of these for all syntax trees, and Bandit links it to the last.
_SHARED_SYNTAX = ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop


class Request(Struct, frozen=True):
    """The actor that a campaign needs. Its class takes no arguments."""

    kind: type
    node_id: str | None = None
    avoiding: frozenset[str] = frozenset()  # node ids
    memory: int = 0
    threads: int = 1


class _Pooled(Struct, eq=False):
    actor: Handle
    started_for: Request
    ready: "ray.ObjectRef[str]"  # its node's id, once it has started or has been cleaned
    node_id: str | None = None  # None until it has started
    idle_since: float = 0

    def suits(self, request: Request) -> bool:
        own = self.started_for
        return (
            (own.kind, own.memory) == (request.kind, request.memory)
            and own.threads >= request.threads
            and request.node_id in (None, self.node_id)
            and self.node_id not in request.avoiding
        )


class PoolActor:
    """Owns the actors, so they die with it. It sees nothing of any project."""

    def __init__(self, idle_seconds: float = IDLE_SECONDS) -> None:
        self._idle_seconds = idle_seconds
        self._idle: list[_Pooled] = []  # the longest idle first
        self._leases: dict[str, list[_Pooled]] = {}
        self._watches: set[asyncio.Task[None]] = set()

    async def take(self, lease: str, holder: Handle, request: Request) -> tuple[Handle, str]:
        """An idle actor, or else a new one, and its node's id. Waits until a node has room."""
        while idle := [one for one in self._idle if one.suits(request)]:
            self._idle.remove(pooled := idle[-1])
            with suppress(RayError):
                if await is_alive(pooled.actor):
                    return await self._lend(lease, holder, pooled)
        with explained(f"a new {request.kind.__name__}"):
            return await self._lend(lease, holder, _start(request))

    async def release(self, lease: str, reusable: Collection[Handle] = ()) -> None:
        """Ends a lease. Its other actors are killed, as they may still be at work."""
        leased = self._leases.pop(lease, [])
        others = (one for actors in self._leases.values() for one in actors)
        # Ray cannot place another campaign's new actor in memory that an idle one claims.
        needs_memory = any(one.started_for.memory and not one.node_id for one in others)
        for one in leased:
            if one.actor in reusable and not (needs_memory and one.started_for.memory):
                one.ready = one.actor.__ray_call__.remote(_clean)
                one.idle_since = time.monotonic()
                self._idle.append(one)
            else:
                ray.kill(one.actor)
        asyncio.get_running_loop().call_later(self._idle_seconds, self._shrink, time.monotonic())

    async def _lend(self, lease: str, holder: Handle, pooled: _Pooled) -> tuple[Handle, str]:
        if lease not in self._leases:
            self._leases[lease] = []
            self._watches.add(watch := asyncio.create_task(self._reclaim(lease, holder)))
            watch.add_done_callback(self._watches.discard)
        (leased := self._leases[lease]).append(pooled)
        try:
            node_id = pooled.node_id = await pooled.ready
        except RayError:
            leased.remove(pooled)
            ray.kill(pooled.actor)
            raise
        return pooled.actor, node_id

    async def _reclaim(self, lease: str, holder: Handle) -> None:
        with suppress(RayError):
            await holder.hold.remote(lease)
        await self.release(lease)

    def _shrink(self, idle_since: float) -> None:
        """None stays on a worker node, as the autoscaler removes only an empty one."""
        kept = Counter[type]()
        for one in self._idle[::-1]:
            if one.node_id == this_node() and kept[one.started_for.kind] < KEPT_WARM:
                kept[one.started_for.kind] += 1
            elif one.idle_since <= idle_since:
                self._idle.remove(one)
                ray.kill(one.actor)


class Lease:
    """A campaign's side of the pool, which is started when the first actor is needed.

    The actor that makes a lease has a method `hold(name)`, which waits for as long as the lease
    is its own. When that call ends, the pool kills whatever is still leased.
    """

    def __init__(self, name: str, *, shares_pool: bool) -> None:
        self._name = name
        self._shares_pool = shares_pool  # or has one that dies with the campaign
        self._pool: Handle | None = None

    async def take(self, request: Request) -> tuple[Handle, str]:
        self._pool = spawn(
            PoolActor,
            name=SHARED_POOL if self._shares_pool else f"{self._name}-pool",
            node_id=this_node(),
            threads=CALLS_AT_ONCE,
            detached=self._shares_pool,
            restarts=True,
            if_absent=True,
        )
        with explained("the pool of actors"):
            take = self._pool.take.options(max_task_retries=-1)
            taken: tuple[Handle, str] = await take.remote(self._name, this_actor(), request)
        return taken

    async def release(self, reusable: Collection[Handle]) -> None:
        if self._pool:
            with suppress(RayError):  # its actors died with it
                await self._pool.release.remote(self._name, reusable)


def end_shared_pool() -> None:
    """Its actors have the code and the environment of the server that started it."""
    with suppress(ValueError):  # there is none
        ray.kill(ray.get_actor(SHARED_POOL))


def _start(request: Request) -> _Pooled:
    actor = spawn(
        request.kind,
        name=f"{request.kind.__name__.removesuffix('Actor').lower()}-{uuid4().hex[:8]}",
        node_id=request.node_id,
        avoiding=request.avoiding,
        memory=request.memory,
        threads=request.threads,
    )
    return _Pooled(actor, request, actor.__ray_call__.remote(lambda _: this_node()))


def _clean(_: object) -> str:
    """Runs in a returned actor, whose caches hold the last project's code, secrets and tokens."""
    cached_function = type(cache(len))
    for one in gc.get_objects():
        if type(one) is cached_function:
            one.cache_clear()
        elif issubclass(type(one), _SHARED_SYNTAX):
            vars(one).clear()
    linecache.clearcache()
    re.purge()
    gc.collect()
    return this_node()
