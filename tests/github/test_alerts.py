from copy import deepcopy

import pytest

from cypherfix.service.setup import organisations, repositories
from cypherfix.service.triaging.alerts import read_alerts
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.errors import CypherFixError, InputError
from tests import github_stand_in
from tests.codefix.publishing.test_app import KEY, pem
from tests.github_stand_in import SLUG
from tests.repositories import git, make_repository

FILES = {"requirements.txt": "PyYAML==5.3\n", "feed.py": "import yaml\nyaml.load(x)\n"}


@pytest.fixture
def shop(github, clock, tmp_path):
    """Has code to clone, and one alert of each kind."""
    github.host(make_repository(tmp_path / "shop", FILES))
    shop = github.add_repository(SLUG)
    shop.depends_on()
    shop.is_flagged()
    return shop


@pytest.fixture
def wiki(github, clock):
    """Has two pages of each kind."""
    wiki = github.add_repository("example/wiki")
    for number in range(101):
        wiki.depends_on(f"package{number}")
        wiki.is_flagged(f"py/rule{number}")
    return wiki


def places(reports):
    return [(one.repository, str(one.location)) for report in reports for one in report.findings]


def counts(reports):
    return [len(report.findings) for report in reports]


def test_named_repository_joins_the_project_with_its_open_alerts(context, shop):
    shop.depends_on("flask", state="dismissed")

    reports = read_alerts(context, "Example/Shop")

    assert places(reports) == [(SLUG, "requirements.txt:1"), (SLUG, "feed.py:2")]
    assert [(one.format, one.results) for one in reports] == [
        ("dependabot", 1),
        ("code_scanning", 1),
    ]
    assert context.store.repositories.all()[SLUG].default_branch == "main"


def test_every_page_is_read_and_no_alert_adds_a_repository(context, github, wiki):
    reports = read_alerts(context, "example")

    assert counts(reports) == [101, 101]
    assert {repository for repository, _ in places(reports)} == {None}
    said = "101 alerts of repositories that the project does not list: example/wiki"
    assert all(said in report.notes for report in reports)
    assert context.store.repositories.all() == {}
    assert len(github.requests) == 5


def test_feature_that_is_off_is_a_note_and_clean_repositories_are_not_cloned(context, github, shop):
    github.add_repository("example/clean")
    github.add_repository("example/unpaid", off=["dependabot", "code-scanning"])
    github.add_repository("example/unscanned", has_analysis=False)
    organisations.add(context, "example")

    assert [report.notes for report in read_alerts(context, "example")] == [
        ("1 repo with Dependabot alerts switched off: example/unpaid",),
        ("2 repos with code scanning alerts switched off: example/unpaid and example/unscanned",),
    ]
    assert list(context.trees) == [SLUG]


def changes(user, name):
    with user.context() as context:
        made = run_triage(context, [], github=[name]).changes
    return len(made.new), len(made.gone)


@pytest.mark.parametrize("first", [SLUG, "example"], ids=["listed", "unlisted"])
def test_closed_alerts_resolve_but_not_those_that_github_no_longer_shows(user, shop, first):
    assert changes(user, first) == (2, 0)
    shop.off = ["dependabot", "code-scanning"]
    assert changes(user, "example") == (0, 0)
    shop.off = []
    for (alert,) in shop.alerts.values():
        alert["state"] = "fixed"
    assert changes(user, "example") == (0, 2)


def test_repository_that_joins_the_project_has_its_alerts_once(user, shop):
    changes(user, "example")
    changes(user, SLUG)

    assert [one.repository for one in user.store.findings.open()] == [SLUG, SLUG]


def test_unlisted_repository_that_vanishes_stops_nothing_and_resolves_nothing(user, github):
    github.add_repository("example/wiki").depends_on()
    github.add_repository("example/blog").depends_on()
    assert changes(user, "example") == (2, 0)
    github.hosted.pop()

    assert changes(user, "example") == (0, 0)


