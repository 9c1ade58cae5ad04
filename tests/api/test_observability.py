"""What Ray's dashboard and its Prometheus endpoint say of a campaign on the real server."""

import json
import re
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from codefix.campaign.session_events import SessionEvents
from cypherfix.service.server import presence
from cypherfix_core.store import Store
from tests.api.rest import create, got
from tests.cli.terminal import cypherfix, until
from tests.codefix.agent.scenes import DONE, FIX, PROVE, Scene, calls, read
from tests.repositories import make_repository

DIRECTIONS = re.compile(r"Ray's dashboard is at (\S+) \(its token is in (\S+)\)")


@pytest.fixture
def dashboard(server):
    """Signed in as the server's own line says."""
    url, file = DIRECTIONS.search(server.output).groups()
    headers = {"Authorization": f"Bearer {Path(file).read_text()}"}
    with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


def titles(dashboard):
    """As the Cluster page shows them."""
    (node,) = got(dashboard.get("/nodes?view=summary"))["data"]["summary"]
    detail = got(dashboard.get(f"/nodes/{node['raylet']['nodeId']}"))["data"]["detail"]
    return {title for worker in detail["workers"] for title in worker["cmdline"][:1]}


def scrape(dashboard):
    targets = until(lambda: got(dashboard.get("/api/prometheus/sd")))[0]["targets"]
    assert all(target.startswith("127.0.0.1:") for target in targets)
    lines = dashboard.get(f"http://{targets[0]}/metrics").raise_for_status().text.splitlines()
    ours = "\n".join(line for line in lines if "ray_cypherfix_" in line)
    tags = "outcome", "verified", "check", "result", "kind", "stage"
    return {
        (name.removeprefix("ray_cypherfix_"), *filter(None, map(labels.get, tags))): value
        for family in text_string_to_metric_families(ours)
        for name, labels, value, *_ in family.samples
    }


def test_no_other_user_can_reach_the_token_or_the_folder_that_workers_import_from(server):
    folder = Path(presence.running_server(server.home).cluster.folder)
    assert Path(DIRECTIONS.search(server.output)[2]).parent == folder
    assert stat.S_IMODE(folder.parent.stat().st_mode) == 0o700


@pytest.mark.slow
def test_campaign_is_seen_at_work_and_is_counted_after_its_actors_are_gone(
    server, dashboard, bubblewrap
):
    project = "observed"
    repository = str(make_repository(server.folder / project, Scene.FILES))
    body = {"repository": repository}
    got(server.http.post(f"/api/projects/{project}/repositories", json=body), 201)
    key = create(server.http, projectId=project, targetRepo=repository)["id"]
    seen = threading.Event()
    replies = [calls(read("carts.py")), calls(FIX, PROVE), DONE, DONE]
    model = server.script(lambda asked: seen.wait(200) and replies[asked.turn])
    command = "fix", key, "--json", "--project", project, "--model", server.model, "--yes"

    with ThreadPoolExecutor() as pool:
        fixing = pool.submit(cypherfix, *command, env=server.environment)
        try:
            until(lambda: model.seen or (fixing.done() and fixing.result()))
            (campaign,) = got(server.http.get(f"/api/projects/{project}/campaigns"))
            expected = {
                f"ray::FixActor {key}: implementing_fix",
                f"ray::CampaignActor {campaign['campaignId']}: 0 of 1 done, 1 working",
            }
            until(lambda: expected <= titles(dashboard), 60)
            until(lambda: scrape(dashboard).get(("queue_depth", "working")) == 1, 60)
            before = scrape(dashboard)  # other tests' campaigns are in it
        finally:
            seen.set()
        done = fixing.result()

    def grown(*series):
        return after.get(series, 0) - before.get(series, 0)

    (fix,) = json.loads(done.stdout)["fixes"]
    ended = "sessions_total", "branch_created", str(fix["verified"]).lower()
    until(lambda: scrape(dashboard).get(ended, 0) > before.get(ended, 0), 60)
    until(lambda: scrape(dashboard)["queue_depth", "working"] == 0, 60)
    after = scrape(dashboard)
    assert grown(*ended) == 1
    assert grown("checks_total", "tests", "passed") >= 1
    spent = SessionEvents(Store(server.home, project), campaign["campaignId"]).spending()[key]
    assert grown("tokens_total", "output") == spent.output_tokens > 0
    assert DIRECTIONS.search(done.stderr)[0] in server.output
    assert dashboard.headers["Authorization"].split()[1] not in done.stdout + done.stderr
