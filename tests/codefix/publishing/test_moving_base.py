"""What `sync` does about a pull request once its base has moved."""

import base64
import json

import pytest
from filelock import FileLock

from codefix.git import mirror
from codefix.publishing.pull_requests import PullRequests
from codefix.publishing.queue import publishing_lock
from cypherfix.service.fixes.follow_up import catch_up
from cypherfix_core.records.campaigns import Outcome, Status
from tests import gitea_server
from tests.cli.terminal import cypherfix
from tests.codefix.campaigns import ThreadExecutor, User
from tests.codefix.publishing.test_branches import pinned
from tests.codefix.publishing.test_follow_up import standing, sync
from tests.github_stand_in import SLUG
from tests.repositories import CLIENT, FEED, blob, commit, git, make_repository

CONFLICTING = FEED.replace("def titles(text):", "def titles(text: str):")
FIXED = FEED.replace("yaml.load(text, Loader=yaml.Loader)", "list(yaml.safe_load(text))")
STILL_FLAWED = FEED.replace("Loader=yaml.Loader)", "Loader=yaml.Loader) or []")


@pytest.fixture
def push(github, tmp_path):
    """Commits to a branch on the forge, as a person."""

    def push(files, branch="main"):
        git(tmp_path / "shop", "fetch", "--quiet", str(github.bare), branch)
        git(tmp_path / "shop", "switch", "--quiet", "--detach", "FETCH_HEAD")
        made = commit(tmp_path / "shop", files)
        git(tmp_path / "shop", "push", "--quiet", str(github.bare), f"HEAD:{branch}")
        return made

    return push


def redo(user, **options):
    ((how, ready),) = sync(user).ready.items()
    return user.fix(ready, how.mode, **options)


def is_quiet(summary):
    return not (summary.ready or summary.closed or summary.outdated or summary.problems)


def test_conflict_is_redone_but_what_git_merges_is_left(user, github, shop, push, monkeypatch):
    monkeypatch.setattr(mirror, "DEPTH", 2)  # so that the mirrors lack the history in between
    (first,) = user.run(SLUG).values()
    for number in range(3):
        push({"feed.py": f"{FEED}\n\n# {number}\n"})
    assert is_quiet(sync(user))

    tip = push({"feed.py": CONFLICTING})
    (again,) = redo(user).values()

    assert (again.pr_url, git(github.bare, "rev-parse", f"{again.branch}^")) == (first.pr_url, tip)
    assert again.verdict.checks
    assert is_quiet(sync(user))


def test_shared_pull_request_is_redone_with_all_its_changes(user, github, tangled_shop, push):
    user.run(SLUG)
    push({"client.py": CLIENT.replace("(url):", "(url: str):")})

    first, second = redo(user).values()

    assert first.pr_url == second.pr_url
    assert git(github.bare, "rev-list", "--count", f"main..{first.branch}") == "2"


def test_what_cannot_be_redone_is_said_once_and_closed_when_fixed(user, github, shop, push):
    (first,) = user.run(SLUG).values()
    push({"feed.py": STILL_FLAWED})

    (fix,) = redo(user).values()

    assert fix.reason == "the reported code is no longer on main"
    assert [is_quiet(sync(user)) for _ in range(2)] == [True] * 2
    assert github.pulls[0]["state"] == "open"
    assert github.requests.count(("POST", f"/repos/{SLUG}/issues/1/comments", 201)) == 1
    push({"feed.py": FIXED})
    assert sync(user).closed == [first.pr_url]


def test_our_closing_is_no_dismissal_here_or_in_another_store(user, github, shop, push, tmp_path):
    (first,) = user.run(SLUG).values()
    push({"feed.py": FIXED})

    assert f"Closed {first.pr_url}: its findings were fixed" in cypherfix("sync").stdout
    assert is_quiet(sync(user))
    assert standing(user) == [("resolved", "closed")]

    user.triage(SLUG)
    push({"feed.py": FEED})
    for anyone in (User(tmp_path / "another state"), user):
        with anyone.context() as context:
            (back,) = catch_up(context, anyone.triage(SLUG))
        assert back.status is Status.PENDING
    assert user.fix().outcomes == [Outcome.PR_CREATED]
    assert [pull["state"] for pull in github.pulls] == ["closed", "open"]


def test_one_that_a_person_reopens_stays_open(user, github, shop, push):
    user.run(SLUG)
    push({"feed.py": FIXED})
    sync(user)
    github.pulls[0]["state"] = "open"

    assert is_quiet(sync(user))
    assert standing(user) == [("pr_created", "open")]


def test_code_that_has_only_moved_is_not_taken_for_fixed(user, github, shop, push):
    user.run(SLUG)
    push({"feed.py": "from reader import titles\n", "reader.py": FEED})

    assert sync(user).closed == []


@pytest.mark.parametrize("evidence", ["a later report", "the same patch"])
def test_other_scanners_finding_is_gone_only_on_evidence(
    user, github, shop, push, tmp_path, evidence
):
    def semgrep(*results):
        scanned = {"results": results, "errors": [], "paths": {"scanned": ["feed.py"]}}
        (tmp_path / "semgrep.json").write_text(json.dumps(scanned))
        return tmp_path / "semgrep.json"

    result = {
        "check_id": "python.lang.security.deserialization.avoid-pyyaml-load.avoid-pyyaml-load",
        "path": "feed.py",
        "start": {"line": 5, "col": 12},
        "end": {"line": 5, "col": 47},
        "extra": {"message": "Unsafe YAML", "severity": "ERROR", "metadata": {}},
    }
    (fix,) = user.run(SLUG, semgrep(result)).values()
    push({"feed.py": FIXED})
    assert sync(user).closed == []

    if evidence == "a later report":
        user.triage(SLUG, semgrep())
    else:
        push({"feed.py": blob(github.bare, fix.branch, "feed.py")})
    assert sync(user).closed == [fix.pr_url]


