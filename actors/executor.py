"""Does a campaign's work on actors."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import ray
from ray.exceptions import RayError

from actors.calls import CALLS_AT_ONCE, Handle, end, explained, spawn, this_actor, this_node
from actors.model import ModelActor
from actors.orders import Orders
from actors.placement import Placement
from actors.pool import Lease
from actors.publisher import PublisherActor
from codefix.git.base import Base
from codefix.git.mirror import Mirror
from codefix.publishing.grouping import ChangeExtent
from codefix.publishing.interface import NotPublished, Published
from codefix.publishing.pace import RateLimiter
from codefix.publishing.text import BranchChange
from codefix.session.jobs import CompetingPullRequest, Job
from cypherfix_core.errors import CypherFixError
from cypherfix_core.llm.interface import ModelFacts
from cypherfix_core.records.campaigns import SessionOutcome
from cypherfix_core.records.changes import Change, Check
from cypherfix_core.records.findings import Location
from cypherfix_core.records.repositories import Repository
from cypherfix_core.waiting import waiting

SESSION_SECONDS = 3600
CLOSING_SECONDS = 10

_PUBLISHER = "the publisher"


class ActorExecutor:
    """Lives in the CampaignActor. The model's actor and the publisher die with that.

    Ray restarts those two, whose calls can safely be made again. The others are the pool's.
    """

    def __init__(self, name: str, orders: Orders, *, shares_pool: bool) -> None:
        lease = Lease(name, shares_pool=shares_pool)
        self._name = name
        self._orders = orders
        self._placement = Placement(lease, orders, limit=orders.plan.concurrency)
        self._rate_limiter = RateLimiter(orders.home, orders.forge)
        self._model_actor: Handle | None = None
        self._model: tuple[Handle, ModelFacts] | None = None

    async def start(self) -> None:
        orders, options = self._orders, self._orders.plan.options
        if orders.model:
            arguments = orders.model, options.budget, options.session_budget, this_actor()
            actor = self._model_actor = self._on_head(ModelActor, *arguments, threads=CALLS_AT_ONCE)
            with waiting("the model's first answer"):
                self._model = actor, await _retried("the model's actor", actor.check)

    async def fetch(self, repository: Repository, known: Base | None) -> Base:
        mirror = Mirror(self._orders.home.mirrors, repository)
        return await asyncio.to_thread(mirror.update, self._orders.forge, known)

    async def check_access(self, base: Base) -> None:
        """Not in the publisher, which may be waiting on the forge while fixing goes on."""
        from codefix.publishing.access import check_access  # PyGithub is slow to import

        orders = self._orders
        await asyncio.to_thread(check_access, orders.home, orders.forge, orders.signing_key, base)

    async def fix(self, job: Job) -> Change | SessionOutcome:
        model = self._model if job.may_use_model else None
        try:
            async with (
                self._placement.fix_actor(job.base.repository.name) as placed,
                self._placement.session(placed.node) as (worker, key),
            ):
                try:
                    run = placed.actor.run.remote(key, job, worker, this_actor(), model)
                    result: Change | SessionOutcome = await _in_time(run)
                except BaseException:
                    ray.kill(placed.actor)  # or it would report its session's closing as a fault
                    raise
        except BaseException:
            if model:
                model[0].close_account.remote(job.remediation.id)
            raise
        return result

    async def try_merged(self, base: Base, patch: bytes, secrets_at: tuple[Location, ...]) -> Check:
        async with self._placement.session() as (worker, key):
            check: Check = await _in_time(worker.try_merged.remote(key, base, patch, secrets_at))
        return check

    async def group(
        self, base: Base, changes: Sequence[Change], published_on: Mapping[str, str]
    ) -> list[list[ChangeExtent]]:
        groups: list[list[ChangeExtent]] = await _retried(
            _PUBLISHER, self._publisher.group, base, changes, published_on
        )
        return groups

    async def publish(
        self, base: Base, branch: str, entries: Sequence[BranchChange]
    ) -> Published | NotPublished:
        with waiting(self._rate_limiter.waiting_for):
            result: Published | NotPublished = await _retried(
                _PUBLISHER, self._publisher.publish, base, branch, entries
            )
        return result

    async def competitors(self, base: Base) -> list[CompetingPullRequest]:
        with waiting(self._rate_limiter.waiting_for):
            competitors: list[CompetingPullRequest] = await _retried(
                _PUBLISHER, self._publisher.competitors, base
            )
        return competitors

    async def merge(self, base: Base, branches: Sequence[str]) -> bytes | Check:
        merged: bytes | Check = await _retried(_PUBLISHER, self._publisher.merge, base, branches)
        return merged

    async def close(self) -> None:
        """Model calls in flight are cancelled, and still counted."""
        endings = [self._placement.close()]
        if "_publisher" in vars(self):
            endings.append(end(self._publisher))
        if self._model_actor:
            endings.append(_stop(self._model_actor))
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*endings), CLOSING_SECONDS)

    @cached_property
    def _publisher(self) -> Handle:
        orders = self._orders
        return self._on_head(PublisherActor, orders.home, orders.forge, orders.signing_key)

    def _on_head(self, kind: type, *arguments: object, threads: int = 1) -> Handle:
        name = f"{self._name}-{kind.__name__.removesuffix('Actor').lower()}"
        return spawn(
            kind, *arguments, name=name, node_id=this_node(), threads=threads, restarts=True
        )


async def _in_time(call: Any) -> Any:
    try:
        with explained("the fix session"):
            return await asyncio.wait_for(call, SESSION_SECONDS)
    except TimeoutError:
        raise CypherFixError(f"the session took over {SESSION_SECONDS} s") from None


async def _retried(who: str, method: Any, *arguments: object) -> Any:
    """Calls again after each restart of the method's actor."""
    with explained(who):
        return await method.options(max_task_retries=-1).remote(*arguments)


async def _stop(model: Handle) -> None:
    try:
        with suppress(RayError):
            await model.stop.remote()
    finally:
        ray.kill(model)
