import csv
import io

from fastapi.testclient import TestClient

import cypherfix as library
from cypherfix.api.app import create_app
from cypherfix.service.server import tokens
from cypherfix_core.records.campaigns import Outcome
from tests import gitea_server
from tests.cli.terminal import cypherfix
from tests.github_stand_in import SLUG
from tests.repositories import FEED, PIN, commit, make_repository

CODE = {"feed.py": FEED, "auth/pin.py": PIN}


def owners_by_file(user):
    return {t.remediation.files[0]: t.remediation.owners for t in user.store.remediations.all()}


def test_github_asks_the_owners_and_those_it_refuses_cost_nothing(
    user, github, clock, prefer, tmp_path
):
    named = "@gone @Reviewer other@example.com @elsewhere/appsec @example/security"
    files = {".github/CODEOWNERS": f"* @first\n/feed.py {named}\n", "CODEOWNERS": "* @unread\n"}
    github.collaborators |= {"first", "unread", "appsec", "Reviewer"}
    github.host(make_repository(tmp_path / "shop", CODE | files))
    prefer(pr_code_owners=True, pr_reviewers=["reviewer"])

    fixes = user.run(SLUG)

    assert fixes.outcomes == [Outcome.PR_CREATED] * 2
    assert {"feed.py" in pull["title"]: pull["reviewers"] for pull in github.pulls} == {
        True: ["Reviewer", "security"],
        False: ["first", "reviewer"],
    }
    assert fixes.about("feed.py").reason.endswith(
        "could not ask for a review by gone, other@example.com, elsewhere/appsec"
    )


def test_owners_are_shown_but_not_asked_by_default(user, github, clock, tmp_path):
    files = {"feed.py": FEED, "docs/CODEOWNERS": "* @reviewer\n"}
    github.host(make_repository(tmp_path / "shop", files))

    user.run(SLUG)

    assert owners_by_file(user) == {"feed.py": ("reviewer",)}
    assert github.pulls[0]["reviewers"] == []


def test_real_gitea_asks_users_and_teams_by_its_own_rules(
    user, tmp_path, monkeypatch, clock, prefer
):
    # Gitea asks owners too, but not those of a line after a BOM, so these are our requests.
    rules = "\ufeff.*\\\\.py @gone @ann @acme/outside @acme/web\r\n!auth/.* @example\r\n"
    files = CODE | {".gitea/CODEOWNERS": rules, ".github/CODEOWNERS": "* @unread\n"}
    with gitea_server.serving(tmp_path / "gitea") as gitea:
        monkeypatch.setenv("GITHUB_API_URL", gitea.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
        own = gitea.host(make_repository(tmp_path / "shop", files), "shop")
        gitea.add_user("ann")
        gitea.call("POST", "/orgs", username="acme")
        gitea.call("POST", f"/repos/{own}/transfer", new_owner="acme")
        for team in ("web", "outside"):
            units = ["repo.code", "repo.pulls"]
            gitea.call("POST", "/orgs/acme/teams", name=team, permission="write", units=units)
        gitea.call("PUT", "/repos/acme/shop/teams/web")
        gitea.call("PUT", "/repos/acme/shop/collaborators/ann", permission="write")
        prefer(pr_code_owners=True)

        fixes = user.run("acme/shop")

        pulls = gitea.call("GET", "/repos/acme/shop/pulls").json()
        asked = {
            "feed.py" in pull["title"]: sorted(
                one["team"]["name"] if one["team"] else one["user"]["login"]
                for one in gitea.call(
                    "GET", f"/repos/acme/shop/pulls/{pull['number']}/reviews"
                ).json()
            )
            for pull in pulls
        }
    assert fixes.outcomes == [Outcome.PR_CREATED] * 2
    assert fixes.about("feed.py").reason.endswith("review by gone, acme/outside, example")
    assert asked == {True: ["ann", "web"], False: ["ann", "web"]}


def test_rows_follow_the_file_on_the_base(user, tmp_path):
    shop = make_repository(tmp_path / "shop", CODE | {"CODEOWNERS": "* @ann\nauth/ @acme/iam\n"})
    user.triage(shop)
    assert owners_by_file(user) == {"feed.py": ("ann",), "auth/pin.py": ("acme/iam",)}

    commit(shop, {"CODEOWNERS": "/feed.py @bob\n"})
    (shop / "CODEOWNERS").write_text("* @uncommitted\n")
    cypherfix("repo", "add", shop)

    assert owners_by_file(user) == {"feed.py": ("bob",), "auth/pin.py": ()}


def test_owner_is_shown_and_filtered_by_everywhere(user, tmp_path):
    files = CODE | {".gitea/CODEOWNERS": "feed.py @ann\nauth/.* @Acme/IAM\n"}
    user.triage(make_repository(tmp_path / "shop", files))

    (found,) = library.list_remediations(owner="@acme/iam")
    assert (found.files, found.owners) == (("auth/pin.py",), ("Acme/IAM",))
    listed = cypherfix("list", "--owner", "ACME/iam").stdout
    assert "Acme/IAM" in listed
    assert "feed.py" not in listed
    assert "there are acme/iam and ann" in cypherfix("list", "--owner", "acme", status=2).stderr
    headers = {"Authorization": f"Bearer {tokens.create(user.home, 'tester')}"}
    with TestClient(create_app(user.home), headers=headers) as api:
        assert api.get("/api/projects/default/owners").json() == ["acme/iam", "ann"]
        exported = api.get("/api/projects/default/export", params={"owner": "ann"}).text
    assert [row["owners"] for row in csv.DictReader(io.StringIO(exported))] == ["ann"]
