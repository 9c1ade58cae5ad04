"""Commands that start a real cluster."""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from cypherfix.demo import EXPORT
from tests.cli.terminal import answer, cypherfix, home_with, processes, start, until
from tests.github_stand_in import SLUG
from tests.neo4j_server import replace_graph
from tests.repositories import (
    CLIENT,
    FEED,
    FEED_TEST,
    PIN,
    PIN_TEST,
    fix_branches,
    git,
    make_repository,
)

# Passes at once on the base, and takes its time once a.py or b.py is fixed.
SLOW = "grep -q yaml.Loader a.py && grep -q yaml.Loader b.py || sleep {}"


def sleepers(process):
    return [child for child in psutil.Process(process.pid).children(True) if is_sleep(child)]


def is_sleep(process):
    try:
        return process.name() == "sleep"
    except psutil.NoSuchProcess:
        return False


def test_run_from_inside_a_repository_imports_none_of_it_and_review_publishes(tmp_path, bubblewrap):
    planted = f"open({str(tmp_path / 'imported')!r}, 'w')  # nosec\n"
    names = ["yaml.py", "codefix.py", "bandit.py", "sitecustomize.py"]
    names += [f"{package}/__init__.py" for package in ("actors", "triage", "sandbox")]
    shop = make_repository(tmp_path / "shop", {"client.py": CLIENT} | dict.fromkeys(names, planted))

    waiting = answer("run", "--repo", ".", cwd=shop)["fixes"]
    assert [fix["outcome"] for fix in waiting] == ["awaiting_review"] * 2
    copied = home_with(tmp_path / "copy", Path(os.environ["CYPHERFIX_HOME"], "cypherfix.db"))
    assert answer("review", env=copied) == answer("review")
    assert "-    return requests.get(url, verify=False)" in cypherfix("review", cwd=shop).stdout
    assert fix_branches(shop) == []

    published = answer("review", "--accept", "--all", cwd=shop)["fixes"]
    assert [fix["branch"] for fix in published] == fix_branches(shop) * 2
    assert answer("review") == {"changes": []}
    assert not (tmp_path / "imported").exists()


@pytest.mark.slow
def test_run_opens_a_verified_pull_request(tmp_path, github, bubblewrap, monkeypatch):
    key = Ed25519PrivateKey.generate()
    text = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption()).decode()
    monkeypatch.setenv("CYPHERFIX_SIGNING_KEY", text)
    monkeypatch.setenv("CYPHERFIX_SIGNING_EMAIL", "bot@example.com")
    github.host(make_repository(tmp_path / "shop", {"pin.py": PIN, "test_pin.py": PIN_TEST}))
    cypherfix("repo", "add", SLUG, "--venv", sys.prefix)

    done = cypherfix("run", "--repo", SLUG, "--yes", "--json")

    (fix,) = json.loads(done.stdout)["fixes"]
    assert (fix["outcome"], fix["prUrl"]) == ("pr_created", github.pulls[0]["html_url"])
    assert fix["verified"]
    assert list(fix["checks"]) == ["scope", "syntax", "rescan", "tests", "proof", "attack"]
    assert github.token not in done.stdout + done.stderr
    assert "gpgsig " in git(github.bare, "cat-file", "commit", fix["branch"])


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_interrupt_leaves_no_process_sandbox_or_stuck_row(tmp_path, bubblewrap, number):
    shop = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED})
    with start("run", "--repo", shop, "--yes", "--test-command", SLOW.format(600)) as run:
        until(lambda: len(sleepers(run)) == 2)
        family = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, number) if number == signal.SIGINT else run.send_signal(number)
        _, complaints = run.communicate(timeout=60)

    assert run.returncode == 130
    assert "Traceback" not in complaints
    copied = home_with(tmp_path / "copy", Path(os.environ["CYPHERFIX_HOME"], "cypherfix.db"))
    until(lambda: not any(map(is_alive, family)), seconds=10)
    assert [row["status"] for row in answer("list")["remediations"]] == ["pending"] * 2
    assert answer("list", env=copied) == answer("list")
    assert list(Path(os.environ["CYPHERFIX_HOME"], "clones/work").iterdir()) == []


def test_interrupt_while_ray_starts_leaves_no_process(tmp_path):
    shop = make_repository(tmp_path / "shop", {"a.py": FEED})
    with start("run", "--repo", shop, "--sandbox", "none") as run:
        until(lambda: any("gcs_server" in process.name() for process in processes("/")))
        os.killpg(run.pid, signal.SIGINT)
        _, complaints = run.communicate(timeout=60)

    assert run.returncode == 130
    assert "Traceback" not in complaints
    until(lambda: not processes(""), seconds=10)


@pytest.mark.slow
def test_killed_session_starts_again_and_concurrency_is_kept(tmp_path, bubblewrap):
    shop = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED})
    slow = ["--test-command", SLOW.format(3), "--concurrency", 1]
    with start("run", "--repo", shop, "--yes", "--json", *slow) as run:
        until(lambda: sleepers(run))
        (actor,) = processes("ray::FixActor")
        actor.kill()
        output, _ = run.communicate(timeout=120)

    assert [fix["outcome"] for fix in json.loads(output)["fixes"]] == ["branch_created"] * 2


def test_doctor_tries_the_machine_and_the_repository(tmp_path, bubblewrap):
    shop = make_repository(tmp_path / "shop", {"feed.py": FEED, "test_feed.py": FEED_TEST})
    cypherfix("repo", "add", shop, "--venv", sys.prefix)

    parts = {one["part"]: one for one in answer("doctor", "--repo", shop)["diagnoses"]}

    assert [parts[name]["health"] for name in ("sandbox", "ray", "github")] == [
        "works",
        "works",
        "absent",
    ]
    assert parts["tests check"]["detail"] == "unittest: 1 of 1 tests pass"
    assert parts["attack check"]["detail"].endswith("python")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_neo4j_and_its_export_give_the_same_remediations(neo4j_server, monkeypatch):
    nodes, edges = (
        json.loads((EXPORT / "neo4j" / f"{name}.json").read_text())
        for name in ("nodes", "relationships")
    )
    replace_graph(neo4j_server, nodes, edges)
    monkeypatch.setenv("NEO4J_URI", neo4j_server.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", neo4j_server.password)

    with start("triage", "--neo4j", "--project", "demo", "--user", "demo", "--json") as run:
        until(lambda: len(processes("ray::QueryActor")) == 9, seconds=60)
        live = json.loads(run.communicate()[0])["remediations"]
    exported = answer("triage", EXPORT)["remediations"]

    assert [(row["title"], row["signals"]) for row in live] == [
        (row["title"], row["signals"]) for row in exported
    ]
    assert [row["score"] for row in live] == [1700, 2155, 520, 320, 210, 200]
