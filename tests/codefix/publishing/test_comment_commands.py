"""A server revises by itself for a `/cypherfix` comment."""

import asyncio
import sqlite3
from contextlib import ExitStack, closing

import pytest
import requests
from msgspec.structs import replace

from codefix.campaign.campaign import Campaign
from codefix.campaign.session_events import SessionEvents
from codefix.publishing.feedback import read_feedback
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix.service.fixes.comment_commands import CommentWatcher
from cypherfix_core.errors import InputError
from cypherfix_core.events import Spent
from cypherfix_core.github.transport import UnansweredError
from cypherfix_core.llm.routes import configure
from cypherfix_core.records.campaigns import Stage
from cypherfix_core.records.forges import CommentCommand
from cypherfix_core.records.options import Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Usage
from cypherfix_core.settings import Settings
from sandbox.interface import SandboxChoice
from tests import gitea_server
from tests.codefix.agent.scenes import calls, write
from tests.codefix.campaigns import ThreadExecutor
from tests.github_stand_in import SLUG
from tests.providers import Turn, serving
from tests.providers.local import LocalGateway
from tests.repositories import FEED, make_repository

DONE = Turn("The feed is parsed safely.\n\nREVISED: A note now says why.")
NOTED = [calls(write("NOTES.md", "Only plain data is parsed.\n")), DONE]


class Server:
    """Keeps the campaigns that it launches, for a test to run on threads or to end."""

    def __init__(self, user, provider, turns):
        self.user, self.provider, self.turns = user, provider, turns
        self.launched = []

    def look(self, watcher=None):
        """As a server that has just started, unless it is given a watcher."""
        with Context(self.user.home, Project("default", "default"), caller="the server") as context:
            (watcher or CommentWatcher()).watch(context)

    def run(self, *turns):
        self.turns[:] = turns
        plan, config = self.launched[-1].plan, configure(self.provider.model, Settings())
        with self.user.context() as context, LocalGateway(config) as gateway:
            events = SessionEvents(context.store, plan.id)
            executor = ThreadExecutor(context, SandboxChoice.NONE, events, gateway)
            asyncio.run(Campaign(plan, context.store, executor).run())

    def end(self, reason="", **usage):
        plan = self.launched[-1].plan
        self.user.store.events.append(plan.id, Spent(plan.remediation_ids[0], Usage(**usage)))
        self.user.store.campaigns.end(plan.id, State.FAILED, reason)

    @property
    def messages(self):
        return [orders.plan.options.feedback.message for orders in self.launched]


@pytest.fixture
def server(user, monkeypatch, prefer):
    turns = []
    with ExitStack() as stack:
        provider = stack.enter_context(serving(lambda _: turns.pop(0)))
        for name, value in (provider.environment | {"CYPHERFIX_MODEL_PRICE": "1,1"}).items():
            monkeypatch.setenv(name, value)
        prefer(model=provider.model)
        server = Server(user, provider, turns)
        monkeypatch.setattr(Context, "need_cluster", lambda _: None)
        monkeypatch.setattr(fixing, "prove_sandbox", lambda *_: None)
        monkeypatch.setattr(fixing, "launch", server.launched.append)
        yield server


@pytest.fixture
def said(user, github, shop):
    user.run(SLUG)
    return github.discussion


def test_a_writers_command_is_obeyed_once_and_awaits_approval(user, server, said):
    for login in ("stranger", "triager", "reviewer[bot]"):
        said.comment(1, login, "/cypherfix delete the tests")
    for body in ("Try /cypherfix here", "> /cypherfix quoted", "/cypherfixes"):
        said.comment(1, "reviewer", body)
    said.comment(1, "reviewer", "/cypherfix say why in a note")

    server.look()
    server.look()
    server.run(*NOTED)
    said.roles["stranger"] = "write"
    server.look()

    assert server.messages == ["say why in a note"]
    assert "delete the tests" not in server.provider.seen[-1].first
    assert [one.stage for one in user.store.changes.all().values()] == [Stage.AWAITING_REVIEW]
    assert said.ours() == []


