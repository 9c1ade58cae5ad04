"""Commands on a cluster that they did not start."""

import json
import shutil
import socket
import threading

import pytest

from tests import fleet, providers
from tests.api import servers
from tests.chaos import WORKER_NODE, Chaos
from tests.cli.terminal import answer, cypherfix, start, until
from tests.nodes import Nodes
from tests.repositories import ORDER, make_repository


@pytest.fixture(scope="module")
def nodes(tmp_path_factory, bubblewrap):
    with Nodes(hidden=tmp_path_factory.getbasetemp()) as cluster:
        yield cluster


@pytest.mark.slow
def test_campaign_spreads_over_nodes_and_outlives_one(
    nodes, tmp_path, github, postgresql, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", postgresql.new_database())
    with Chaos(tmp_path, github, fixes=4, delay=0, concurrency=4, nodes=nodes) as chaos:
        (tmp_path / "msgspec.py").write_text("raise SystemExit('from the current folder')")
        monkeypatch.chdir(tmp_path)
        chaos.may_answer.clear()
        chaos.begin()
        until(lambda: len(chaos.asked) == 3)
        each_runs = [len(one.processes("ray::FixActor")) for one in (nodes.head, *nodes.workers)]
        assert each_runs[:3] == [1, 1, 1], "the fourth session must wait for memory"
        fetches, left = github.fetches, nodes.workers[0].left_behind()

        assert chaos.kill(WORKER_NODE)
        until(lambda: len(chaos.asked) == 4)  # it is back, and at work
        assert github.fetches == fetches, "its mirror was still there"
        assert left
        assert left.isdisjoint(nodes.workers[0].left_behind())
        chaos.may_answer.set()

        chaos.check()
    for worker in nodes.workers[:2]:
        assert [path.name for path in worker.home.root.iterdir()] == ["clones"]
        assert len(list(worker.home.mirrors.glob("*.git/objects/pack/*.pack"))) == 1


@pytest.mark.slow
def test_heads_folder_is_fixed_on_every_node_that_has_a_sandbox(nodes, tmp_path, monkeypatch):
    broken = nodes.add_worker("--ro-bind", shutil.which("false"), shutil.which("bwrap"))
    answer("triage", "--repo", fleet.make_fleet_repository(tmp_path / "service", 4))
    broken.wait()
    may_answer, asked, script = threading.Event(), set(), fleet.model(calls_a_turn=9)

    def held(seen):
        asked.add(fleet.module_of(seen))
        may_answer.wait(120)
        return script(seen)

    with providers.serving(held) as model:
        for name, value in (nodes.environment | model.environment).items():
            monkeypatch.setenv(name, value)
        command = start("fix", "--severity", "medium", "--yes", "--json", "--model", model.model)
        until(lambda: len(asked) == 3 and broken.home.work.exists())
        may_answer.set()
        output, complaints = command.communicate()

    assert command.returncode == 0, output + complaints
    fixes = json.loads(output)["fixes"]
    assert [fix["outcome"] for fix in fixes if fix["verified"]] == ["branch_created"] * 4, output
    assert not broken.home.mirrors.exists()
    assert not any(worker.left_behind() for worker in nodes.workers)


@pytest.mark.slow
def test_server_runs_with_its_own_environment_and_leaves_the_cluster_standing(nodes, tmp_path):
    with servers.serving(tmp_path, **nodes.environment) as server:
        shop = make_repository(server.folder / "shop", {"order.py": ORDER})
        answer("triage", "--repo", shop, env=server.environment)
        assert len(server.http.get("/api/remediations?projectId=default").json()) == 1

    assert server.process.returncode == 0, server.output
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", server.port))
    assert nodes.head.processes("")


@pytest.mark.parametrize(
    ("address", "status", "said"),
    [
        ("ray://127.0.0.1:9", 2, "HOST:PORT"),
        (f"127.0.0.1:{servers.free_port()}", 1, "nothing answers"),
        ("auto", 2, "RAY_AUTH_TOKEN"),
    ],
    ids=["client", "down", "no token"],
)
def test_cluster_that_cannot_be_joined_is_refused(address, status, said, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", address)
    monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", str(tmp_path / "none"))
    monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)

    assert said in cypherfix("serve", "--port", servers.free_port(), status=status).stderr
