"""The codefix socket, attached to a session whose log the test writes."""

import pytest

from cypherfix_core import events
from cypherfix_core.errors import InputError
from cypherfix_core.events import Phase
from cypherfix_core.records.campaigns import Fix, Outcome, Status
from cypherfix_core.records.runs import State
from tests.api.sockets.stage import RUN, block, say, types_before_pong, until
from tests.cli.terminal import until as wait_until
from tests.redamon_browser import BrowserFailedError

DIFF = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1 +1,2 @@\n--- old\n+a\n+b\n"
URL = "https://forge.example/shop/web/pull/12"


def asking(key, block_id="block-1"):
    return [
        events.ToolStarted(key, "github_edit", '{"old_string": "%s"}' % ("x" * 300)),
        events.BlockProposed(key, block(block_id)),
        events.ToolEnded(key, "github_edit", True, "y" * 600),
        events.PhaseEntered(key, Phase.AWAITING_APPROVAL, "waiting"),
    ]


def test_pull_request_is_told_in_redamons_order(stage):
    key, ledger = stage.session()
    stage.log(events.FixPlanned(key, events.FixPlan("Use JSON")), *asking(key))
    with stage.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)
        browser.decide(browser.until_asked()["block_id"])
        browser.until("block_status")
        opened = {"branch": "cypherfix/a", "pr_url": URL, "pr_title": "[high] Unsafe carts"}
        ledger.end(Fix(key, Outcome.PR_CREATED, "verified", None, DIFF, **opened))
        result = browser.until("codefix_complete")

    assert browser.types == [
        *("connected", "fix_plan", "tool_start", "diff_block", "tool_complete", "codefix_phase"),
        *("block_status", "thinking", "pr_created", "codefix_complete"),
    ]
    (tool,) = browser.tools
    assert (len(tool["tool_args"]["old_string"]), len(tool["output_summary"])) == (200, 500)
    assert browser.plan == {"approach": "Use JSON", "files": [], "risks": [], "estimated_blocks": 0}
    assert browser.pull_request == {
        "pr_url": URL,
        "pr_number": 12,
        "branch": "cypherfix/a",
        "title": "[high] Unsafe carts",
        "files_changed": 1,
        "additions": 2,
        "deletions": 1,
    }
    assert (result["status"], result["pr_url"]) == ("pr_created", URL)
    assert [one.by for one in stage.logged(events.BlockDecided)] == ["tester"]


@pytest.mark.parametrize(
    ("outcome", "types", "status"),
    [
        (Outcome.BRANCH_CREATED, ["thinking", "codefix_complete"], "pr_created"),
        (Outcome.AWAITING_REVIEW, ["thinking", "codefix_complete"], "no_fix"),
        (Outcome.NO_FIX, ["thinking", "codefix_complete"], "no_fix"),
        (Outcome.SKIPPED, ["error", "codefix_complete"], "error"),
        (Outcome.FAILED, ["error", "codefix_complete"], "error"),
        (Outcome.STOPPED, ["thinking", "stopped"], None),
    ],
)
def test_every_outcome_shows_its_reason(stage, outcome, types, status):
    key, ledger = stage.session()
    with stage.socket("codefix") as socket:
        say(socket, "start_fix", remediation_id=key)
        assert types_before_pong(socket) == []
        ledger.end(Fix(key, outcome, "the {reason}"))
        messages = until(socket, "codefix_complete", "stopped")

    assert [message["type"] for message in messages] == types
    assert "the {reason}" in str(messages[0]["payload"])
    assert messages[-1].get("payload", {}).get("status") == status


def test_no_thought_shows_twice(stage):
    key, _ = stage.session()
    stage.log(
        *(events.ThoughtStreamed(key, "I will"), events.GuidanceGiven(key, "Go on", "owner")),
        *(events.ThoughtStreamed(key, " look"), events.Thought(key, "Why.\n\nI will look now.")),
        *(events.ThoughtStreamed(key, "Done."), events.Thought(key, "Done.")),
        *(events.Thought("another", "Not ours."), events.Thought(key, "Unstreamed.")),
        *asking(key),
    )
    with stage.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)
        browser.until_asked()

    assert browser.thoughts == ["I will look now.", "Why.", "Done.", "Unstreamed."]


