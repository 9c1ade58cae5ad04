"""Which node gets a session. `tests/cli/test_nodes.py` has the same pool on real nodes."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from actors import pool
from actors.fix import FixActor
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxError


class Actor:
    def __init__(self, **methods):
        for name, method in methods.items():
            setattr(self, name, SimpleNamespace(remote=method))


@pytest.fixture
def pool_on(monkeypatch, tmp_path):
    """New actors go to the first of these workers that is not avoided, or else to the head."""

    def make(*workers, concurrency=2):
        def spawn(kind, *_, node_id=None, avoiding=(), **__):
            node = node_id or next(one for one in (*workers, "head") if one not in avoiding)

            async def open_workshop(*_):
                if node == "no sandbox":
                    raise SandboxError("sandbox: bubblewrap is not installed")

            if kind is FixActor:
                return Actor(node_id=lambda: asyncio.sleep(0, node))
            return Actor(
                open=open_workshop,
                lacking=lambda venvs: asyncio.sleep(0, venvs if node == "no venv" else set()),
                stay=asyncio.Event().wait,
            )

        monkeypatch.setattr(pool, "spawn", spawn)
        monkeypatch.setattr(pool, "this_node", lambda: "head")
        monkeypatch.setattr(pool, "this_actor", lambda: None)
        monkeypatch.setattr(pool.ray, "kill", lambda _: None)
        plan = SimpleNamespace(
            concurrency=concurrency,
            options=SimpleNamespace(sandbox="auto"),
            repositories=[Repository(name="with venv", url="/shop", venv="/shop/.venv")],
        )
        orders = SimpleNamespace(plan=plan, home=Home.at(tmp_path), forge=None, secrets=())
        return pool.Pool("test", orders)

    return make


async def nodes_for(pool, *repositories):
    """Of sessions that all run at once."""
    async with asyncio.timeout(20), AsyncExitStack() as sessions:
        workers = [await sessions.enter_async_context(pool.worker(one)) for one in repositories]
        return [worker.site.node_id for worker in workers]


def test_session_goes_to_the_node_that_has_its_repository(pool_on):
    async def scene(pool):
        return [await nodes_for(pool, *names) for names in ("ab", "b", "a", "ba")]

    assert asyncio.run(scene(pool_on("worker"))) == [
        ["head", "worker"],
        ["worker"],
        ["head"],
        ["worker", "head"],
    ]


def test_free_worker_looks_down_the_line_for_its_repository(pool_on):
    async def scene(pool):
        served = []

        async def session(repository):
            async with pool.worker(repository):
                served.append(repository)
                await asyncio.sleep(0)

        await asyncio.gather(*map(session, "abab"))
        return served

    assert asyncio.run(scene(pool_on(concurrency=1))) == list("aabb")


def test_repository_is_kept_to_the_nodes_that_have_its_venv(pool_on):
    async def scene(pool):
        return [await nodes_for(pool, name, name) for name in ("plain", "with venv")]

    assert asyncio.run(scene(pool_on("no venv", "worker"))) == [
        ["head", "no venv"],
        ["head", "worker"],
    ]


def test_node_without_a_sandbox_is_passed_over(pool_on, caplog):
    assert asyncio.run(nodes_for(pool_on("no sandbox", "worker"), "a", "a")) == ["head", "worker"]
    assert "bubblewrap is not installed" in caplog.text
