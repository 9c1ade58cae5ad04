"""Campaigns and the review queue."""

import pytest

from cypherfix_core.events import CampaignStarted, FixEnded, Phase, PhaseEntered, Spent, Thought
from cypherfix_core.records.campaigns import Fix, Outcome, Stage
from cypherfix_core.records.changes import Check, Result, Verdict
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Budget, Usage
from tests.api.rest import ROWS, SHOP, create, got, refused, sarif, shop
from tests.cli.terminal import cypherfix, until
from tests.codefix.agent.scenes import DONE, FIX, PROVE, Scene, calls, read, write
from tests.providers import Fault
from tests.repositories import PIN, PIN_TEST, fix_branches, git, make_repository
from tests.samples import change, remediation


@pytest.fixture
def store(home):
    store = shop(home)
    store.repositories.save(Repository(name="sample", url="sample"))
    store.remediations.replace_all(
        [remediation(id="a"), remediation(id="b", severity=Severity.LOW)]
    )
    return store


def shown(changes):
    return [{name: one[name] for name in ("remediationId", "digest")} for one in changes]


def ended(http, url):
    until(lambda: got(http.get(url))["state"] not in ("running", "pausing", "stopping"))
    return got(http.get(url))


@pytest.fixture
def unpriced(monkeypatch):
    monkeypatch.setenv("OPENAI_COMPAT_BASE_URL", "http://127.0.0.1/v1")  # it is never called


def test_unpriced_model_is_capped_in_tokens_and_refused_dollars(unpriced, api, store):
    asked = {"ids": ["a"], "model": "openai_compat/own"}

    ahead = got(api.post(f"{SHOP}/campaigns/estimate", json=asked))

    assert (ahead["mostUsd"], ahead["mostTokens"]) == (None, 5_000_000)
    for route, body in (("campaigns/estimate", asked), ("campaigns", asked), ("triages", {})):
        sent = body | {"model": asked["model"], "budgetUsd": 25}
        assert "CYPHERFIX_MODEL_PRICE" in refused(api.post(f"{SHOP}/{route}", json=sent))


def test_estimate_says_what_is_left_out_and_uses_the_projects_model(api, store):
    got(api.put(SHOP, json={"cypherfixLlmModel": "claude-opus-4-6"}))
    url, wanted = f"{SHOP}/campaigns/estimate", {"filter": {"severity": "high"}}

    usual, without = (got(api.post(url, json=wanted | more)) for more in ({}, {"model": ""}))

    assert (usual["selected"], usual["leftOut"]) == (1, {"below high": 1})
    assert (usual["model"], usual["byModel"], usual["mostUsd"]) == ("claude-opus-4-6", 1, 3)
    assert (without["model"], without["notTried"], without["mostUsd"]) == (None, 1, 0)
    assert usual["notTriedWhy"] == {}
    assert without["notTriedWhy"] == {"needs a model: the findings name no file": 1}


def test_track_gets_the_model_when_ids_or_the_tier_name_it(api, store):
    store.remediations.replace_all([remediation(id="a", risk=0.1)])

    def by_model(**asked):
        body = asked | {"model": "claude-opus-4-6"}
        ahead = got(api.post(f"{SHOP}/campaigns/estimate", json=body))
        return ahead["byModel"], ahead["spared"]

    assert by_model(filter={}) == (0, 1)
    assert by_model(ids=["a"]) == by_model(filter={"tier": ["track"]}) == (1, 0)
    assert by_model(ids=["a"], trackGetsModel=False) == (0, 1)
    assert by_model(filter={}, trackGetsModel=True) == (1, 0)


