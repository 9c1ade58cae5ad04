"""RedAmon's browser on a real server, with a scripted model."""

import pytest

from cypherfix.service.triaging import triage_runs
from cypherfix_core.records.runs import State
from tests.api.sockets.shop import Shop
from tests.cli.terminal import until
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, PROVE, bash, calls, write
from tests.providers import Fault
from tests.redamon_browser import BrowserFailedError
from tests.repositories import fix_branches, git


@pytest.fixture
def shop(server):
    return Shop(server)


@pytest.mark.slow
def test_triage_then_a_fix_that_outlives_its_socket(shop, server, bubblewrap):
    with shop.browser("triage", aud="cypherfix-triage") as browser:
        result = browser.triage()
    remediations = shop.store.remediations.all()
    assert [progress for _, progress in browser.phases] == [0, 70, 95]
    assert result["total_remediations"] == sum(result["by_severity"].values()) == len(remediations)
    (run,) = shop.store.triages.latest()
    standing = triage_runs.status(shop.context, run.id)
    assert (run.state, standing.result.inputs[0].results) == (State.DONE, 2)

    key = remediations[0].remediation.id
    shop.prefer(model=server.model)
    work = calls(ATTACK, write("notes.txt", "x\n"), FIX, PROVE, text="Using JSON.")
    model = server.script([work, DONE])
    with shop.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)
        browser.send("guidance", message="Keep both functions.")
        browser.until_asked()
    with shop.browser("codefix") as browser:
        result = browser.fix(key, lambda block: block["file_path"] == "notes.txt" and "No notes.")

    assert (result["outcome"], result["verified"]) == ("branch_created", True)
    assert browser.phases[0] == "cloning_repo"
    assert browser.thoughts[:2] == ["Using JSON.", DONE.text]
    assert [one["status"] for one in browser.blocks.values()] == ["rejected"] + ["accepted"] * 2
    assert all(text in model.seen[-1].everything for text in ("No notes.", "Keep both functions."))
    changed = git(shop.folder, "diff", "--name-only", "main", result["branch"])
    assert changed.split() == ["carts.py", "test_untrusted.py"]


@pytest.mark.parametrize(
    "busy", [Fault(hang=True), calls(bash("sleep 600"))], ids=["model", "tool"]
)
def test_stop_cuts_a_fix_off(shop, server, bubblewrap, busy):
    key = shop.triage_here()
    shop.prefer(model=server.model, require_approval=False)
    model = server.script([calls(FIX), busy])
    with shop.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)
        assert browser.until("diff_block")["status"] == "accepted"
        if isinstance(busy, Fault):
            until(lambda: len(model.seen) == 2)
        else:
            assert browser.until("tool_start")["tool_args"] == {"command": "sleep 600"}
        browser.send("stop")
        browser.until("stopped")

    assert not fix_branches(shop.folder)
    assert shop.store.remediations.get([key])[0].status == "pending"


def test_stop_cuts_a_triage_off_in_a_model_call_and_keeps_its_ranking(shop, server):
    shop.prefer(model=server.model)
    model = server.script([Fault(hang=True)])
    with shop.browser("triage") as browser:
        browser.send("start_triage")
        until(lambda: model.seen)
        browser.send("stop")
        browser.until("stopped")

    assert [run.state for run in shop.store.triages.latest()] == [State.STOPPED]
    assert shop.store.remediations.all()


def test_triage_that_fails_says_why(shop):
    shop.prefer(model="claude-opus-4-6")
    with shop.browser("triage") as browser, pytest.raises(BrowserFailedError, match="API_KEY"):
        browser.triage()

    assert [run.state for run in shop.store.triages.latest()] == [State.FAILED]
