import pytest
from fastapi.testclient import TestClient
from msgspec.structs import replace

from cypherfix.api.app import create_app
from cypherfix.service.server import tokens
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Outcome
from tests.cli.terminal import answer, cypherfix
from tests.github_stand_in import SLUG
from tests.repositories import git


def everything_said(github, fix):
    (pull,) = github.pulls
    return pull["title"] + pull["body"] + git(github.bare, "log", "-1", "--format=%B", fix.branch)


def test_projects_title_labels_and_reviewers_are_applied(user, github, shop, prefer):
    prefer(
        pr_title="[{severity}] {title}",
        pr_labels=["security", "bot"],
        pr_reviewers=["@reviewer", "stranger", "example/security"],
    )

    ((title, fix),) = user.run(SLUG).items()

    (pull,) = github.pulls
    assert pull["title"] == fix.pr_title == f"[medium] {title}"
    assert git(github.bare, "log", "-1", "--format=%s", fix.branch) == pull["title"]
    assert [label["name"] for label in pull["labels"]] == ["security", "bot"]
    assert pull["reviewers"] == ["reviewer", "security"]
    assert fix.outcome is Outcome.PR_CREATED
    assert fix.reason.endswith("could not ask for a review by stranger")


def test_labels_outlast_a_lost_reply_and_are_not_forced_back(user, github, shop, prefer):
    prefer(pr_labels=["security"])
    github.lost_replies = 1

    user.run(SLUG)
    assert github.pulls[0]["labels"].pop() == {"name": "security"}
    user.run(SLUG)

    assert github.pulls[0]["labels"] == []


def test_label_that_is_refused_is_noted(user, github, shop, prefer):
    prefer(pr_labels=["security"])
    github.forbidden = ["/labels"]

    (fix,) = user.run(SLUG).values()

    assert fix.outcome is Outcome.PR_CREATED
    assert fix.reason.endswith("could not add the label security")


def test_public_repository_gets_no_details_until_the_project_says_so(user, github, shop, prefer):
    github.is_private = False

    (fix,) = user.run(SLUG).values()
    assert "feed.py" in everything_said(github, fix)
    assert "yaml" not in everything_said(github, fix).lower()

    prefer(pr_public_details=True)
    user.run(SLUG)
    assert "yaml.load(text, Loader=yaml.Loader)" in everything_said(github, fix)


def test_commit_gives_no_details_where_nobody_can_say_who_reads_it(user, github, shop):
    chosen = user.triage(SLUG)
    user.store.repositories.save(replace(user.store.repositories.all()[SLUG], slug=None))

    (fix,) = user.fix(chosen).values()

    assert git(github.bare, "log", "-1", "--format=%s", fix.branch) == "fix: Update feed.py"


@pytest.mark.parametrize(
    "values",
    [
        *({"pr_title": text} for text in ("{evidence}", "{title.upper}", "{title", "a\nb", " ")),
        {"pr_title": "x" * 201},
        {"pr_labels": ["x" * 51]},
        {"pr_labels": list("abcdefghijklmnop")},
        {"pr_reviewers": ["a/b/c"]},
        {"pr_max_open": 0},
    ],
)
def test_bad_setting_is_refused_and_nothing_is_stored(user, prefer, values):
    before = user.store.profile.get()

    with pytest.raises(InputError):
        prefer(pr_public_details=True, **values)

    assert user.store.profile.get() == before


def test_command_sets_keeps_and_resets_the_settings():
    cypherfix("pr-settings", "--title", "{id}", "--label", "a", "--label", "b", "--max-open", "3")

    assert answer("pr-settings", "--title", "", "--public-details") == {
        "prTitle": "fix: {title}",
        "prLabels": ["a", "b"],
        "prReviewers": [],
        "prCodeOwners": False,
        "prMaxOpen": 3,
        "prMaxRevisions": 3,
        "prRevisionBudgetUsd": 25,
        "prPublicDetails": True,
        "prSeparateUpgrades": False,
    }


def test_settings_and_an_apps_key_go_through_the_projects_routes(user):
    headers = {"Authorization": f"Bearer {tokens.create(user.home, 'tester')}"}
    shown = {"prTitle": "{id}", "prLabels": ["a"], "prMaxOpen": 3, "githubAppId": "42"}
    with TestClient(create_app(user.home), headers=headers) as api:
        api.post("/api/projects", json=shown | {"id": "p", "githubAppPrivateKey": "one\ntwo\n"})
        refusal = api.put("/api/projects/p", json={"prTitle": "{evidence}"})
        project = api.get("/api/projects/p").json()

    assert refusal.status_code == 400
    assert project.items() >= (shown | {"secretsSet": ["githubAppPrivateKey"]}).items()
