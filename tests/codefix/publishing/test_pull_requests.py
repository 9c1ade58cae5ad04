import pytest

from cypherfix.service.fixes.follow_up import follow_up
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.campaigns import Outcome, Stage, Status
from cypherfix_core.records.options import Mode
from tests import gitea_server, github_stand_in
from tests.codefix.campaigns import ThreadExecutor
from tests.github_stand_in import SLUG
from tests.repositories import CLIENT, FEED, PIN, PIN_TEST, commit, git, make_repository


@pytest.fixture
def verifiable(tmp_path, github, clock):
    folder = make_repository(tmp_path / "shop", {"pin.py": PIN, "test_pin.py": PIN_TEST})
    github.host(folder)
    return folder


def test_pull_request_gives_the_evidence_and_every_check(user, github, verifiable, bubblewrap):
    (fix,) = user.run(SLUG, sandbox=bubblewrap).values()

    (pull,) = github.pulls
    (tracked,) = user.store.remediations.all()
    assert (fix.outcome, fix.pr_url) == (Outcome.PR_CREATED, pull["html_url"])
    assert (tracked.status, tracked.pr_url) == (Status.PR_CREATED, pull["html_url"])
    assert (pull["title"], pull["draft"]) == (f"fix: {tracked.remediation.title}", False)
    assert 'random.choice("0123456789")' in pull["body"]
    for row in (
        "scope | ✅",
        "syntax | ✅",
        "rescan | ✅",
        "tests | ✅",
        "proof | ⚪",
        "attack | ⚪",
    ):
        assert row in pull["body"]


def test_unverified_change_is_a_draft_that_says_why(user, github, shop):
    (fix,) = user.run(SLUG).values()

    assert github.pulls[0]["draft"]
    assert "**Not verified:**" in github.pulls[0]["body"]
    assert fix.reason.startswith("not verified")


def test_without_drafts_the_title_says_so(user, github, shop):
    github.has_drafts = False

    user.run(SLUG)

    assert github.pulls[0]["title"].startswith("WIP: fix: ")


def test_second_run_updates_its_own_pull_request(user, github, verifiable, bubblewrap):
    user.run(SLUG, sandbox=bubblewrap)
    base = commit(verifiable, {"pin.py": "# moved\n" + PIN})
    git(verifiable, "push", "--quiet", str(github.bare), "main")

    (fix,) = user.run(SLUG).values()

    (pull,) = github.pulls
    assert git(github.bare, "rev-parse", f"{fix.branch}^") == base
    assert pull["title"].startswith("WIP: ")
    assert "**Not verified:**" in pull["body"]


def test_pull_request_that_appeared_meanwhile_is_updated_not_doubled(user, github, shop):
    user.run(SLUG)
    github.pulls[0]["body"] = "stale"
    github.hidden_from_one_listing = list(github.pulls)

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]
    assert [pull["body"] != "stale" for pull in github.pulls] == [True]


def test_other_refusals_are_not_taken_for_a_duplicate(user, github, shop, monkeypatch):
    monkeypatch.setattr(github, "refusal", lambda _: {"field": "base", "code": "invalid"})

    (fix,) = user.run(SLUG).values()

    assert fix.outcome is Outcome.FAILED
    assert "422 Validation Failed: base is invalid" in fix.reason


def test_lost_reply_does_not_double_a_pull_request(user, github, shop, monkeypatch):
    monkeypatch.setattr(github, "refusal", lambda _: None)  # not even the forge would prevent it
    github.lost_replies = 1

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]
    assert len(github.pulls) == 1


def test_nor_does_it_when_a_person_closes_that_one_at_once(user, github, shop, clock):
    github.lost_replies = 1
    clock.on_sleep = lambda _: github.pulls[0].update(state="closed")

    assert user.run(SLUG).outcomes == [Outcome.SKIPPED]
    assert len(github.pulls) == 1


@pytest.mark.parametrize("part", ["the API", "git"])
def test_outage_names_sync_which_then_publishes_the_change(user, github, shop, part):
    class Outage(ThreadExecutor):
        async def fix(self, job):
            change = await super().fix(job)
            github.is_down = part == "the API"
            github.folder = github.folder / "absent" if part == "git" else folder
            return change

    folder = github.folder
    (fix,) = user.run(SLUG, executor=Outage).values()
    github.is_down, github.folder = False, folder
    with user.context() as context:
        ((options, ready),) = follow_up(context).ready.items()

    assert (fix.outcome, "`cypherfix sync`" in fix.reason) == (Outcome.FAILED, True)
    assert user.fix(ready, options.mode).outcomes == [Outcome.PR_CREATED]


@pytest.mark.parametrize("step", ["fetch", "fix"])
def test_fix_that_breaks_down_keeps_the_change_that_waits_for_review(user, github, shop, step):
    async def break_down(*_):
        raise CypherFixError("no answer")

    outage = type("Outage", (ThreadExecutor,), {step: break_down})
    (key,) = [fix.remediation_id for fix in user.run(SLUG, mode=Mode.REVIEW).values()]
    (fix,) = user.fix(mode=Mode.REVIEW, executor=outage).values()

    assert fix.outcome is Outcome.FAILED
    with user.context() as context:
        assert context.store.changes.ids(Stage.AWAITING_REVIEW) == {key}


