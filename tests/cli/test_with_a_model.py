"""`fix --model` on a real cluster, with a scripted model on loopback."""

import json
import os
import pty
import signal

import pytest

from tests.cli.terminal import answer, cypherfix, processes, start, until
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, PROVE, Scene, calls, write
from tests.providers import Fault, serving
from tests.repositories import fix_branches, git, make_repository


@pytest.fixture
def shop(tmp_path):
    repository = make_repository(tmp_path / "shop", Scene.FILES)
    answer("triage", "--repo", repository)
    return repository


def use(server, monkeypatch):
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    return "fix", "--severity", "medium", "--no-dashboard", "--model", server.model


@pytest.mark.slow
def test_fix_is_verified_counted_and_its_transcript_kept(shop, monkeypatch, bubblewrap):
    look = ("github_find_references", {"symbol": "load"})
    script = [Fault(429, retry_after=0.1), calls(look, ATTACK, FIX, PROVE, text="Looking."), DONE]
    with serving(script, "anthropic") as server:
        result = answer(*use(server, monkeypatch), "--yes")

    (fix,) = result["fixes"]
    assert (fix["outcome"], fix["verified"]) == ("branch_created", True)
    assert min(result["usage"][key] for key in ("inputTokens", "outputTokens", "costUsd")) > 0
    shown = cypherfix("show", fix["remediationId"]).stdout
    assert all(text in shown for text in ("Looking.", "github_find_references", "test_carts.py:8"))


@pytest.mark.slow
def test_bad_key_fails_the_campaign_once_and_changes_nothing(shop, monkeypatch):
    before = answer("list")
    with serving([], "anthropic") as server:
        command = use(server, monkeypatch)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "not-the-right-key")
        done = cypherfix(*command, "--yes", status=2)

    assert done.stderr.count("ANTHROPIC_API_KEY") == 1
    assert "not-the-right-key" not in done.stderr
    assert answer("list") == before


def test_missing_key_is_named_before_ray_starts(shop):
    done = cypherfix("fix", "--all", "--model", "claude-opus-4-6", status=2)

    assert "ANTHROPIC_API_KEY" in done.stderr
    assert "Starting Ray" not in done.stderr


def test_dollars_for_an_unpriced_review_are_refused_before_anything_is_read(monkeypatch):
    with serving([]) as server:
        model = use(server, monkeypatch)[-2:]
        done = cypherfix("triage", "missing.json", *model, "--budget-usd", "1", status=2)

    assert "CYPHERFIX_MODEL_PRICE" in done.stderr


@pytest.mark.parametrize("option", ["--budget-usd", "--session-budget-usd"])
def test_dollars_for_an_unpriced_model_are_refused_before_any_call(shop, monkeypatch, option):
    with serving([]) as server:
        done = cypherfix(*use(server, monkeypatch), option, "0.01", status=2)

    assert "CYPHERFIX_MODEL_PRICE" in done.stderr
    assert ("at most" in done.stderr, server.seen) == (False, [])


@pytest.mark.slow
def test_unpriced_model_is_promised_tokens_and_no_dollars(shop, monkeypatch):
    with serving([calls(FIX), DONE]) as server:
        done = cypherfix(*use(server, monkeypatch), "--sandbox", "none", "--json")

    result = json.loads(done.stdout)
    assert (result["budgetUsd"], result["budgetTokens"]) == (None, 5_000_000)
    assert ("5,000,000 tokens at most" in done.stderr, "$" in done.stderr) == (True, False)


@pytest.mark.slow
def test_ctrl_c_in_a_model_call_publishes_nothing(shop, monkeypatch):
    with serving([calls(FIX), Fault(hang=True)]) as server:
        process = start(*use(server, monkeypatch), "--yes", "--json")
        until(lambda: len(server.seen) == 2)
        os.killpg(process.pid, signal.SIGINT)
        output, _ = process.communicate(timeout=60)

    assert (process.returncode, "error" in json.loads(output)) == (130, True)
    assert [fix["outcome"] for fix in json.loads(output)["fixes"]] == ["stopped"]
    assert not fix_branches(shop)
    assert {row["status"] for row in answer("list")["remediations"]} == {"pending"}
    until(lambda: not processes("ray::"), seconds=20)


@pytest.mark.slow
def test_each_edit_asks_in_the_terminal(shop, monkeypatch):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\nno notes\ny\n")
    with serving([calls(write("notes.txt", "x\n"), FIX), DONE]) as server:
        cypherfix(*use(server, monkeypatch), "--each-edit", "--sandbox", "none", stdin=terminal)

    (branch,) = fix_branches(shop)
    assert git(shop, "diff", "--name-only", "main", branch) == "carts.py"
    assert "no notes" in server.seen[1].last