def test_timeline_outlines_the_log_and_goes_on_where_it_left_off(api, store):
    store.campaigns.create("one", CampaignRequest(("a",), FixOptions(Mode.REVIEW)), "tester")
    turn = PhaseEntered("a", Phase.IMPLEMENTING_FIX, "a turn"), Spent("a", Usage(cost_usd=0.25))
    store.events.append("one", CampaignStarted(("a",)), *turn, Thought("a", "Hm."), *turn)
    url = f"{SHOP}/campaigns/one/timeline"

    first = got(api.get(url))
    verdict = Verdict((Check("tests", Result.PASSED, "3 passed"),), True, "proved")
    rebuilt = Fix("b", Outcome.BRANCH_CREATED, "rebuilt", verdict, diff="+line")
    store.events.append("one", CampaignStarted(("a",)), *turn, FixEnded(rebuilt))
    second = got(api.get(url, params={"after": first["last"]}))
    third = got(api.get(url, params={"after": second["last"]}))

    assert [one["event"]["type"] for one in first["events"]] == [
        "campaign_started",
        "phase_entered",
    ]
    assert [one["spent"]["costUsd"] for one in (first, second, third)] == [0.5, 0.25, 0]
    assert [[it["id"] for it in one["remediations"]] for one in (first, second)] == [["a"], ["b"]]
    fix = second["events"][-1]["event"]["fix"]
    assert "diff" not in fix
    verdict = fix["verdict"]
    assert (verdict["checks"], verdict["verified"], verdict["reason"]) == ([], True, "proved")
    assert (third["events"], third["last"]) == ([], second["last"])
    assert got(api.get(f"{SHOP}/campaigns"))[0]["firstTitle"] == first["remediations"][0]["title"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 400, "say what to fix"),
        ({"filter": {}, "dryrun": True}, 400, "dryrun"),
        ({"ids": ["a", "z"]}, 404, "z: no such"),
        ({"filter": {"kev": True}}, 409, "2 not in CISA KEV"),
        ({"ids": ["a"], "model": "claude-opus-4-6"}, 400, "ANTHROPIC_API_KEY"),
    ],
)
def test_campaign_that_cannot_start_says_why_and_is_not_stored(api, store, body, status, cause):
    assert cause in refused(api.post(f"{SHOP}/campaigns", json=body), status)
    assert got(api.get(f"{SHOP}/campaigns")) == []


def test_campaign_is_steered_only_from_its_own_project(api, store):
    for key in ("older", "newer"):
        store.campaigns.create(key, CampaignRequest(("a",), FixOptions(Mode.REVIEW)), "tester")
    page = api.get(f"{SHOP}/campaigns", params={"limit": 1})
    assert (got(page)[0]["campaignId"], page.headers["X-Total-Count"]) == ("newer", "2")

    for action in ("pause", "resume", "stop"):
        refused(api.post(f"/api/projects/other/campaigns/newer/{action}"), 404)
    for view in ("", "/events", "/report", "/timeline"):
        refused(api.get(f"/api/projects/other/campaigns/newer{view}"), 404)
    assert got(api.post(f"{SHOP}/campaigns/newer/pause"))["reason"] == "paused by tester"
    assert got(api.post(f"{SHOP}/campaigns/newer/stop"))["state"] == "stopping"
    refused(api.post(f"{SHOP}/campaigns/newer/resume"), 409)


def past_campaign(store, state, *fixes):
    request = CampaignRequest(tuple(fix.remediation_id for fix in fixes), FixOptions(Mode.PUBLISH))
    store.campaigns.create("one", request, "tester")
    for fix in fixes:
        store.events.append("one", FixEnded(fix))
        store.remediations.record(fix)
    store.campaigns.end("one", state)
    return f"{SHOP}/campaigns/one"


@pytest.mark.parametrize(
    ("outcome", "link", "counts", "words"),
    [
        (Outcome.BRANCH_CREATED, None, (1, 0), "2 fixes on 1 branch"),
        (Outcome.PR_CREATED, "https://example.com/pull/1", (0, 1), "2 fixes in 1 pull request"),
    ],
)
def test_shared_branch_or_pull_request_is_counted_once(api, store, outcome, link, counts, words):
    fixes = (Fix(key, outcome, "verified", branch="cypherfix/a", pr_url=link) for key in "ab")
    url = past_campaign(store, State.DONE, *fixes)

    (summary,) = got(api.get(f"{SHOP}/campaigns"))

    assert (summary["branches"], summary["pullRequests"]) == counts
    assert words in api.get(f"{url}/report").text
    assert words in cypherfix("campaign", "show", "one", "--project", "shop").stdout


def test_only_unfixed_leaves_out_what_is_published_or_accepted(api, store):
    store.remediations.replace_all([remediation(id=key) for key in "abc"])
    store.remediations.record(Fix("a", Outcome.BRANCH_CREATED, "verified", branch="cypherfix/a"))
    store.changes.save(change(remediation_id="b"), Stage.ACCEPTED)
    url, asked = f"{SHOP}/campaigns/estimate", {"filter": {"top": 3}}

    usual, unfixed = (got(api.post(url, json=asked | {"onlyUnfixed": it})) for it in (False, True))

    assert (usual["selected"], usual["takenUp"]) == (3, 2)
    assert (unfixed["selected"], unfixed["takenUp"]) == (1, 0)
    assert unfixed["leftOut"] == {"already on branch": 1, "already accepted": 1}
    assert "Selected 1 of 3" in cypherfix("fix", "--only-unfixed", "--project", "shop").stderr


