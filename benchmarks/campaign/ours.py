"""CypherFix's side: the workload from a cold command, and on a running server."""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.campaign.meter import Meter
from benchmarks.campaign.workload import Workload, empty_venv, offline, scripted_model
from cypherfix_core.events import FixEnded, Phase, PhaseEntered
from cypherfix_core.home import Home
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from tests.api import servers
from tests.api.rest import got
from tests.cli.terminal import PROGRAM, answer, until
from tests.providers.server import StandIn
from tests.repositories import PIN, PIN_TEST, fix_branches, make_repository


def cold(folder: Path, workload: Workload) -> Meter:
    """The whole `cypherfix fix` command, with Ray's start and stop."""
    return _command(folder, workload)[0]


def serial(folder: Path, workload: Workload, fixes: int) -> float:
    """The seconds of each fix when they run one at a time, start-up aside."""
    _, campaign_id = _command(folder, replace(workload, repositories=1, each=fixes, concurrency=1))
    log = Store(Home.at(folder / "state"), "default").events
    events = log.read(campaign_id, kinds=[PhaseEntered, FixEnded])
    first = next(one for one in events if getattr(one.event, "phase", None) is Phase.CLONING_REPO)
    last = [one for one in events if isinstance(one.event, FixEnded)][-1]
    return (last.at - first.at).total_seconds() / fixes


def _command(folder: Path, workload: Workload) -> tuple[Meter, str]:
    venv, repositories = empty_venv(folder), workload.make_repositories(folder)
    with scripted_model(workload.script()) as model:
        environment = offline(model) | {"CYPHERFIX_HOME": str(folder / "state")}
        for repository in repositories:
            answer("repo", "add", repository, "--venv", venv, env=environment)
        answer("triage", env=environment)
        command = [PROGRAM, "fix", "--severity", "medium", "--yes", "--json", "--no-dashboard"]
        command += ["--concurrency", str(workload.concurrency), "--model", model.model]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with (
            subprocess.Popen(command, env=environment, text=True, **pipes) as process,
            Meter(process.pid, model) as meter,
        ):
            output, complaints = process.communicate()
    if process.returncode:
        raise SystemExit(complaints[-2000:])
    campaign = json.loads(output)
    _check(campaign, repositories, workload.fixes)
    return meter, campaign["campaignId"]


def _check(campaign: dict[str, Any], repositories: list[Path], expected: int) -> None:
    fixes = campaign["fixes"]
    branches = {branch for one in repositories for branch in fix_branches(one)}
    good = sum(fix["verified"] and fix["branch"] in branches for fix in fixes)
    if good != expected:
        reasons = Counter(fix["reason"] for fix in fixes).most_common(5)
        raise SystemExit(f"{good} of {expected} fixes are verified and on a branch: {reasons}")
    if failed := [one for one in campaign["merged"] if one["result"] != "passed"]:
        raise SystemExit(f"the merged branches did not pass their tests: {failed}")


@dataclass(frozen=True)
class RunningServer:
    server: servers.Server
    model: StandIn
    venv: Path

    def warm(self, workload: Workload) -> Meter:
        """From the request to the campaign's end. Another project's campaign starts the actors."""
        first = workload.first_wave().make_repositories(self.server.folder / "first")
        repositories = workload.make_repositories(self.server.folder / "measured")
        self._triage("first", first)
        self._triage("measured", repositories)
        request = {"filter": {"severity": "medium"}, "approval": "none", "model": self.model.model}
        request["concurrency"] = workload.concurrency
        self._fix("first", request)
        with Meter(self.server.process.pid, self.model) as meter:
            campaign_id = self._fix("measured", request)
        campaign = got(self.server.http.get(f"/api/projects/measured/campaigns/{campaign_id}"))
        _check(campaign, repositories, workload.fixes)
        return meter

    def recipe(self, project: str) -> float:
        """The seconds from the request to a verified change, in a repository new to the server."""
        files = {"pin.py": PIN, "test_pin.py": PIN_TEST}
        self._triage(project, [make_repository(self.server.folder / project, files)])
        asked = time.time()
        campaign_id = self._fix(project, {"filter": {}, "approval": "before_publish", "model": ""})
        (ended,) = Store(self.server.home, project).events.read(campaign_id, kinds=[FixEnded])
        if not (verdict := ended.event.fix.verdict) or not verdict.verified:
            raise SystemExit(f"the recipe's fix is not verified: {ended.event.fix.reason}")
        return ended.at.timestamp() - asked

    def _triage(self, project: str, repositories: list[Path]) -> None:
        http, path = self.server.http, f"/api/projects/{project}"
        got(http.post("/api/projects", json={"id": project}), 201)
        for repository in repositories:
            added = {"repository": str(repository), "venv": str(self.venv)}
            got(http.post(f"{path}/repositories", json=added), 201)
        triage_id = got(http.post(f"{path}/triages", json={"model": ""}), 202)["triageId"]
        until(lambda: got(http.get(f"{path}/triages/{triage_id}"))["state"] != "running", 600)

    def _fix(self, project: str, request: dict[str, Any]) -> str:
        """Waits on the store, which costs the server nothing."""
        started = self.server.http.post(f"/api/projects/{project}/campaigns", json=request)
        campaign_id = got(started, 202)["campaignId"]
        campaigns = Store(self.server.home, project).campaigns
        while campaigns.get(campaign_id).state is State.RUNNING:
            time.sleep(0.25)
        return campaign_id


@contextmanager
def running_server(folder: Path, workload: Workload) -> Iterator[RunningServer]:
    with (
        scripted_model(workload.script()) as model,
        servers.serving(folder, **offline(model)) as server,
    ):
        yield RunningServer(server, model, empty_venv(server.folder))