def test_shared_pull_request_is_closed_only_when_none_is_needed(
    user, github, clock, push, tmp_path
):
    repository, report = pinned(tmp_path, 2, range(2))
    github.host(repository)
    shared = user.run(SLUG, report).about("pkg0")
    push({"requirements.txt": "pkg0==1.2\npkg1==1.0\n"})

    assert redo(user).outcomes == [Outcome.NO_FIX, Outcome.PR_CREATED]
    assert blob(github.bare, shared.branch, "requirements.txt") == b"pkg0==1.2\npkg1==1.1\n"
    push({"requirements.txt": "pkg0==1.2\npkg1==1.3\n"})
    assert sync(user).closed == [shared.pr_url]
    assert Status.DISMISSED not in {one.status for one in user.store.remediations.all()}


def test_pull_request_with_a_persons_commit_is_neither_redone_nor_closed(user, github, shop, push):
    (fix,) = user.run(SLUG).values()
    push({"README": "mine"}, fix.branch)

    for text in (CONFLICTING, FIXED):
        push({"feed.py": text})
        assert is_quiet(sync(user))
    assert github.pulls[0]["state"] == "open"


def test_commit_pushed_while_it_is_being_redone_survives(user, github, shop, push):
    (first,) = user.run(SLUG).values()
    push({"feed.py": CONFLICTING})
    theirs = []

    class Racing(ThreadExecutor):
        async def publish(self, *arguments):
            theirs.append(push({"README": "mine"}, first.branch))
            return await super().publish(*arguments)

    (fix,) = redo(user, executor=Racing).values()

    assert (fix.outcome, "someone else has pushed" in fix.reason) == (Outcome.SKIPPED, True)
    assert [git(github.bare, "rev-parse", first.branch)] == theirs
    assert is_quiet(sync(user))


def test_commit_pushed_while_it_is_being_closed_reopens_it(user, github, shop, push, monkeypatch):
    (fix,) = user.run(SLUG).values()
    push({"feed.py": FIXED})
    body, withdraw = github.pulls[0]["body"], PullRequests.withdraw

    def racing(*arguments):
        push({"README": "mine"}, fix.branch)
        return withdraw(*arguments)

    monkeypatch.setattr(PullRequests, "withdraw", racing)

    assert is_quiet(sync(user))
    assert (github.pulls[0]["state"], github.pulls[0]["body"]) == ("open", body)


def test_closing_waits_for_a_campaign_and_for_a_limit(user, github, shop, push, clock):
    (fix,) = user.run(SLUG).values()
    push({"feed.py": FIXED})
    with FileLock(publishing_lock(user.home, user.store.repositories.all()[SLUG])):
        assert sync(user).closed == []
    github.limits = ["retry-after"]
    assert sync(user).wait

    clock.sleep(301)
    assert sync(user).closed == [fix.pr_url]


@pytest.mark.slow
def test_sync_command_says_once_what_it_could_not_redo(user, github, push, tmp_path):
    github.host(make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED}))
    fixes = user.run(SLUG)
    tip = push({"a.py": CONFLICTING, "b.py": STILL_FLAWED})

    first, second = (" ".join(cypherfix("sync").stdout.split()) for _ in range(2))

    assert git(github.bare, "rev-parse", fixes.about("a.py").branch + "^") == tip
    assert f"{fixes.about('b.py').pr_url} could not be made again: the reported code" in first
    assert (first.count("could not be made again"), second) == (1, "Nothing has changed.")


def test_real_gitea_has_one_redone_and_one_closed(user, tmp_path, monkeypatch, clock):
    with gitea_server.serving(tmp_path / "gitea") as gitea:
        monkeypatch.setenv("GITHUB_API_URL", gitea.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
        slug = gitea.host(make_repository(tmp_path / "shop", {"a.py": FEED, "b.py": FEED}), "shop")
        fixes = user.run(slug)
        kept, closed = (fixes.about(path).pr_url.rpartition("/")[2] for path in ("a.py", "b.py"))

        def get(route):
            return gitea.call("GET", f"/repos/{slug}/{route}").json()

        for path, text in {"a.py": CONFLICTING, "b.py": FIXED}.items():
            new = {"content": base64.b64encode(text.encode()).decode(), "message": "Work"}
            sha = get(f"contents/{path}")["sha"]
            gitea.call("PUT", f"/repos/{slug}/contents/{path}", sha=sha, **new)

        assert redo(user).outcomes == [Outcome.PR_CREATED]

        gitea.call("PATCH", f"/repos/{slug}/pulls/{kept}", title="Ready")
        merge = f"/repos/{slug}/pulls/{kept}/merge"
        gitea_server.until(lambda: gitea.call("POST", merge, Do="merge"))
        assert is_quiet(sync(user))
        assert sorted(standing(user)) == [("resolved", "closed"), ("resolved", "merged")]
        (comment,) = get(f"issues/{closed}/comments")
        assert "fixed another way" in comment["body"]
