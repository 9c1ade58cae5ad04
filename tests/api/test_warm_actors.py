"""A server's actors serve one project after another, and keep nothing of the last."""

import json
import subprocess
import sys

from tests.api.rest import create, got
from tests.api.servers import serving
from tests.cli.terminal import until
from tests.codefix.agent.scenes import DONE, FIX, PROVE, Scene, calls, read
from tests.repositories import make_repository

# Prints, for each actor of these kinds, its process id and which of the words its objects hold.
INSPECT = """
import gc, json, os, sys
import actors, ray
from actors.cluster import joined
from cypherfix.service.server.presence import running_server
from cypherfix_core.home import Home

def inspect(_, backwards):
    texts, left, seen = [], gc.get_objects(), set()
    while left:
        if id(one := left.pop()) not in seen:
            seen.add(id(one))
            texts += [one] if type(one) in (str, bytes) else []
            left += gc.get_referents(one)
    texts = [(one if type(one) is str else one.decode("latin-1"))[::-1] for one in texts]
    return os.getpid(), [word[::-1] for word in backwards if any(word in one for one in texts)]

with joined(running_server(Home.from_environment()).cluster):
    kinds, words = map(str.split, sys.argv[1:])
    names = [name for name in ray.util.list_named_actors() if name.partition("-")[0] in kinds]
    backwards = [word[::-1] for word in words]  # or the search would find itself
    calls = [ray.get_actor(name).__ray_call__.remote(inspect, backwards) for name in names]
    print(json.dumps(dict(zip(names, ray.get(calls)))))
"""
TOKEN = "ghp_" + "FirstProjectsToken" * 2
CODE = "only_in_the_first_project"
SYMBOLS = "github_find_references", {"symbol": "load"}


def pooled(server, kinds="fix node worker"):
    command = [sys.executable, "-c", INSPECT, kinds, f"{TOKEN} {CODE}"]
    return json.loads(subprocess.check_output(command, env=server.environment))


def fix_in(server, project, files, before_it_ends=lambda: None):
    path = f"/api/projects/{project}"
    repository = str(make_repository(server.folder / project, files))
    got(server.http.post(f"{path}/repositories", json={"repository": repository}), 201)
    key = create(server.http, projectId=project, targetRepo=repository)["id"]
    replies = [calls(read("carts.py"), SYMBOLS), calls(FIX, PROVE), DONE, DONE]

    def reply(seen):
        if seen.turn == 1:
            before_it_ends()
        return replies[seen.turn]

    server.script(reply)
    body = {"ids": [key], "model": server.model, "dryRun": True}
    started = got(server.http.post(f"{path}/campaigns", json=body), 202)
    address = f"{path}/campaigns/{started['campaignId']}"
    until(lambda: got(server.http.get(address))["state"] != "running")
    assert "dry run; " in server.http.get(address).text


def test_second_project_gets_the_same_processes_with_nothing_of_the_first(tmp_path, bubblewrap):
    with serving(tmp_path) as server:
        got(server.http.post("/api/projects", json={"id": "first"}), 201)
        got(server.http.put("/api/projects/first", json={"cypherfixGithubToken": TOKEN}))
        used = f"\ndef unused():\n    return {CODE}\n"  # the search cannot see into a definition
        marked = Scene.FILES | {"carts.py": Scene.FILES["carts.py"] + used}
        at_work = {}
        fix_in(server, "first", marked, lambda: at_work.update(pooled(server, "node worker")))
        assert {word for _, words in at_work.values() for word in words} == {TOKEN, CODE}

        idle = pooled(server)
        assert sorted(name.partition("-")[0] for name in idle) == ["fix", "node", "worker"]
        assert at_work.keys() < idle.keys()
        assert not any(words for _, words in idle.values()), idle
        assert not list(server.home.work.iterdir())

        fix_in(server, "second", Scene.FILES)
        assert pooled(server) == idle