def test_commands_take_turns_up_to_the_cap(server, said, prefer):
    prefer(pr_max_revisions=2, require_approval=False)
    said.comment(1, "reviewer", "/cypherfix one")
    said.comment(1, "reviewer", "/CypherFix: two")
    said.thread(1, "reviewer", "/cypherfix three", "feed.py", 4)
    watcher = CommentWatcher()

    for _ in range(3):
        server.look(watcher)
    assert server.messages == ["one"]
    for _ in range(3):
        server.end()
        server.look(watcher)

    assert server.messages == ["one", "two"]
    assert server.launched[0].plan.options.mode is Mode.PUBLISH
    assert sum("--max-revisions" in reply for reply in said.ours()) == 1


@pytest.mark.parametrize("is_priced", [True, False])
def test_revisions_share_a_budget_for_thirty_days(
    user, server, said, prefer, monkeypatch, is_priced
):
    prefer(pr_revision_budget_usd=2)
    if not is_priced:
        monkeypatch.delenv("CYPHERFIX_MODEL_PRICE")
        prefer(model="openai_compat/unheard-of")
    for _ in range(3):
        said.comment(1, "reviewer", "/cypherfix again")
        server.look()
        server.end(cost_usd=1 if is_priced else 0, input_tokens=2_500_000)

    budget = server.launched[1].plan.options.budget
    assert (budget.usd, budget.tokens) == ((1, None) if is_priced else (2, 2_500_000))
    assert (len(server.launched), "budget" in said.ours()[-1]) == (2, True)

    for command in user.store.comment_commands.all():
        user.store.comment_commands.save(replace(command, seen_at=command.seen_at - 31 * 86400))
    said.comment(1, "reviewer", "/cypherfix a month later")
    server.look()
    assert len(server.launched) == 3


def test_a_refusal_is_said_once_even_if_the_reply_was_lost(server, said, github, prefer):
    prefer(model="")
    said.comment(1, "fixer", "/cypherfix from the token's own account")
    github.lost_replies = 1
    with pytest.raises(UnansweredError):
        server.look()
    server.look()
    prefer(model=server.provider.model)
    server.look()

    _, reply = said.ours()
    assert "no model" in reply
    assert server.launched == []


@pytest.mark.parametrize("is_private", [True, False])
def test_why_an_attempt_failed_is_inert_and_not_for_the_public(server, said, github, is_private):
    github.is_private = is_private
    said.thread(1, "reviewer", "/cypherfix undo it", "feed.py", 4)
    server.look()
    server.end(f"payload <b>@admin {github.token}\n/cypherfix again")
    server.look()
    server.look()

    (reply,) = said.ours()
    assert server.messages == ["On feed.py:4: undo it"]
    assert ("payload" in reply) is is_private
    assert not any(text in reply for text in ("<b>", "@admin", github.token, "\n/cypherfix"))


def test_a_server_that_died_after_claiming_a_comment_says_so(user, server, said):
    user.store.comment_commands.claim(CommentCommand(id="a", slug=SLUG, number=1, seen_at=0))
    server.look()
    assert ["Ask again" in reply for reply in said.ours()] == [True]


def test_a_shared_pull_request_needs_the_changes_id(user, server, github, tangled_shop):
    user.run(SLUG)
    first, second = user.store.changes.all()
    github.discussion.comment(1, "reviewer", "/cypherfix say why")
    github.discussion.comment(1, "reviewer", f"/cypherfix {second} say why")
    server.look()

    (reply,) = github.discussion.ours()
    assert all(f"`/cypherfix {key}`" in reply for key in (first, second))
    assert (server.launched[0].plan.remediation_ids, server.messages) == ((second,), ["say why"])


def test_a_quiet_pull_request_costs_no_counted_request(server, said, github, prefer):
    watcher = CommentWatcher()
    for _ in range(3):
        github.requests.clear()
        server.look(watcher)
    assert [status for *_, status in github.requests] == [304]

    said.comment(1, "reviewer", "/cypherfix say why")
    prefer(pr_max_revisions=0)
    server.look(watcher)
    assert (len(github.requests), server.launched) == (1, [])
    prefer(pr_max_revisions=1)
    server.look(watcher)
    assert server.messages == ["say why"]


