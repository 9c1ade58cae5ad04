"""The triage socket, attached to a triage whose log the test writes."""

import pytest

from cypherfix.service.triaging import triage_runs
from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import (
    BatchThought,
    BatchThoughtStreamed,
    BatchToolEnded,
    BatchToolStarted,
    TriagePhase,
)
from cypherfix_core.records.options import TriageRequest
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage
from cypherfix_core.records.triages import TriageEnded, TriageResult
from tests.api.sockets.stage import RUN, say, types_before_pong, until
from tests.redamon_browser import BrowserFailedError


@pytest.fixture
def running(stage):
    stage.store.repositories.save(Repository(name="shop/web", url="https://forge.example/shop/web"))
    stage.store.triages.create(RUN, TriageRequest(), "owner")
    stage.log(TriagePhase("correlating", "Correlating", 70))


def test_batches_that_think_at_once_are_shown_one_at_a_time(stage, running):
    stage.log(
        BatchThoughtStreamed(1, "a\n"),
        BatchThoughtStreamed(2, "x\n"),
        BatchThoughtStreamed(1, "b\n"),
    )
    stage.log(
        BatchThought(1, "a\nb\nc"),
        BatchThoughtStreamed(2, "y\n"),
        TriagePhase("saving", "Saving", 95),
    )
    with stage.browser("triage") as browser:
        browser.send("start_triage")
        browser.until("triage_phase")
        browser.until("triage_phase")

    assert browser.thoughts == ["a\nb\n", "a\nb\nc", "x\ny\n"]
    assert len(stage.store.triages.latest()) == 1


def test_tools_and_the_result_are_told_in_redamons_fields(stage, running):
    counts = {"by_severity": {"high": 2}, "by_type": {"code_fix": 2}}
    rest = {"inputs": (), "changes": {}, "notes": (), "review": None, "usage": Usage()}
    result = TriageResult(remediations=2, **counts, **rest)
    stage.log(
        BatchToolStarted(1, "web_search", {"query": "q"}),
        BatchToolEnded(1, "web_search", True, "a"),
    )
    stage.log(TriageEnded(State.DONE, result=result))
    with stage.browser("triage") as browser:
        told = browser.triage()

    assert told == {
        "total_remediations": 2,
        **counts,
        "summary": "Results read: 0. Remediations: 2.",
    }
    call = {"batch": 1, "tool_name": "web_search", "tool_args": {"query": "q"}}
    assert browser.tools == [call | {"success": True, "output_summary": "a"}]


def test_client_that_comes_back_learns_how_it_ended(stage, running):
    with stage.socket("triage") as socket:
        say(socket, "start_triage")
        last = socket.receive_json()["number"]
        say(socket, "stop")
        assert types_before_pong(socket) == []
    assert stage.store.triages.get(RUN).reason == "stopped by tester"
    stage.log(TriageEnded(State.STOPPED))

    with stage.socket("triage", last_number=last) as socket:
        assert [message["type"] for message in until(socket, "stopped")] == ["stopped"]
        say(socket, "stop")
        assert types_before_pong(socket) == []


def test_triage_whose_owner_died_fails_the_page(stage, running):
    with stage.browser("triage") as browser:
        browser.send("start_triage")
        browser.until("triage_phase")
        stage.let_the_leases_run_out()

        with pytest.raises(BrowserFailedError, match="interrupted"):
            browser.until("triage_complete")


def test_project_with_no_source_is_told_what_to_add(stage):
    with stage.browser("triage") as browser, pytest.raises(BrowserFailedError, match="add a repo"):
        browser.triage()


def test_triage_that_cannot_be_launched_does_not_block_the_next(stage):
    stage.context.is_server = True  # and it has no cluster
    with pytest.raises(CypherFixError) as failure:
        triage_runs.start_triage(stage.context, TriageRequest())

    (run,) = stage.store.triages.latest()
    assert (run.state, run.reason) == (State.FAILED, str(failure.value))


def test_triage_that_is_named_is_told_batch_by_batch_and_none_is_started(stage, running):
    stage.log(
        BatchThoughtStreamed(1, "a\n"), BatchThoughtStreamed(2, "x\n"), TriageEnded(State.STOPPED)
    )
    stage.store.triages.end(RUN, State.STOPPED, "")
    with stage.socket("triage", triage_id=RUN) as socket:
        _, first, *rest = until(socket, "stopped")
    with stage.socket("triage", triage_id=RUN, last_number=first["number"]) as socket:
        assert until(socket, "stopped") == rest

    assert rest[0]["payload"] == {"batch": 2, "chunk": "x\n"}
    assert len(stage.store.triages.latest()) == 1