def test_budgets_that_ran_out_are_named_and_raised_on_resuming(api, store):
    url = past_campaign(
        store,
        State.PAUSED,
        Fix("a", Outcome.FAILED, "its budget", needed=Budget(6.5)),
        Fix("b", Outcome.STOPPED, "the budget", needed=Budget(27.25), out_of_budget=True),
    )

    ahead = got(api.get(f"{url}/progress"))
    shown = " ".join(cypherfix("campaign", "show", "one", "--project", "shop").stdout.split())
    resumed = got(api.post(f"{url}/resume", json=ahead["needs"] | {"retryFailed": True}), 202)

    assert (ahead["unfinished"], ahead["failed"], ahead["now"]["a"]["state"]) == (1, 1, "open")
    assert "resume one --retry-failed --budget-usd 27.25 --session-budget-usd 6.5" in shown
    assert (resumed["budgetUsd"], resumed["sessionBudgetUsd"]) == (27.25, 6.5)
    assert not any(got(api.get(f"{url}/progress"))["needs"].values())


def test_paused_campaign_whose_rest_was_dismissed_is_done_once_resumed(api, store):
    url = past_campaign(store, State.PAUSED, Fix("a", Outcome.STOPPED, "paused", never_began=True))
    got(api.put(f"{ROWS}/a", json={"status": "dismissed"}))

    resumed = got(api.post(f"{url}/resume"), 202)

    assert (resumed["state"], resumed["neverBegan"]) == ("done", 1)


def test_blank_reason_is_no_reason(api, store):
    store.changes.save(change(remediation_id="a"), Stage.AWAITING_REVIEW)
    changes = shown(got(api.get(f"{SHOP}/review")))

    got(api.post(f"{SHOP}/review/reject", json={"changes": changes, "reason": "   "}))
    got(api.post(f"{SHOP}/dismissals", json={"ids": ["b"], "reason": " \t "}))

    notes = [got(api.get(f"{ROWS}/{key}"))["agentNotes"] for key in "ab"]
    assert notes == ["rejected in review", ""]


def test_decision_counts_only_for_the_change_that_was_shown(api, store):
    for key in "ab":
        store.changes.save(change(remediation_id=key), Stage.AWAITING_REVIEW)
    stale = shown(got(api.get(f"{SHOP}/review")))
    store.changes.save(change(remediation_id="b", patch=b"another"), Stage.AWAITING_REVIEW)

    for decision in ("accept", "reject"):
        answer = api.post(f"{SHOP}/review/{decision}", json={"changes": stale})
        assert "b: changed since" in refused(answer, 409)
    assert got(api.post(f"{SHOP}/review/accept", json={"allVerified": True}), 202) == {
        "remediationIds": [],
        "campaignIds": [],
    }
    got(api.post(f"{SHOP}/review/reject", json={"changes": stale[:1], "reason": "too wide"}))

    assert [one["remediationId"] for one in got(api.get(f"{SHOP}/review"))] == ["b"]
    assert got(api.get(f"{ROWS}/a"))["agentNotes"] == "rejected in review: too wide"


def test_revision_that_cannot_start_says_why(api, store):
    store.changes.save(change(remediation_id="a"), Stage.AWAITING_REVIEW)
    url, asked = f"{SHOP}/campaigns/revise", {"remediationId": "a", "model": "claude-opus-4-6"}

    assert [got(api.get(f"{SHOP}/remediations/{key}"))["revisable"] for key in "ab"] == [
        True,
        False,
    ]
    assert "needs a model" in refused(api.post(url, json={"remediationId": "a"}))
    assert "write a message" in refused(api.post(url, json=asked))
    assert "no change" in refused(api.post(url, json=asked | {"remediationId": "b"}), 409)


