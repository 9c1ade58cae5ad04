import json
import logging
import time

import pytest
from fastapi.testclient import TestClient

from cypherfix.api.app import create_app
from cypherfix.service import notifications
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix.service.server import tokens, upkeep
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core import public_only, webhook
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.events import FixEnded
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Status
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import State
from tests import samples, slack_stand_in
from tests.cli.terminal import cypherfix, until

PROJECT = Project("default", "default")
ROUTE = "/api/projects/default"


@pytest.fixture
def slack():
    with slack_stand_in.serving() as server:
        yield server


@pytest.fixture
def context(slack):
    with Context(Home.from_environment(), PROJECT) as context:
        notifications.set_webhook(context, slack.url)
        yield context


def add_urgent(context, *keys, **fields):
    kept = [tracked.remediation for tracked in context.store.remediations.all()]
    new = [samples.remediation(id=key, risk=50, **fields) for key in keys]
    context.store.remediations.replace_all(kept + new)


def start_campaign(context, key, mode=Mode.REVIEW):
    context.store.campaigns.create(key, CampaignRequest((), FixOptions(mode)), "tester")


def api_of(context, project_id=None):
    token = tokens.create(context.home, f"for-{project_id}", project_id)
    return TestClient(create_app(context.home), headers={"Authorization": f"Bearer {token}"})


def test_many_changes_make_one_message_when_their_campaign_pauses(context, slack):
    store, keys = context.store, [f"r{number:02}" for number in range(40)]
    store.remediations.replace_all([samples.remediation(id=key) for key in keys])
    start_campaign(context, "c1")
    for key in keys:
        store.changes.save(samples.change(remediation_id=key), Stage.AWAITING_REVIEW)
        store.events.append("c1", FixEnded(Fix(key, Outcome.AWAITING_REVIEW, "")))
        notifications.notify(context)
    store.campaigns.end("c1", State.PAUSED, "its budget is spent")

    notifications.notify(context)
    notifications.notify(context)

    (text,) = slack.texts()
    assert text.startswith("CypherFix, project default: 1 campaign paused and 40 changes to review")
    assert "c1 paused: 40 to review: its budget is spent" in text
    assert text.endswith("and 32 more")

    store.campaigns.end("c1", State.DONE)
    notifications.notify(context)
    assert slack.messages[1]["text"] == "CypherFix, project default: 1 campaign ended."


def test_publishing_accepted_changes_is_news_only_when_it_fails(context, slack):
    for key, outcome in (("good", Outcome.PR_CREATED), ("bad", Outcome.FAILED)):
        start_campaign(context, key, Mode.PUBLISH_ACCEPTED)
        context.store.events.append(key, FixEnded(Fix("r1", outcome, "")))
        context.store.campaigns.end(key, State.DONE)
        notifications.notify(context)

    (text,) = slack.texts()
    assert text.endswith("bad ended: 1 failed")


def test_only_what_is_newly_urgent_and_open_is_told(context, slack):
    notifications.set_webhook(context, "")
    add_urgent(context, "before")
    notifications.set_webhook(context, slack.url)
    add_urgent(context, "new", "dismissed", owners=("acme/iam",))
    context.store.remediations.set_status("dismissed", Status.DISMISSED, "")

    notifications.notify(context)

    (text,) = slack.texts()
    assert text.endswith("to act on now.\nAct now\n• new sample (sample; owned by acme/iam)")


def test_outside_text_stays_text_and_no_evidence_or_secret_is_sent(context, slack, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "the-operators-credential")
    title = f"<!channel> <https://a.example|click>\n\u202e{slack.url} the-operators-credential"
    private = dict.fromkeys(("description", "evidence", "solution"), "PRIVATE")
    add_urgent(context, *"abcdefghij", title=title + "&" * 5000, **private)

    with Context(context.home, PROJECT) as later:
        notifications.notify(later)

    (message,) = slack.messages
    sent = json.dumps(message, ensure_ascii=False)
    assert "&lt;!channel&gt;" in sent
    assert "channel" not in message["text"]
    assert not [part for part in ("<", "://", "\u202e", "credential", "PRIVATE") if part in sent]
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}


