"""`cypherfix serve`, and the commands that share its cluster."""

import os
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest
from msgspec import json

from cypherfix.demo import EXPORT
from cypherfix.service.server import presence
from cypherfix.service.server.serving import SHUT_DOWN, bring_to_rest
from cypherfix_core.events import FixEnded
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.runs import State
from cypherfix_core.records.servers import Cluster, Server
from cypherfix_core.store import Store
from tests.api.servers import free_port, serving
from tests.cli.terminal import answer, cypherfix, home_with, until
from tests.providers import Fault
from tests.repositories import CLIENT, ORDER, make_repository


def family(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def alive(processes, command_starts=""):
    found = set()
    for process in processes:
        try:
            if (line := process.cmdline()) and line[0].startswith(command_starts):
                found.add(process.pid)
        except psutil.NoSuchProcess:
            continue
    return found


def test_first_start_prints_a_link_that_signs_in(server):
    link = f"{server.url}/sign-in?token={server.token}"
    assert link in server.output
    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        assert browser.get(f"{server.url}/api/me").status_code == 401
        address, browser.headers["X-Page-Key"] = str(browser.get(link).url).split("#pageKey=")
        assert address == f"{server.url}/"
        assert browser.get(f"{server.url}/api/me").json()["name"] == "admin"

    ray_folder = Path(presence.running_server(server.home).cluster.folder)
    logs = [*server.home.root.glob("logs/*"), *ray_folder.glob("session_2*/logs/**/*.*")]
    assert any("proxy" in log.name for log in logs)
    assert not [log for log in logs if log.is_file() and server.token.encode() in log.read_bytes()]


def test_dashboard_is_on_loopback_and_needs_rays_token(server):
    cluster = presence.running_server(server.home).cluster

    def status(**headers):
        url = f"{cluster.dashboard_url}/api/jobs/"
        return httpx.get(url, headers=headers, timeout=60, trust_env=False).status_code

    assert cluster.dashboard_url.startswith("http://127.0.0.1:")
    assert cluster.dashboard_url in server.output
    assert (status(), status(authorization=f"Bearer {cluster.token}")) == (401, 200)
    assert cluster.token not in server.output
    assert stat.S_IMODE(presence.server_file(server.home).stat().st_mode) == 0o600


def test_backup_beside_the_server_restores_what_it_stored(server, tmp_path):
    row = {"projectId": "backed-up", "title": "Rotate the key", "description": "It leaked."}
    server.http.post("/api/remediations", json=row).raise_for_status()

    cypherfix("backup", file := tmp_path / "backup.db", env=server.environment)

    restored = answer("list", "--project", "backed-up", env=home_with(tmp_path / "new", file))
    assert [one["title"] for one in restored["remediations"]] == ["Rotate the key"]


def test_second_server_is_refused_and_the_first_is_still_found(server):
    done = cypherfix("serve", "--port", free_port(), env=server.environment, status=2)
    assert f"a server already runs at {server.url}" in done.stderr
    assert presence.running_server(server.home).url == server.url


def test_taken_port_and_missing_folder_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        refused = cypherfix("serve", "--port", port, status=2)
    assert f"127.0.0.1:{port}: address already in use" in refused.stderr
    refused = cypherfix("serve", "--port", port, "--allow-folder", tmp_path / "nope", status=2)
    assert "nope: no such folder" in refused.stderr


def test_triages_at_once_share_the_warm_query_actors(server):
    def triage(project):
        done = cypherfix("triage", EXPORT, "--project", project, "--json", env=server.environment)
        assert "Joining the server" in done.stderr
        return [row["title"] for row in json.decode(done.stdout)["remediations"]]

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(triage, ["warm-1", "warm-2"])
    warm = alive(family(server), "ray::QueryActor")

    assert first == second == triage("warm-3") != []
    assert len(warm) == 9
    assert alive(family(server), "ray::QueryActor") == warm


@pytest.mark.slow
def test_joining_from_inside_a_repository_imports_none_of_it(server, tmp_path):
    planted = f"open({str(tmp_path / 'imported')!r}, 'w')  # nosec\n"
    names = ["yaml.py", "triage/__init__.py", "codefix.py", "msgspec.py", "sitecustomize.py"]
    shop = make_repository(tmp_path / "shop", {"client.py": CLIENT} | dict.fromkeys(names, planted))
    arguments = ["run", "--repo", ".", "--sandbox", "none", "--project", "joining"]

    fixes = answer(*arguments, cwd=shop, env=server.environment)["fixes"]

    assert [fix["outcome"] for fix in fixes] == ["awaiting_review"] * 2
    assert not (tmp_path / "imported").exists()


@pytest.mark.slow
def test_ctrl_c_leaves_campaigns_resumable_and_no_process(tmp_path):
    with serving(tmp_path) as server:
        shop = make_repository(
            server.folder / "shop", {"order.py": ORDER.replace("(text)\n", "(text + '*2')\n")}
        )
        answer("triage", "--repo", shop, env=server.environment)
        model = server.script(lambda _: Fault(hang=True))
        fix = ["fix", "--all", "--model", server.model, "--sandbox", "none"]
        with ThreadPoolExecutor() as pool:
            fixing = pool.submit(cypherfix, *fix, env=server.environment, status=1)
            until(lambda: model.seen or fixing.done())
            processes = family(server)
            os.killpg(server.process.pid, signal.SIGINT)
            assert server.process.wait(60) == 0
            fixing.result()

    until(lambda: not alive(processes), seconds=10)
    assert "Traceback" not in server.output
    copied = home_with(tmp_path / "copy", server.home.root / "cypherfix.db")
    assert answer("campaign", "list", env=copied)["campaigns"][0]["state"] == "stopped"
    store = Store(server.home, "default")
    (campaign,) = store.campaigns.latest()
    assert (campaign.state, campaign.reason) == (State.STOPPED, "the server was shut down")
    (ended,) = store.events.read(campaign.id, kinds=[FixEnded])
    assert ended.event.fix.outcome == "stopped"  # which is what a resumed campaign takes up
    assert answer("list", env=server.environment)["remediations"][0]["status"] == "pending"


def test_shutdown_ends_a_silent_run_of_its_own_and_spares_others(home):
    campaigns = Store(home, "shop").campaigns
    for name in ("ours", "elsewhere"):
        campaigns.create(name, CampaignRequest((), FixOptions(Mode.PUBLISH)), "someone")

    bring_to_rest(home, ["campaign-ours-1f2e"], seconds=0)

    assert campaigns.get("ours").state is State.STOPPED
    assert campaigns.get("elsewhere").state is State.RUNNING


@pytest.mark.parametrize("wish", [State.PAUSING, State.STOPPING])
def test_next_server_does_not_take_up_what_a_person_was_pausing_or_stopping(home, wish):
    campaigns = Store(home, "shop").campaigns
    for name in ("halted", "working"):
        campaigns.create(name, CampaignRequest((), FixOptions(Mode.PUBLISH)), "someone")
    campaigns.ask("halted", wish, "by someone")

    bring_to_rest(home, ["campaign-halted-1f2e", "campaign-working-1f2e"], seconds=0)

    assert [run.id for run in campaigns.cut_short(SHUT_DOWN)] == ["working"]


@pytest.mark.parametrize("is_whole", [True, False])
def test_file_of_a_killed_server_misleads_nobody(home, is_whole):
    server = Server("http://127.0.0.1:9", Cluster("127.0.0.1:9", "token", "/", None))
    home.root.mkdir()
    presence.server_file(home).write_bytes(json.encode(server)[: None if is_whole else 9])

    assert presence.running_server(home) is None
    with presence.only_server(home) as announce:
        assert presence.running_server(home) is None
        announce(server)
        assert presence.running_server(home) == server
