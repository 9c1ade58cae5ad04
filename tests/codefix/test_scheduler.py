"""Which session starts next."""

import asyncio
import random

import pytest

from codefix.campaign.scheduler import Scheduler
from cypherfix_core.records.spending import Budget


def run(concurrency, queue, stuck=(), cancelled=()):
    """The sessions that started, in order. Each is named by its repository's letter first."""
    scheduler, started, running = Scheduler(concurrency, Budget(usd=1), {}), [], set()

    async def session(key):
        async with scheduler.turn(key, key[0]):
            started.append(key)
            running.add(key)
            assert len(running) <= concurrency
            await (asyncio.Event().wait() if key in stuck else asyncio.sleep(0))
            running.remove(key)

    async def campaign():
        tasks = {key: asyncio.create_task(session(key)) for key in queue}
        await asyncio.sleep(0)
        for key in cancelled:
            tasks[key].cancel()
        for _ in range(10 * len(queue)):
            await asyncio.sleep(0)
        assert not any(t.done() and not t.cancelled() and t.exception() for t in tasks.values())
        return started.copy()

    return asyncio.run(campaign())


def test_each_repository_starts_one_session_before_any_starts_a_second():
    assert run(4, ["a1", "a2", "a3", "a4", "b1", "c1"])[:4] == ["a1", "b1", "c1", "a2"]


def test_lone_repository_gets_all_the_room():
    queue = ["a1", "a2", "a3", "a4", "a5"]

    assert run(4, queue, stuck=queue) == queue[:4]


@pytest.mark.parametrize("seed", range(50))
def test_repository_that_gets_stuck_keeps_no_other_from_finishing(seed):
    chance = random.Random(seed)
    urgent = [f"a{number}" for number in range(30)]
    others = [f"{chance.choice('bcd')}{number}" for number in range(chance.randint(1, 30))]
    cancelled = chance.sample(others, len(others) // 4)
    stuck = urgent[chance.randint(0, 5) :]

    started = run(chance.randint(2, 16), urgent + others, stuck, cancelled)

    assert set(others) - set(cancelled) <= set(started)
