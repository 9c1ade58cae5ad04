"""Starts actors, and turns whatever goes wrong in one into an error that a user can read."""

import asyncio
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cypherfix_core.errors import CypherFixError, DiedError
from cypherfix_core.masking import mask

Handle = Any  # Ray makes a handle's methods at run time
CALLS_AT_ONCE = 10_000  # for an actor whose methods are coroutines
MOST_RESTARTS = 20
HEAD_RESOURCE = "node:__internal_head__"  # Ray gives it to the head node alone


def spawn(
    actor: type,
    *arguments: object,
    name: str,
    node_id: str | None = None,
    threads: int = 1,
    detached: bool = False,
    restarts: bool = False,
    if_absent: bool = False,
    memory: int = 0,
    avoiding: Collection[str] = (),
) -> Handle:
    """Our actors mostly wait, so they reserve no CPU: a campaign sets its own concurrency."""
    options: dict[str, object] = {"name": name, "num_cpus": 0, "max_concurrency": threads}
    if detached:
        options["lifetime"] = "detached"
    if restarts:
        options["max_restarts"] = MOST_RESTARTS
    if if_absent:
        options["get_if_exists"] = True
    if memory:
        options |= {"memory": memory, "scheduling_strategy": "SPREAD"}
    if avoiding:
        options["label_selector"] = {"ray.io/node-id": f"!in({','.join(avoiding)})"}
    if node_id:
        options["scheduling_strategy"] = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return _remote(actor).options(**options).remote(*arguments)


@cache
def _remote(actor: type) -> Any:
    """Ray inspects and exports a class each time that it is wrapped."""
    return ray.remote(actor)


def forget_signing_key() -> None:
    """Every actor on the head inherits the command's variables, and would hand them on."""
    os.environ.pop("CYPHERFIX_SIGNING_KEY", None)


def this_node() -> str:
    return ray.get_runtime_context().get_node_id()


def this_actor() -> Handle:
    return ray.get_runtime_context().current_actor


async def is_alive(actor: Handle) -> bool:
    try:
        return bool(await actor.__ray_ready__.remote())
    except RayError:
        return False


async def end(actor: Handle) -> None:
    """Kills an actor, and returns when it is dead."""
    ray.kill(actor)
    while await is_alive(actor):  # Ray has no event for this
        await asyncio.sleep(0.02)


@contextmanager
def explained(who: str) -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        cause = error.cause
        while isinstance(cause, BaseExceptionGroup):  # whose own message names no cause
            cause = cause.exceptions[0]
        if isinstance(cause, CypherFixError):
            raise cause from None
        said = mask(f"{type(cause).__name__}: {cause}").partition("\n")[0]
        raise CypherFixError(f"{who} met an internal error ({said})") from error
    except RayError as error:
        raise DiedError(f"{who} died ({type(error).__name__})") from error