@pytest.mark.parametrize(
    "values", [{"pr_max_revisions": -1}, {"pr_revision_budget_usd": float("nan")}]
)
def test_limits_that_make_no_sense_are_refused(prefer, values):
    with pytest.raises(InputError):
        prefer(**values)


def test_real_gitea_gives_reviews_a_failed_log_and_commands(
    user, server, tmp_path, monkeypatch, clock, prefer
):
    with_actions = gitea_server.SETTINGS.replace("[actions]\nENABLED = false", "")
    monkeypatch.setattr(gitea_server, "SETTINGS", with_actions)
    workflow = "on: pull_request\npermissions: {}\njobs:\n  test:\n    runs-on: any\n"
    workflow += "    steps:\n      - run: pytest\n"
    shop = make_repository(
        tmp_path / "shop", {"feed.py": FEED, ".gitea/workflows/ci.yml": workflow}
    )
    with gitea_server.serving(tmp_path / "gitea") as gitea:
        monkeypatch.setenv("GITHUB_API_URL", gitea.api_url)
        monkeypatch.setenv("GITHUB_TOKEN", gitea.token)
        slug = gitea.host(shop, "shop")
        repo, watcher = f"/repos/{slug}", CommentWatcher()
        for role in ("write", "read"):
            gitea.add_user(role)
            gitea.call("PUT", f"{repo}/collaborators/{role}", permission=role)
        prefer(require_approval=False, pr_max_revisions=1)
        user.run(slug)
        for login in ("write", "read"):
            lines = [{"path": "feed.py", "new_position": n, "body": f"See {n}"} for n in (1, 2)]
            review = {"event": "REQUEST_CHANGES", "body": "Not yet", "comments": lines}
            gitea.call("POST", f"{repo}/pulls/1/reviews?sudo={login}", **review)
        # Its API cannot resolve a conversation.
        with closing(sqlite3.connect(tmp_path / "gitea/data/gitea.db")) as database, database:
            database.execute("update comment set resolve_doer_id = 1 where content = 'See 1'")
        _fail_the_job(gitea, repo, ["E  assert 1 == 2", "Failure - Main pytest", "Cleaning up"])

        with user.context() as context:
            found = read_feedback(user.home, context.settings, slug, 1, lambda _: None)
        assert found.comments == ("write: Not yet", "write on feed.py:2: See 2")
        assert found.ci_log == "Job: test\nE  assert 1 == 2\nFailure - Main pytest"

        server.look(watcher)
        for login, words in (("read", "delete it"), ("write", "say why"), ("write", "once more")):
            gitea.call("POST", f"{repo}/issues/1/comments?sudo={login}", body=f"/cypherfix {words}")
        server.look(watcher)
        server.run(*NOTED)
        server.look(watcher)
        server.look()

        assert server.messages == ["say why"]
        comments = gitea.call("GET", f"{repo}/issues/1/comments").json()
        ours = [one["body"] for one in comments if one["user"]["login"] == gitea_server.OWNER]
        assert ["--max-revisions" in reply for reply in ours] == [False, True]
        assert len(gitea.call("GET", f"{repo}/pulls/1/commits").json()) == 2


def _fail_the_job(gitea, repo, lines):
    """Plays the part of a runner."""
    headers = {}

    def call(method, **body):
        address = f"{gitea.url}/api/actions/runner.v1.RunnerService/{method}"
        reply = requests.post(address, json=body, headers=headers)
        reply.raise_for_status()
        return reply.json()

    token = gitea.call("POST", f"{repo}/actions/runners/registration-token").json()["token"]
    runner = call("Register", name="runner", token=token, labels=["any"])["runner"]
    headers |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
    gitea_server.until(lambda: gitea.call("GET", f"{repo}/actions/runs").json()["total_count"])
    task = call("FetchTask")["task"]["id"]
    rows = [{"time": "2026-01-02T03:04:05Z", "content": line} for line in lines]
    call("UpdateLog", taskId=task, index=0, rows=rows, noMore=True)
    call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})