@pytest.mark.parametrize(
    ("fault", "is_kept"),
    [((500, "rollup_error"), True), ((429, ""), True), ((410, "channel_is_archived"), False)],
)
def test_news_outlasts_an_outage_but_not_a_refusal(context, slack, monkeypatch, fault, is_kept):
    add_urgent(context, "r1")
    slack.fault = fault
    with pytest.raises(CypherFixError, match=f"answered {fault[0]} {fault[1]}".strip()):
        notifications.notify(context)
    slack.fault = None

    notifications.notify(context)
    assert slack.requests == 1
    later = time.time() + notifications.RETRY_SECONDS
    monkeypatch.setattr(time, "time", lambda: later)
    notifications.notify(context)

    assert len(slack.messages) == is_kept


@pytest.mark.parametrize("status", [302, 307, 404])
def test_no_redirect_is_followed_and_no_error_or_log_has_the_url(context, slack, caplog, status):
    slack.fault = status, f"Cannot POST {slack.url}"

    with caplog.at_level(logging.DEBUG), pytest.raises(CypherFixError) as refusal:
        notifications.try_webhook(context)

    assert str(refusal.value).startswith(f"{slack.origin}: answered {status};")
    assert slack.requests == 1
    assert slack.secret not in str(refusal.value) + caplog.text


def report(tmp_path):
    info = {"name": "Log4Shell", "severity": "critical", "classification": {"epss-score": 0.97}}
    result = {"template-id": "CVE-2021-44228", "info": info, "type": "http"}
    result |= {"host": "https://shop.example.com", "matched-at": "https://shop.example.com/"}
    (path := tmp_path / "nuclei.jsonl").write_text(json.dumps(result))
    return path


def test_silent_webhook_costs_a_triage_only_a_warning(context, slack, tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "REQUEST_SECONDS", 0.1)
    slack.awake.clear()
    told = []

    with Context(context.home, PROJECT, told.append) as command:
        assert run_triage(command, [report(tmp_path)]).remediations

    assert told[-1].startswith(f"Warning: the webhook was not notified: {slack.origin}: no answer")


def test_command_tells_of_its_campaign(context, slack):
    context.store.remediations.replace_all([samples.remediation(id="r1", repository=None)])

    with Context(context.home, PROJECT) as command:
        orders = fixing.begin(command, command.store.remediations.all(), FixOptions(Mode.REVIEW))
        fixing.see_through(command, orders)

    (text,) = slack.texts()
    assert text.endswith(f"{orders.plan.id} ended: 1 skipped")


def test_server_tells_by_itself(context, slack, monkeypatch):
    monkeypatch.setattr(upkeep, "NOTIFY_SECONDS", 0.01)
    add_urgent(context, "r1", "r2")

    with upkeep.upkeep(context.home):
        (message,) = until(lambda: slack.messages)

    assert message["text"].endswith("2 new remediations to act on now.")


def test_webhook_is_set_and_used_from_the_terminal(slack, tmp_path):
    said = cypherfix("webhook", "set", input=f"\ufeff{slack.url}\r\n")
    cypherfix("triage", report(tmp_path))

    assert slack.secret not in said.stdout + said.stderr
    (text,) = slack.texts()
    assert "1 new remediation to act on now" in text


@pytest.mark.parametrize(
    "url", ["hooks.example.com/credential", "file:///credential", "https://a:credential@b/", "a b"]
)
def test_bad_url_is_refused_and_not_repeated(context, url):
    with pytest.raises(InputError, match="not an address") as refusal:
        notifications.set_webhook(context, url)

    assert "credential" not in str(refusal.value)


def test_limited_token_gives_only_an_address_that_is_and_stays_public(context, slack, monkeypatch):
    with api_of(context, "default") as api:
        refusal = api.put(ROUTE, json={"webhookUrl": slack.url})
        with monkeypatch.context() as patch:
            patch.setattr(public_only, "why_inside", lambda *_: None)
            api.put(ROUTE, json={"webhookUrl": slack.url}).raise_for_status()
            assert api.post(f"{ROUTE}/connections/webhook/test").json()["works"]
        trial = api.post(f"{ROUTE}/connections/webhook/test")

    assert refusal.status_code == 400
    for reply in (refusal, trial):
        assert "limited to one project" in reply.text
        assert slack.secret not in reply.text
    assert slack.requests == 1


def test_lost_key_stops_only_the_notifications(context, slack):
    (context.home.root / "encryption.key").unlink()

    with Context(context.home, PROJECT) as later:
        assert later.settings.secrets == ()
        with pytest.raises(InputError, match="set the webhook again"):
            notifications.try_webhook(later)
