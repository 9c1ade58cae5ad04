"""A campaign over twenty repositories on Gitea, from reports to merges and a clean rescan.

Run it from the repository's root with `.venv/bin/python -m benchmarks.rehearsal`. It needs Gitea,
bubblewrap, npm, Go and their registries. It uses only the `cypherfix` command, and no model.

The repositories, their tests, their old packages and Bandit's reports are real. The dependency
reports are not a scanner's: no advisory service is asked. They are written here, in each scanner's
shape, from the short table in `advisories.py` and from what each lockfile really resolves to at
that commit, before the campaign and after the merges. So "clean" means clean of that table.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.rehearsal.advisories import MAJOR
from benchmarks.rehearsal.repositories import NEEDS_ATTACK, REPOSITORIES, Repository
from benchmarks.rehearsal.scanners import write_reports
from tests.gitea_server import OWNER, Gitea, serving, until
from tests.repositories import git

PROGRAM = Path(sys.executable).with_name("cypherfix")
NOT_THE_USERS = ("CYPHERFIX_", "GITHUB_", "DATABASE_URL", "RAY_", "NEO4J_", "WEBAPP_")


def _is_upgrade(row: dict) -> bool:
    return row["remediationType"] == "dependency_update"


def _is_minor(row: dict) -> bool:
    return _is_upgrade(row) and not any(name in row["title"] for name in MAJOR)


class Rehearsal:
    def __init__(self, folder: Path, gitea: Gitea, repositories: list[Repository]) -> None:
        self.folder, self.gitea, self.repositories = folder, gitea, repositories
        self.seconds: dict[str, float] = {}
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(NOT_THE_USERS)} | {
            "CYPHERFIX_HOME": str(folder / "state"),
            "GITHUB_API_URL": gitea.api_url,
            "GITHUB_TOKEN": gitea.token,
            "DOCKER_HOST": f"unix://{folder}/no-engine",
            "AWS_EC2_METADATA_DISABLED": "true",
            **{f"CYPHERFIX_{feed}_URL": f"{gitea.url}/none" for feed in ("KEV", "EPSS", "OSV")},
        }

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        print(f"\n== {name}", flush=True)
        began = time.monotonic()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + time.monotonic() - began

    def cypherfix(self, line: str, status: int = 0) -> None:
        with self.step(f"cypherfix {line}"):
            done = subprocess.run([PROGRAM, *line.split()], cwd=self.folder, env=self.env)
        assert done.returncode == status, f"`{line}` ended with {done.returncode}, not {status}"

    def answer(self, *words: str) -> dict:
        return json.loads(subprocess.check_output([PROGRAM, *words, "--json"], env=self.env))

    def rows(self) -> list[dict]:
        return self.answer("list")["remediations"]

    def url(self, one: Repository) -> str:
        return f"{self.gitea.url}/{OWNER}/{one.name}"

    def checkout(self, one: Repository) -> Path:
        return self.folder / "checkouts" / one.name

    def host(self) -> None:
        for one in self.repositories:
            one.write(self.checkout(one))
            self.gitea.host(self.checkout(one), one.name)

    def scan(self) -> int:
        return sum(
            write_reports(one, self.url(one), self.checkout(one), self.folder / "ci" / one.name)
            for one in self.repositories
        )

    def open_pulls(self) -> list[tuple[str, dict]]:
        routes = [f"/repos/{OWNER}/{one.name}/pulls" for one in self.repositories]
        pulls = [(at, pull) for at in routes for pull in self.gitea.call("GET", at).json()]
        return [(at, pull) for at, pull in pulls if pull["state"] == "open"]

    def check_verdicts(self) -> int:
        """All is verified, bar what lacks only an attack. Returns the number of those drafts."""
        rows = [row for row in self.rows() if row["status"] == "pr_created"]
        drafts = [row for row in rows if NEEDS_ATTACK.intersection(row["files"])]
        for row in rows:
            fix = self.answer("show", row["id"])["lastFix"]
            assert fix["verified"] == (row not in drafts), f"{row['title']}: {fix['reason']}"
            results = {name: fix["checks"][name]["result"] for name in ("rescan", "tests")}
            assert set(results.values()) == {"passed"}, f"{row['title']}: {results}"
        marked = {pull["html_url"] for _, pull in self.open_pulls() if pull["draft"]}
        assert marked == {row["prUrl"] for row in drafts}, f"the drafts are {marked}"
        shared = Counter(
            repository
            for repository, _ in {(r["targetRepo"], r["prUrl"]) for r in rows if _is_minor(r)}
        )
        assert set(shared.values()) <= {1}, f"upgrades do not share a pull request: {shared}"
        return len(drafts)

    def merge(self) -> int:
        """In a shuffled order and in three ways, since none of that may matter.

        A major upgrade was not tested with the others, so one repository merges one of them.
        """
        upgrades = {row["prUrl"] for row in self.rows() if _is_upgrade(row)}
        pulls, upgraded, merged = self.open_pulls(), set(), 0
        chance = random.Random(0)
        for route, pull in chance.sample(pulls, len(pulls)):
            if pull["html_url"] in upgrades:
                if route in upgraded:
                    continue
                upgraded.add(route)
            address = f"{route}/{pull['number']}"
            if pull["draft"]:  # as its reviewer would
                self.gitea.call("PATCH", address, title=pull["title"].removeprefix("WIP: "))
            way = chance.choice(("merge", "squash", "rebase"))
            # Gitea refuses while it works out whether the last merge made a conflict.
            until(partial(self.gitea.call, "POST", f"{address}/merge", Do=way))
            merged += 1
        return merged

    def pull(self) -> None:
        header = f"http.extraHeader=Authorization: token {self.gitea.token}"
        for one in self.repositories:
            git(self.checkout(one), "-c", header, "pull", "--ff-only", self.url(one), "main")

    def expect(self, status: str, count: int) -> None:
        statuses = Counter(row["status"] for row in self.rows())
        assert statuses == {status: count}, f"{count} should be {status}: {dict(statuses)}"

    def run(self) -> str:
        with self.step("making the repositories and their reports"):
            self.host()
            faults = self.scan()
        self.cypherfix(f"repo add --org {OWNER} --report ci/{{name}}/*.json")
        self.cypherfix("triage ci --fail-on low", status=1)
        self.expect("pending", faults)
        findings = sum(len(row["findingIds"]) for row in self.rows())
        self.cypherfix("fix --all --yes")
        self.expect("pr_created", faults)
        drafts, pulls = self.check_verdicts(), 0
        while True:
            with self.step("merging"):
                pulls += self.merge()
            self.cypherfix("sync")
            if not (waiting := [row for row in self.rows() if row["status"] == "pr_created"]):
                break
            still_open = {pull["html_url"] for _, pull in self.open_pulls()}
            assert still_open == {row["prUrl"] for row in waiting}, f"still open: {still_open}"
            self.cypherfix(f"fix {' '.join(row['id'] for row in waiting)} --yes")
            self.check_verdicts()
        self.expect("resolved", faults)
        with self.step("scanning and testing what was merged"):
            self.pull()
            assert not (left := self.scan()), f"the scanners still find {left}"
            for one in self.repositories:
                one.stack.test(self.checkout(one))
        self.cypherfix("triage ci --fail-on info")
        self.expect("resolved", faults)
        return (
            f"{len(self.repositories)} repositories, {findings} findings, {faults} remediations, "
            f"{faults - drafts} verified and {drafts} drafts that lack only an attack, "
            f"{pulls} pull requests, all merged. The tests pass; the rescan is clean."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repositories", type=int, default=len(REPOSITORIES))
    parser.add_argument("--keep", type=Path, help="a new folder to work in, which is left behind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch, "rehearsal")).resolve()
        folder.mkdir(parents=True)
        with serving(folder / "gitea") as gitea:
            rehearsal = Rehearsal(folder, gitea, REPOSITORIES[: options.repositories])
            result = rehearsal.run()
    print(f"\n{result}")
    for name, seconds in rehearsal.seconds.items():
        print(f"{seconds:6.1f} s  {name}")
    times = os.times()
    print(f"{times.children_user + times.children_system:6.1f} s  of a core, in its children")


if __name__ == "__main__":
    main()
