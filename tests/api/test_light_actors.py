"""What a FixActor has imported once it has held a whole session with a model."""

import json
import subprocess
import sys

from tests.api.rest import create, got
from tests.api.servers import serving
from tests.cli.terminal import until
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, PROVE, Scene, bash, calls, read
from tests.repositories import make_repository

MODULES = """
import json, sys
import actors, ray
from actors.cluster import joined
from cypherfix.service.server.presence import running_server
from cypherfix_core.home import Home

with joined(running_server(Home.from_environment()).cluster):
    [name] = [name for name in ray.util.list_named_actors() if name.startswith("fix-")]
    call = ray.get_actor(name).__ray_call__.remote(lambda _: list(sys.modules))
    print(json.dumps(ray.get(call)))
"""
OURS = {"cypherfix", "actors", "triage", "codefix", "sandbox", "cypherfix_core"}
HEAVY = {"git", "bandit", "tree_sitter", "sqlalchemy", "networkx", "openai", "anthropic", "docker"}
REPLIES = [calls(read("carts.py"), bash("ls")), calls(ATTACK, FIX, PROVE), DONE, DONE]


def test_fix_actor_imports_at_most_fifty_of_our_modules(tmp_path, bubblewrap):
    with serving(tmp_path) as server:
        repository = str(make_repository(server.folder / "shop", Scene.FILES))
        path = "/api/projects/shop"
        got(server.http.post("/api/projects", json={"id": "shop"}), 201)
        got(server.http.post(f"{path}/repositories", json={"repository": repository}), 201)
        key = create(server.http, projectId="shop", targetRepo=repository)["id"]
        server.script(lambda seen: REPLIES[seen.turn])
        body = {"ids": [key], "model": server.model, "dryRun": True}
        started = got(server.http.post(f"{path}/campaigns", json=body), 202)
        address = f"{path}/campaigns/{started['campaignId']}"
        until(lambda: got(server.http.get(address))["state"] != "running", 240)
        assert "dry run; " in server.http.get(address).text

        listed = subprocess.check_output([sys.executable, "-c", MODULES], env=server.environment)

    modules = json.loads(listed)
    ours = sorted(name for name in modules if name.partition(".")[0] in OURS)
    assert "codefix.agent.loop" in ours
    assert len(ours) <= 50, ours
    assert not HEAVY.intersection(modules)