def test_change_stays_in_the_queue_when_publishing_cannot_start(api, store, monkeypatch):
    store.changes.save(change(remediation_id="a", sandbox="none"), Stage.AWAITING_REVIEW)
    queue = got(api.get(f"{SHOP}/review"))
    monkeypatch.setenv("GITHUB_API_URL", "no address")

    refused(api.post(f"{SHOP}/review/accept", json={"changes": shown(queue)}))

    assert got(api.get(f"{SHOP}/review")) == queue


@pytest.mark.slow
def test_from_a_report_to_a_reviewed_branch(server, bubblewrap):
    http, project = server.http, "/api/projects/rest-review"
    files = {"pin.py": PIN, "test_pin.py": PIN_TEST}
    repository = make_repository(server.folder / "rest-review", files)
    got(http.post(f"{project}/repositories", json={"repository": str(repository)}), 201)
    got(
        http.post(
            f"{project}/reports?name=scan.sarif", content=iter([sarif("pin.py", "weak-random")])
        ),
        201,
    )
    for body in ({"reports": ["scan.sarif"]}, {}):
        started = got(http.post(f"{project}/triages", json=body), 202)
        triage = ended(http, f"{project}/triages/{started['triageId']}")
        assert (triage["state"], triage["result"]["remediations"]) == ("done", 1)
    assert got(http.get(f"{project}/triages"))[1]["result"]["inputs"][0]["path"] == "scan.sarif"

    started = got(http.post(f"{project}/campaigns", json={"filter": {}}), 202)
    url = f"{project}/campaigns/{started['campaignId']}"
    assert ended(http, url)["outcomes"]["awaiting_review"] == 1
    assert not fix_branches(repository)
    (waiting,) = got(http.get(f"{project}/review"))
    accepted = got(http.post(f"{project}/review/accept", json={"allVerified": True}), 202)
    (fix,) = ended(http, f"{project}/campaigns/{accepted['campaignIds'][0]}")["fixes"]

    assert fix_branches(repository) == [fix["branch"]]
    detail = got(http.get(f"{project}/remediations/{waiting['remediationId']}"))
    assert (detail["lastFix"]["diff"], detail["findings"][0]["line"]) == (waiting["diff"], 5)
    assert detail["reasons"].keys() == detail["signals"].keys()
    assert got(http.get(f"{project}/rulings"))[0]["event"]["by"] == "admin"
    assert got(http.get(f"{url}/events"))[0]["event"]["type"] == "campaign_started"
    for form in ("markdown", "csv", "json"):
        report = http.get(f"{url}/report", params={"format": form})
        assert form in report.headers["content-type"]
        assert "on branch" in report.text.replace("_", " ")  # although it ended awaiting review


@pytest.mark.slow
def test_written_row_is_fixed_by_a_model_after_a_stop_and_a_resume(server, bubblewrap):
    http, project = server.http, "/api/projects/rest-model"
    repository = make_repository(server.folder / "rest-model", Scene.FILES)
    got(http.post(f"{project}/repositories", json={"repository": str(repository)}), 201)
    row = create(http, projectId="rest-model", targetRepo=str(repository))
    model = server.script([Fault(hang=True)])
    body = {"ids": [row["id"]], "model": server.model, "approval": "none"}
    started = got(http.post(f"{project}/campaigns", json=body), 202)
    url = f"{project}/campaigns/{started['campaignId']}"
    until(lambda: model.seen)
    got(http.post(f"{url}/stop"))
    assert ended(http, url)["state"] == "stopped"

    server.script([calls(read("carts.py")), calls(FIX, PROVE), DONE, DONE])
    assert got(http.post(f"{url}/resume", json={"budgetUsd": 5}), 202)["budgetUsd"] == 5

    (fix,) = ended(http, url)["fixes"]
    assert fix["outcome"] == "branch_created", fix["reason"]
    detail = got(http.get(f"{project}/remediations/{row['id']}"))
    assert fix_branches(repository) == [detail["fixBranch"]]
    assert detail["fileChanges"]
    assert row["title"] in str(detail["transcript"])

    server.script([calls(write("NOTES.md", "Carts are JSON.\n")), DONE, DONE])
    body = {"remediationId": row["id"], "message": "Add a note", "model": server.model}
    revising = got(http.post(f"{project}/campaigns/revise", json=body | {"approval": "none"}), 202)

    (fix,) = ended(http, f"{project}/campaigns/{revising['campaignId']}")["fixes"]
    assert git(repository, "diff", "--name-only", f"{fix['branch']}^", fix["branch"]) == "NOTES.md"
