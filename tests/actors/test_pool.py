"""The pool on a real cluster. `tests/api/test_warm_actors.py` has it under a server."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

import actors  # noqa: F401  # Ray's settings come before Ray

# isort: split
import ray
from ray.exceptions import RayError

from actors.calls import spawn
from actors.cluster import local_cluster
from actors.pool import KEPT_WARM, PoolActor, Request
from tests.cli.terminal import until

_numbers = count()


def actor_class():
    """A local one, which Ray sends by value, as its workers cannot import the tests."""

    class PlainActor:
        async def hold(self, _):
            await asyncio.Event().wait()

    return PlainActor


PLAIN = Request(actor_class())


@pytest.fixture(scope="module")
def cluster():
    with local_cluster():
        yield


@pytest.fixture
def pool(cluster):
    return spawn(PoolActor, 0.5, name=f"pool-{next(_numbers)}", threads=100)


def new_campaign():
    return spawn(PLAIN.kind, name=f"campaign-{next(_numbers)}", threads=100)


def take(pool, lease, campaign, request=PLAIN):
    return ray.get(pool.take.remote(lease, campaign, request), timeout=120)[0]


def is_alive(actor):
    with suppress(RayError):
        return ray.get(actor.__ray_ready__.remote())
    return False


def test_actor_serves_one_campaign_at_a_time_and_dies_with_a_dead_one(pool):
    first, second = new_campaign(), new_campaign()
    returned, busy = take(pool, "first", first), take(pool, "first", first)
    others = take(pool, "second", second)
    assert others not in (returned, busy)

    ray.get(pool.release.remote("first", [returned]))
    until(lambda: not is_alive(busy))
    assert take(pool, "second", second) == returned
    ray.kill(first)
    assert is_alive(returned)

    ray.kill(second)
    until(lambda: not is_alive(returned) and not is_alive(others))


def test_few_stay_warm_and_one_that_dies_idle_is_not_leased(pool):
    campaign = new_campaign()
    taking = [pool.take.remote("first", campaign, PLAIN) for _ in range(KEPT_WARM + 1)]
    taken = [actor for actor, _ in ray.get(taking)]
    ray.get(pool.release.remote("first", taken))
    until(lambda: sum(map(is_alive, taken)) == KEPT_WARM)

    survivor, *others = filter(is_alive, taken)
    for actor in others:
        ray.kill(actor)
    until(lambda: not any(map(is_alive, others)))
    assert take(pool, "second", campaign) == survivor


def test_idle_actor_gives_up_its_memory_to_a_campaign_that_waits_for_it(pool):
    campaign, memory = new_campaign(), int(ray.cluster_resources()["memory"] * 0.6)
    large = Request(PLAIN.kind, memory=memory)
    first = take(pool, "first", campaign, large)
    second = pool.take.remote("second", campaign, large)

    ray.get(pool.release.remote("first", [first]))

    assert is_alive(ray.get(second, timeout=120)[0])