def test_member_who_may_not_read_the_organisations_list_gets_the_projects(context, github, shop):
    organisations.add(context, "example")
    github.forbidden = ["/orgs/"]

    reports = read_alerts(context, "example")

    assert counts(reports) == [1, 1]
    assert "only the project's repositories were read" in reports[0].notes[0]


def test_users_repositories_are_asked_one_by_one(context, github, wiki):
    github.owners["example"] = "User"
    github.add_repository("example/old", archived=True)

    reports = read_alerts(context, "example")

    assert counts(reports) == [101, 101]
    assert "1 repo with Dependabot alerts switched off: example/old" in reports[0].notes


@pytest.mark.parametrize("name", ["example", "example/clean"])
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"forbidden": ["code-scanning"]}, "403 Resource not accessible"),
        ({"token": "another"}, "401 Bad credentials"),
        ({"is_down": True}, "503"),
        ({"hosted": [], "owners": {}}, "404 Not Found"),
        ({"read_limits": [None, "reset"]}, "rate limit is used up"),
    ],
)
def test_failure_is_never_taken_for_no_alerts(context, github, clock, name, trouble, cause):
    github.add_repository("example/clean")
    vars(github).update(deepcopy(trouble))

    with pytest.raises(CypherFixError, match=cause):
        read_alerts(context, name)
    assert context.store.repositories.all() == {}


def test_repository_that_the_credential_lost_is_not_taken_for_clean(context, github):
    github.add_repository("example/clean")
    organisations.add(context, "example")
    github.hosted.clear()

    with pytest.raises(CypherFixError, match="example/clean/dependabot/alerts: 404"):
        read_alerts(context, "example")


def test_missing_credential_is_named(context):
    with pytest.raises(InputError, match="set GITHUB_TOKEN"):
        read_alerts(context, "example")


def test_short_limit_is_waited_out_and_the_same_page_asked_again(context, github, clock, wiki):
    github.read_limits = [None, None, "retry-after", "unsaid"]

    assert counts(read_alerts(context, "example")) == [101, 101]
    assert (len(github.requests), github.offences) == (7, 0)


def test_link_leads_neither_to_another_server_nor_in_a_circle(context, github, wiki, tmp_path):
    with github_stand_in.serving(tmp_path / "elsewhere") as elsewhere:
        github.next_link = f"{elsewhere.api_url}/orgs/example/dependabot/alerts?after=MA=="
        with pytest.raises(CypherFixError, match="pages never end"):
            read_alerts(context, "example")

    assert elsewhere.requests == []


@pytest.mark.parametrize("account", ["Organization", "User"])
def test_app_lists_repositories_and_alerts(context, github, wiki, monkeypatch, account):
    github.owners["example"], github.apps["42"] = account, KEY.public_key()
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("GITHUB_APP_ID", "42")
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", pem(KEY))

    assert counts(read_alerts(context, "example")) == [101, 101]
    assert len(organisations.add(context, "example").new) == len(github.grants) == 1


@pytest.mark.parametrize("name", [SLUG, "example"])
@pytest.mark.parametrize(("base", "stored"), [("main", 2), ("release", 0)])
def test_alerts_count_only_if_the_base_is_the_default_branch(
    user, github, shop, name, base, stored
):
    git(github.bare, "branch", "release", "main")
    with user.context() as context:
        repositories.add(context, SLUG, branch=base)

    assert changes(user, name) == (stored, 0)
    assert len(user.store.findings.open()) == stored


def test_alerts_closed_on_the_default_branch_resolve_nothing_on_another(user, github, shop):
    assert changes(user, SLUG) == (2, 0)
    git(github.bare, "branch", "release", "main")
    with user.context() as context:
        repositories.add(context, SLUG, branch="release")
    for (alert,) in shop.alerts.values():
        alert["state"] = "fixed"

    assert changes(user, SLUG) == (0, 0)