def test_resuming_at_any_message_gives_exactly_the_rest(stage):
    key, ledger = stage.session()
    stage.log(events.ThoughtStreamed(key, "One"), events.ThoughtStreamed(key, " two"))
    stage.log(events.Thought(key, "Why.\n\nOne two three"), *asking(key))
    with stage.socket("codefix") as socket:
        say(socket, "start_fix", remediation_id=key)
        whole = until(socket, "codefix_phase")
        opened = {"branch": "cypherfix/a", "pr_url": URL, "pr_title": "[high] Unsafe carts"}
        ledger.end(Fix(key, Outcome.PR_CREATED, "verified", None, DIFF, **opened))
        whole += until(socket, "codefix_complete")

    for got, message in enumerate(whole[:-1], 1):
        with stage.socket("codefix", last_number=message["number"]) as socket:
            assert until(socket, "codefix_complete") == whole[got:]


def test_resumed_campaign_does_not_tell_its_earlier_session(stage):
    key, ledger = stage.session()
    ledger.end(Fix(key, Outcome.STOPPED, "stopped"))
    stage.resumed().open((key,))
    stage.log(*asking(key))
    with stage.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)

        assert browser.until_asked()["block_id"] == "block-1"


def test_decision_counts_once_and_only_for_the_block_it_names(stage):
    key, _ = stage.session()
    stage.log(*asking(key))
    with stage.socket("codefix") as socket:
        say(socket, "start_fix", remediation_id=key)
        until(socket, "codefix_phase")
        for vague in ("accepted", "ACCEPT", True, None):
            say(socket, "block_decision", block_id="block-1", decision=vague)
            assert socket.receive_json()["type"] == "error"
        say(socket, "start_fix", remediation_id=key)
        say(socket, "block_decision", block_id="block-2", decision="accept")
        say(socket, "block_decision", block_id="block-1", decision="reject", reason="Too wide")
        assert socket.receive_json()["payload"] == {"block_id": "block-1", "status": "rejected"}
        say(socket, "block_decision", block_id="block-1", decision="accept")
        assert types_before_pong(socket) == []

    decided = events.BlockDecided(key, "block-1", False, "Too wide", "tester")
    assert stage.logged(events.BlockDecided) == [decided]


def test_what_is_said_before_the_session_begins_reaches_it(stage):
    key, other = stage.remediation(), stage.remediation("Another")
    ledger = stage.campaign(key, other)
    with stage.socket("codefix") as socket:
        say(socket, "start_fix", remediation_id=key)
        say(socket, "guidance", message="Keep the signature")
        say(socket, "stop")
        assert types_before_pong(socket) == []
        ledger.open((key, other))
        (guidance,) = wait_until(lambda: stage.logged(events.GuidanceGiven))

    assert guidance.message == "Keep the signature"
    assert (ledger.poll(), ledger.to_stop) == (State.RUNNING, {key})


def test_stop_that_comes_too_late_is_still_answered(stage):
    key, ledger = stage.session()
    with stage.socket("codefix") as socket:
        say(socket, "start_fix", remediation_id=key)
        say(socket, "stop")
        assert types_before_pong(socket) == []
        ledger.end(Fix(key, Outcome.NO_FIX, "it is gone"))

        assert until(socket, "stopped")[-2]["type"] == "codefix_complete"
    assert stage.store.campaigns.get(RUN).state is State.STOPPING


@pytest.mark.parametrize("cause", ["interrupted", "the key is wrong"])
def test_campaign_that_ends_without_this_fix_fails_the_page(stage, cause):
    key = stage.remediation()
    ledger = stage.campaign(key)
    with stage.browser("codefix") as browser:
        browser.send("start_fix", remediation_id=key)
        browser.send("ping")
        browser.until("pong")
        if cause == "interrupted":
            stage.let_the_leases_run_out()
        else:
            ledger.close(InputError(cause))

        with pytest.raises(BrowserFailedError, match=cause):
            browser.until("codefix_complete")
        assert browser.until("codefix_complete")["status"] == "error"


def test_dismissed_remediation_is_not_fixed(stage):
    key = stage.remediation()
    stage.store.remediations.set_status(key, Status.DISMISSED, "")
    with stage.browser("codefix") as browser, pytest.raises(BrowserFailedError, match="dismissed"):
        browser.fix(key)
