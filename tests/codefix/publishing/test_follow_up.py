import pytest
from msgspec.structs import replace

from cypherfix.service import rows
from cypherfix.service.fixes.follow_up import catch_up, follow_up
from cypherfix.service.remediations import review
from cypherfix_core.records.campaigns import Outcome, Stage, Status
from cypherfix_core.records.options import CampaignRequest, Mode
from cypherfix_core.records.runs import State
from tests.cli.terminal import answer, cypherfix
from tests.codefix.campaigns import User
from tests.github_stand_in import SLUG
from tests.repositories import FEED, commit, git, make_repository


def sync(user):
    with user.context() as context:
        return follow_up(context)


def standing(user, *names):
    with user.context() as context:
        listed = rows.remediation_rows(context, user.store.remediations.all())
    return [tuple(row[name] for name in names or ("status", "prStatus")) for row in listed]


def reopen(user, tracked):
    with user.context() as context:
        review.set_status(context, tracked, tracked.open_status)


def test_merge_resolves_every_remediation_of_the_pull_request(user, github, tangled_shop):
    user.run(SLUG)
    github.merge(github.pulls[0])

    assert len(sync(user).changed) == 2
    assert standing(user) == [("resolved", "merged")] * 2
    assert user.store.changes.all() == {}
    assert sync(user).changed == []


def test_merge_of_a_partial_fix_leaves_the_remediation_open(user, github, shop):
    user.run(SLUG)
    (staged,) = user.store.changes.all().values()
    user.store.changes.save(replace(staged.change, left_open=("feed.py:9",)), staged.stage)
    github.merge(github.pulls[0])

    sync(user)

    assert standing(user) == [("pending", "merged")]


def test_merge_from_before_the_finding_does_not_resolve_it(user, github, shop):
    (tracked,) = user.triage(SLUG)
    old = github.add_pull(f"cypherfix/{tracked.remediation.id}", created_at="2020-01-01T00:00:00Z")
    github.merge(old)

    with user.context() as context:
        assert catch_up(context, [tracked]) == [tracked]


def test_closed_one_is_not_opened_again_until_a_person_reopens_it(user, github, tangled_shop):
    user.run(SLUG)
    github.pulls[0]["state"] = "closed"
    for _ in range(120):  # so that it is no longer among the latest
        github.add_pull("topic", state="closed")

    assert user.run(SLUG).outcomes == [Outcome.SKIPPED] * 2
    assert standing(user) == [("dismissed", "closed")] * 2
    assert (len(github.pulls), user.store.changes.all()) == (121, {})

    wanted, unwanted = user.store.remediations.all()
    reopen(user, wanted)
    sync(user)
    assert standing(user) == [("pending", "closed"), ("dismissed", "closed")]
    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED]
    assert unwanted.remediation.id not in github.pulls[-1]["body"]
    sync(user)
    assert standing(user) == [("pr_created", "open"), ("dismissed", "closed")]


def test_closed_change_does_not_come_back_beneath_a_newcomer(user, github, tangled_shop):
    first, second = user.triage(SLUG)
    user.fix([first])
    github.pulls[0]["state"] = "closed"

    assert set(user.fix([second]).outcomes) == {Outcome.SKIPPED}
    ((options, ready),) = sync(user).ready.items()

    assert user.fix(ready, options.mode).outcomes == [Outcome.PR_CREATED]
    assert first.remediation.id not in github.pulls[1]["body"]


def test_closed_one_counts_in_a_store_that_never_saw_it(user, github, tangled_shop, tmp_path):
    user.run(SLUG)
    github.pulls[0]["state"] = "closed"
    stranger = User(tmp_path / "another state")

    for tracked in stranger.triage(SLUG)[::-1]:
        assert stranger.fix([tracked]).outcomes == [Outcome.SKIPPED]
    assert len(github.pulls) == 1


def test_closed_pull_request_from_a_fork_dismisses_nothing(user, github, shop):
    key = user.triage(SLUG)[0].remediation.id
    mark = f"<!-- CypherFix: {key} -->"
    github.add_pull(f"cypherfix/{key}", owner="fork/shop", body=mark, state="closed")

    assert user.fix().outcomes == [Outcome.PR_CREATED]


