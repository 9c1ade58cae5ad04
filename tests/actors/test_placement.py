"""Which node gets a session. `tests/cli/test_nodes.py` has the same on real nodes."""

import asyncio
from contextlib import AsyncExitStack, suppress
from types import SimpleNamespace

import pytest

from actors.node import NodeActor
from actors.placement import Placement
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxError


class Actor:
    def __init__(self, **methods):
        self.is_alive = True
        for name, method in (methods | {"__ray_ready__": self._ready}).items():
            setattr(self, name, SimpleNamespace(remote=method))

    async def _ready(self):
        return self.is_alive


class Lease:
    """New actors go to the first of these nodes that is not avoided, or else to the head."""

    def __init__(self, nodes):
        self._nodes = (*nodes, "head")
        self.taken, self.closed, self.returned = [], [], []

    async def take(self, request):
        node = request.node_id or next(one for one in self._nodes if one not in request.avoiding)

        async def open_node(*_):
            if node == "no sandbox":
                raise SandboxError("sandbox: bubblewrap is not installed")
            return None, 2

        def close(*key):
            self.closed += key
            return asyncio.ensure_future(asyncio.sleep(0))

        actor = Actor(
            open=open_node if request.kind is NodeActor else lambda *_: object(),
            close=close,
            lacking=lambda venvs: asyncio.sleep(0, venvs if node == "no venv" else set()),
            wait_until_closed=asyncio.Event().wait,
        )
        self.taken.append(actor)
        return actor, node

    async def release(self, reusable):
        self.returned += reusable


@pytest.fixture
def on_nodes(monkeypatch, tmp_path):
    monkeypatch.setattr("actors.placement.this_node", lambda: "head")
    monkeypatch.setattr("actors.placement.this_actor", lambda: None)
    monkeypatch.setattr("ray.kill", lambda actor: setattr(actor, "is_alive", False))

    def make(*nodes, limit=2, lease=None):
        plan = SimpleNamespace(
            options=SimpleNamespace(sandbox="auto"),
            repositories=[Repository(name="with venv", url="/shop", venv="/shop/.venv")],
        )
        orders = SimpleNamespace(plan=plan, home=Home.at(tmp_path), forge=None, secrets=())
        return Placement(lease or Lease(nodes), orders, limit)

    return make


async def nodes_for(placement, *repositories):
    """Of sessions that all run at once."""
    async with asyncio.timeout(20), AsyncExitStack() as sessions:
        placed = [
            await sessions.enter_async_context(placement.fix_actor(one)) for one in repositories
        ]
        return [one.node.id for one in placed]


def test_session_goes_to_the_node_that_has_its_repository(on_nodes):
    async def scene(placement):
        return [await nodes_for(placement, *names) for names in ("ab", "b", "a", "ba")]

    assert asyncio.run(scene(on_nodes("worker"))) == [
        ["head", "worker"],
        ["worker"],
        ["head"],
        ["worker", "head"],
    ]


def test_free_actor_looks_down_the_queue_for_its_repository(on_nodes):
    async def scene(placement):
        served = []

        async def session(repository):
            async with placement.fix_actor(repository):
                served.append(repository)
                await asyncio.sleep(0)

        await asyncio.gather(*map(session, "abab"))
        return served

    assert asyncio.run(scene(on_nodes(limit=1))) == list("aabb")


def test_repository_is_kept_to_the_nodes_that_have_its_venv(on_nodes):
    async def scene(placement):
        return [await nodes_for(placement, name, name) for name in ("plain", "with venv")]

    assert asyncio.run(scene(on_nodes("no venv", "worker"))) == [
        ["head", "no venv"],
        ["head", "worker"],
    ]


def test_node_without_a_sandbox_is_passed_over(on_nodes, caplog):
    assert asyncio.run(nodes_for(on_nodes("no sandbox", "worker"), "a", "a")) == ["head", "worker"]
    assert "bubblewrap is not installed" in caplog.text


def test_campaign_that_runs_no_session_takes_no_actor(on_nodes):
    asyncio.run(on_nodes(lease=(lease := Lease([]))).close())
    assert not lease.taken


def test_sessions_share_a_few_workers_and_a_dead_one_is_replaced(on_nodes):
    async def workers_for(placement, count):
        async with AsyncExitStack() as stack:
            return [(await stack.enter_async_context(placement.session()))[0] for _ in range(count)]

    async def scene(placement):
        first, second, *others = await workers_for(placement, 4)
        assert first is not second
        assert others == [first, second]
        first.is_alive = False
        later = await workers_for(placement, 2)
        assert second in later
        assert len(set(later) - {first}) == 2

    asyncio.run(scene(on_nodes()))


@pytest.mark.parametrize("is_interrupted", [False, True])
def test_only_actors_whose_work_has_ended_are_returned(on_nodes, is_interrupted):
    async def scene(placement):
        with suppress(InterruptedError):
            async with placement.fix_actor("a") as placed, placement.session(placed.node) as opened:
                if is_interrupted:
                    raise InterruptedError
        assert lease.closed == [opened[1]]
        await placement.close()

    asyncio.run(scene(on_nodes(lease=(lease := Lease([])))))
    assert len(lease.taken) == 3
    assert set(lease.returned) == (set() if is_interrupted else set(lease.taken))
