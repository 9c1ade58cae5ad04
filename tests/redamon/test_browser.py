"""RedAmon's browser, through the shipped proxy configuration, to a real server."""

import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests import github_stand_in, redamon_stand_in
from tests.api.servers import free_port, serving
from tests.cli.terminal import until
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, PROVE, Scene, calls
from tests.components import require
from tests.redamon_browser import browsing
from tests.repositories import make_repository

CONFIGURATION = Path(__file__).parents[2] / "deploy" / "redamon.nginx.conf"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


@contextmanager
def other_agent():
    """Echoes on its socket, and answers any other request with its path."""

    def plain(connection, request):
        return None if request.path == "/ws/agent" else connection.respond(200, request.path)

    with serve(lambda it: it.send(it.recv()), "127.0.0.1", 0, process_request=plain) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.socket.getsockname()[1]


@contextmanager
def proxy(folder, cypherfix_port, agent_port):
    port, text = free_port(), CONFIGURATION.read_text()
    for shipped, ours in {8090: port, 8091: cypherfix_port, 8092: agent_port}.items():
        text = text.replace(f":{shipped};", f":{ours};")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    frame = "daemon off; master_process off; pid nginx.pid; events {}"
    (folder / "nginx.conf").write_text(f"{frame} http {{ {scratch}\n{text} }}")
    with subprocess.Popen([NGINX, "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process:
        try:
            until(lambda: is_listening(port), seconds=10)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A server of its own, because RedAmon mode is the whole server's."""
    require(NGINX, "nginx is not installed")
    root = tmp_path_factory.mktemp("redamon")
    with (
        redamon_stand_in.serving(is_later=True) as webapp,
        github_stand_in.serving(root / "github") as github,
        serving(root, **webapp.environment, GITHUB_API_URL=github.api_url) as server,
        other_agent() as agent_port,
        proxy(root, server.port, agent_port) as address,
    ):
        github.host(make_repository(root / "shop", Scene.FILES))
        provider = {"id": "p1", "providerType": "openai_compatible", "apiKey": server.provider.key}
        provider["baseUrl"] = server.environment["OPENAI_COMPAT_BASE_URL"]
        webapp.providers.append(provider | {"modelIdentifier": server.provider.dialect.model})
        webapp.project |= {"cypherfixGithubToken": github.token, "cypherfixBranchPrefix": "fix/"}
        webapp.project["cypherfixDefaultRepo"] = github_stand_in.SLUG
        yield address, server, webapp, github


def test_browser_triages_then_fixes_with_an_approval(site, bubblewrap):
    address, server, webapp, github = site
    with browsing(address, "triage", server.ticket_secret, "project-1") as browser:
        assert browser.triage()["total_remediations"] == len(webapp.rows) > 0
    row = min(webapp.rows.values(), key=lambda row: row["priority"])
    webapp.project["cypherfixLlmModel"] = "custom/p1"
    server.script([calls(ATTACK, FIX, PROVE), DONE])

    with browsing(address, "codefix", server.ticket_secret, "project-1") as browser:
        browser.send("start_fix", remediation_id=row["id"])
        assert browser.until_asked()["file_path"] == "carts.py"
        assert row["status"] == "in_progress"
        result = browser.finish()

    (pull,) = github.pulls
    assert (result["status"], result["remediation_id"]) == ("pr_created", row["id"])
    assert (row["status"], row["prUrl"]) == ("pr_created", pull["html_url"])
    assert row["fixBranch"] == pull["head"]["ref"]
    assert row["fixBranch"].startswith("fix/")
    assert [block["status"] for block in row["fileChanges"]] == ["accepted", "accepted"]


def test_server_carries_a_change_made_over_rest_to_redamon(site):
    _, server, webapp, _ = site
    server.http.post("/api/projects/project-1/connections/forge/test").raise_for_status()

    fields = {"projectId": "project-1", "title": "Written here", "description": "By hand."}
    server.http.post("/api/remediations", json=fields).raise_for_status()

    until(lambda: "Written here" in [row["title"] for row in list(webapp.rows.values())], 30)


def test_proxy_leaves_the_rest_to_redamons_agent(site):
    address, server, _, _ = site
    with connect(f"ws{address.removeprefix('http')}/ws/agent", proxy=None) as agent:
        agent.send("hello")
        assert agent.recv() == "hello"
    for path in ("/health", "/api/projects"):
        assert httpx.get(address + path, trust_env=False).text == path

    for origin in ("http://127.0.0.1:4000", "http://localhost:3000"):
        with browsing(address, "triage", server.ticket_secret, "project-1", origin=origin) as page:
            assert page.status == "connected"
    stranger = browsing(address, "triage", server.ticket_secret, "p", origin="http://other.example")
    with pytest.raises(InvalidStatus), stranger:
        pass