def test_pull_request_that_is_reopened_is_followed_again(user, github, shop):
    user.run(SLUG)
    seen = []
    for state in ("closed", "open"):
        github.pulls[0]["state"] = state
        sync(user)
        seen += standing(user)

    assert seen == [("dismissed", "closed"), ("pr_created", "open")]


def test_change_that_was_taken_out_does_not_share_the_merge(user, github, tangled_shop):
    kept, _ = user.triage(SLUG)
    user.fix()
    github.pulls[0]["body"] = f"<!-- CypherFix: {kept.remediation.id} -->"
    github.merge(github.pulls[0])

    sync(user)

    assert standing(user) == [("resolved", "merged"), ("pending", "none")]


def test_ci_is_the_worst_of_check_runs_and_statuses_in_few_requests(user, github, tangled_shop):
    user.run(SLUG)
    cases = [
        ([], [], [], "none"),
        (["success", "skipped"], [], [], "passed"),
        (["success", None], ["success"], [], "pending"),
        (["success"], ["error"], [], "failed"),
        (["success"] * 100 + ["timed_out"], ["pending"], [], "failed"),
        ([], ["success"], ["check-runs", "actions"], "unknown"),
    ]
    for github.check_runs, github.statuses, github.forbidden, expected in cases:
        github.requests.clear()
        sync(user)
        assert standing(user, "ciStatus") == [(expected,)] * 2
    assert len(github.requests) == 5


def test_only_as_many_as_have_room_are_ready(user, github, clock, tmp_path, prefer):
    github.host(make_repository(tmp_path / "shop", dict.fromkeys(["a.py", "b.py", "c.py"], FEED)))
    prefer(pr_max_open=1)
    assert user.run(SLUG).outcomes == [Outcome.PR_CREATED, Outcome.SKIPPED, Outcome.SKIPPED]
    assert (sync(user).ready, len(sync(user).waiting)) == ({}, 2)

    github.merge(github.pulls[0])
    summary = sync(user)

    ((options, ready),) = summary.ready.items()
    assert (options.mode, len(ready), len(summary.waiting)) == (Mode.PUBLISH_ACCEPTED, 1, 1)
    ids = tuple(one.remediation.id for one in (*ready, *summary.waiting))
    user.store.campaigns.create("starting", CampaignRequest(ids, options), "somebody")
    assert sync(user).ready == {}
    user.store.campaigns.end("starting", State.STOPPED, "")
    assert user.fix(ready, options.mode).outcomes == [Outcome.PR_CREATED]


def test_remediation_in_a_campaign_is_left_alone(user, github, shop):
    (fix,) = user.run(SLUG).values()
    github.merge(github.pulls[0])
    user.store.remediations.claim(fix.remediation_id, "campaign", 60)

    assert sync(user).changed == []


def test_forge_that_is_down_is_a_problem_and_changes_nothing(user, github, shop):
    user.run(SLUG)
    before = user.store.remediations.all()
    github.is_down = True

    assert "503" in sync(user).problems[SLUG]
    with user.context() as context:
        assert catch_up(context, before) == before


@pytest.mark.parametrize("how", ["merge", "squash", "merge and rewrite"])
def test_merged_local_branch_resolves_its_remediation(user, tmp_path, how):
    shop = make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED})
    fix = user.run(shop).about("a.py")
    git(shop, "merge", "--squash" if how == "squash" else "--no-ff", "--no-edit", fix.branch)
    commit(shop, {"a.py" if "rewrite" in how else "README": "# nothing\n"})

    (resolved,) = sync(user).changed

    assert (resolved.remediation.id, resolved.status) == (fix.remediation_id, Status.RESOLVED)
    assert [one.stage for one in user.store.changes.all().values()] == [Stage.PUBLISHED]


@pytest.mark.slow
def test_sync_command_shows_the_news_and_publishes_what_waited(user, github, tmp_path, prefer):
    github.host(make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED}))
    prefer(pr_max_open=1)
    user.run(SLUG)
    github.merge(github.pulls[0])
    github.check_runs = ["failure"]

    first = answer("sync")

    assert [row["prStatus"] for row in first["changed"]] == ["merged"]
    assert [fix["prUrl"] for fix in first["fixes"]] == [github.pulls[1]["html_url"]]
    assert "pr created, CI failed" in cypherfix("sync").stdout
    assert "resolved (PR merged)" in cypherfix("list", "--status", "resolved").stdout
