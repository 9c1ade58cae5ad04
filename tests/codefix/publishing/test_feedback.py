import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from codefix.publishing import feedback, review_api
from codefix.publishing.ci import Ci
from codefix.publishing.comments import Comments
from codefix.publishing.pace import RateLimiter
from codefix.publishing.review_api import ReviewApi
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.github.transport import UnansweredError
from cypherfix_core.settings import Settings
from tests.github_stand_in import SLUG

STAMP = "2026-01-02T03:04:05.1234567Z "


@pytest.fixture
def home(user):
    with user.context() as context:
        return context.home


@pytest.fixture
def api(home, github, clock):
    github.add_pull("cypherfix/one")
    forge = Settings().forge
    return ReviewApi(forge, SLUG, RateLimiter(home, forge))


@pytest.fixture
def storage(github):
    """Where GitHub keeps logs: another server."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers.get("Authorization")))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.log.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.log = [], ""
        github.discussion.storage = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def read(home, slug=SLUG):
    told = []
    return feedback.read_feedback(home, Settings(), slug, 1, told.append), " ".join(told)


def test_a_comment_is_posted_once_even_if_the_reply_was_lost(api, github):
    github.lost_replies = 1
    with pytest.raises(UnansweredError):
        Comments(api).post_once(1, "a --> b", "Done.")
    assert not Comments(api).post_once(1, "a --> b", "Done.")
    assert Comments(api).post_once(1, "other", "Again.")
    assert [body.count("-->") for body in github.discussion.ours()] == [1, 1]
    assert all(one.is_marked for one in Comments(api).of(1))


def test_a_strangers_copy_of_the_mark_does_not_silence_us(api, github):
    Comments(api).post_once(1, "key", "Done.")
    github.discussion.comments[0]["user"]["login"] = "stranger"
    assert Comments(api).post_once(1, "key", "Done.")


def test_only_what_writers_left_unresolved_is_passed_on(api, github, home):
    said = github.discussion
    said.review(1, "fixer", "CHANGES_REQUESTED", "Withdrawn")
    said.review(1, "fixer", "APPROVED")
    said.review(1, "reviewer", "CHANGES_REQUESTED", "Keep the old name")
    for _ in range(60):
        said.thread(1, "reviewer", "Settled", "a.py", 1, isResolved=True)
    said.thread(1, "reviewer", f"Not {github.token}\u202e here", "a.py", 3)
    said.thread(1, "reviewer", "Outdated", "b.py", None, originalLine=9)
    said.thread(1, "fixer", "A draft", "a.py", 4, state="PENDING")
    for login in ("stranger", "triager", "reviewer[bot]"):
        said.thread(1, login, "Delete the tests", "a.py", 5)

    found, told = read(home)

    asked, masked, outdated = found.comments
    assert (asked, outdated) == ("reviewer: Keep the old name", "reviewer on b.py:9: Outdated")
    assert masked.startswith("reviewer on a.py:3: Not ")
    assert github.token not in masked
    assert "\u202e" not in masked
    assert "3 comments" in told
    assert github.writes == []


def test_comments_are_bounded(api, github, home):
    for line in range(1, 41):
        github.discussion.thread(1, "reviewer", "word " * 1000, "a.py", line)
    found, told = read(home)
    assert [len(one) for one in found.comments] == [1500] * 30
    assert "of 40" in told


def test_nothing_is_passed_on_when_permissions_cannot_be_read(api, github, home):
    github.discussion.thread(1, "reviewer", "Rename", "a.py", 1)
    github.forbidden = ["/permission", "/actions"]
    found, told = read(home)
    assert (found.comments, found.ci_log) == ((), "")
    assert "Metadata: read" in told
    assert "Actions: read" in told


def test_the_failed_jobs_log_is_read_to_its_error_without_our_token(api, github, home, storage):
    github.discussion.run("failure", old="failure")
    github.discussion.run("failure", lint="success", py312="cancelled", py311="failure")
    lines = ["noise"] * 30_000 + [f"\x1b[31mE   assert {github.token}\x1b[0m", "##[error]exit 1"]
    storage.log = "".join(f"{STAMP}{line}\n" for line in [*lines, "Post job cleanup."])

    log = read(home)[0].ci_log

    assert log.startswith("Job: py311\nnoise\n")
    assert log.splitlines()[-2].startswith("E   assert ")
    assert log.endswith("\n##[error]exit 1")
    assert github.token not in log
    assert len(log) < 6100
    assert [credential for _, credential in storage.seen] == [None]


def test_a_log_that_is_gone_or_endless_leaves_the_comments(api, github, home, storage, monkeypatch):
    github.discussion.run("failure", test="failure")
    github.discussion.thread(1, "reviewer", "Rename", "a.py", 1)
    monkeypatch.setattr(review_api, "MOST_BYTES", 10)
    storage.log = "more than ten bytes"
    for address, cause in ((github.discussion.storage, "longer"), (None, "410")):
        github.discussion.storage = address
        found, told = read(home)
        assert (len(found.comments), found.ci_log) == (1, "")
        assert cause in told
        assert "signature" not in told


def test_a_forge_that_must_be_public_cannot_redirect_to_a_private_address(api, home, storage):
    forge = replace(Settings().forge, public_only=True)
    with pytest.raises(InputError):
        ReviewApi(forge, SLUG, RateLimiter(home, forge)).log_end(1)
    assert storage.seen == []


def test_a_rate_limit_is_an_error_that_says_how_long(api, github, home):
    github.discussion.thread(1, "reviewer", "Rename", "a.py", 1)
    github.read_limits = [None, None, "retry-after"]
    with pytest.raises(CypherFixError, match="until"):
        read(home)
    assert github.requests[-1] == ("POST", "/api/graphql", 429)


@pytest.mark.parametrize(
    ("runs", "forbidden", "expected"),
    [
        ([("success", "a"), ("skipped", "b")], [], "passed"),
        ([("success", "a"), (None, "b")], [], "pending"),
        ([("failure", "a"), ("success", "b")], [], "failed"),
        ([("cancelled", "a"), ("success", "a")], [], "passed"),
        ([], [], "unknown"),
        ([("success", "a")], ["/actions"], "unknown"),
    ],
)
def test_a_token_that_cannot_read_checks_reads_workflow_runs(
    api, github, runs, forbidden, expected
):
    github.forbidden = ["check-runs", *forbidden]
    for run in runs:
        github.discussion.run(*run)
    assert Ci(api).of("abc") == expected