def test_cap_counts_what_was_opened_during_a_wait(user, github, shop, clock, prefer):
    prefer(pr_max_open=1)
    github.limits = ["retry-after"]
    clock.on_sleep = lambda _: github.add_pull("cypherfix/other")

    (fix,) = user.run(SLUG).values()

    assert (fix.outcome, len(github.pulls)) == (Outcome.SKIPPED, 1)


def test_forks_pull_request_on_a_branch_of_our_name_is_not_ours(user, github, shop):
    (tracked,) = user.triage(SLUG)
    theirs = github.add_pull(f"cypherfix/{tracked.remediation.id}", owner="fork/shop", title="Mine")

    (fix,) = user.fix().values()

    assert fix.pr_url != theirs["html_url"]
    assert theirs["title"] == "Mine"


def test_change_past_the_cap_waits_for_a_later_run(user, github, shop):
    for number in range(110):
        github.add_pull(f"cypherfix/{number}" if number < 10 else f"topic/{number}")

    (fix,) = user.run(SLUG).values()

    assert fix.outcome is Outcome.SKIPPED
    assert [one.stage for one in user.store.changes.all().values()] == [Stage.ACCEPTED]
    assert git(github.bare, "branch", "--list", "cypherfix/*") == ""
    github.pulls[0]["state"] = "closed"
    assert user.fix(mode=Mode.REVIEW).outcomes == [Outcome.PR_CREATED]


def test_repository_is_fetched_once_and_the_token_is_written_nowhere(user, github, clock, tmp_path):
    github.host(make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED}))

    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED] * 2

    assert github.fetches == 1
    files = [path for path in user.home.root.rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if github.token.encode() in path.read_bytes()]


def test_token_goes_to_no_other_server_even_by_redirect(user, github, shop, tmp_path):
    with github_stand_in.serving(tmp_path / "elsewhere") as elsewhere:
        github.redirect_to = elsewhere.url
        for name in (SLUG, f"{elsewhere.url}/{SLUG}.git"):
            with pytest.raises(CypherFixError, match="needs a valid GITHUB_TOKEN"):
                user.triage(name)

    assert elsewhere.credentials_seen == []


def test_wrong_token_is_named_and_not_shown(user, github, shop, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "plainly-wrong")

    with pytest.raises(CypherFixError, match="needs a valid GITHUB_TOKEN") as refusal:
        user.triage(SLUG)

    assert "plainly-wrong" not in str(refusal.value)


def test_real_gitea_takes_updates_and_merges_the_pull_requests(
    user, tmp_path, monkeypatch, bubblewrap, clock, prefer
):
    files = {"pin.py": PIN, "test_pin.py": PIN_TEST, "client.py": CLIENT}
    with gitea_server.serving(tmp_path / "gitea") as gitea:
        monkeypatch.setenv("GITHUB_API_URL", gitea.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
        slug = gitea.host(make_repository(tmp_path / "shop", files), "shop")
        gitea.call("POST", f"/repos/{slug}/labels", name="security", color="#ff0000")
        prefer(pr_labels=["security", "absent"], pr_reviewers=["stranger"])

        first = user.run(slug, sandbox=bubblewrap)
        gitea.call("POST", f"/repos/{slug}/contents/README", content="aGk=", message="Move on")
        second = user.run(slug, sandbox=bubblewrap)

        assert first.outcomes == [Outcome.PR_CREATED] * 3
        assert {t: fix.pr_url for t, fix in second.items()} == {
            t: f.pr_url for t, f in first.items()
        }
        pulls = gitea.call("GET", f"/repos/{slug}/pulls").json()
        assert {"client.py" in pull["title"]: pull["draft"] for pull in pulls} == {
            True: True,
            False: False,
        }
        assert [[label["name"] for label in pull["labels"]] for pull in pulls] == [["security"]] * 2
        assert first.about("pin.py").reason.endswith(
            "could not add the label absent; could not ask for a review by stranger"
        )

        def standing():
            with user.context() as context:
                assert follow_up(context).problems == {}
            return sorted((t.status, t.ci_status) for t in user.store.remediations.all())

        (shared,) = [pull for pull in pulls if pull["draft"]]
        commit_id = shared["head"]["sha"]
        gitea.call("POST", f"/repos/{slug}/statuses/{commit_id}", state="failure", context="ci")
        assert standing() == [("pr_created", "failed")] * 2 + [("pr_created", "none")]
        gitea.call("PATCH", f"/repos/{slug}/pulls/{shared['number']}", state="closed")
        assert standing() == [("dismissed", "failed")] * 2 + [("pr_created", "none")]
        gitea.call("PATCH", f"/repos/{slug}/pulls/{shared['number']}", state="open")
        for pull in pulls:
            route = f"/repos/{slug}/pulls/{pull['number']}"
            gitea.call("PATCH", route, title=pull["title"].removeprefix("WIP: "))
            gitea_server.until(lambda route=route: gitea.call("POST", f"{route}/merge", Do="merge"))
        assert [status for status, _ in standing()] == [Status.RESOLVED] * 3
        assert user.triage(slug) == []
