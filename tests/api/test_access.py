"""Who may use the REST API, and what they may send."""

import re

import pytest
from fastapi.testclient import TestClient
from pydantic import BaseModel

from cypherfix.api import middleware
from cypherfix.api.access import InProject
from cypherfix.api.app import create_app
from cypherfix.service.server import tokens
from cypherfix_core import errors
from tests.cli.terminal import answer, cypherfix

KEY = "internal-key-for-tests"


class Note(BaseModel):
    count: int


@pytest.fixture
def stranger(home):
    """The application, with routes added that do nothing to protect themselves."""
    app = create_app(home)

    @app.post("/api/notes")
    def note(note: Note):
        return note

    @app.get("/api/where")
    @app.get("/api/where/{projectId}")
    def where(context: InProject):
        return [context.project.id, context.who]

    @app.get("/api/failure/{kind}")
    def fail(kind: str):
        raise getattr(errors, kind, KeyError)("the first line\nand the second")

    return TestClient(app, raise_server_exceptions=False)


@pytest.fixture
def member(stranger, home):
    stranger.headers.update(bearer(tokens.create(home, "member")))
    return stranger


@pytest.fixture
def browser(stranger, home):
    arrived = stranger.get(tokens.sign_in_link("", tokens.create(home, "reviewer"))).url
    stranger.headers["X-Page-Key"] = arrived.fragment.removeprefix("pageKey=")
    return stranger


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_every_route_but_health_refuses_a_stranger(stranger):
    paths = stranger.app.openapi()["paths"]
    asked = [(method, path) for path in paths for method in paths[path]]

    for method, path in [*asked, ("get", "/openapi.json"), ("get", "/no-such-page")]:
        reply = stranger.request(method, re.sub(r"\{\w+\}", "x", path))
        assert reply.status_code == (200 if path == "/health" else 401), path
    assert "security" not in paths["/health"]["get"]
    assert paths["/api/me"]["get"]["security"] == [{"token": []}]


@pytest.mark.parametrize("value", [b"Bearer", b"Bearer cfx_0", b"Basic eDp5", b"Bearer \xff\xfe"])
def test_wrong_token_is_refused(member, value):
    reply = member.get("/api/me", headers={"Authorization": value})
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_token_works_until_revoked_and_is_never_stored(stranger, home):
    secret = cypherfix("token", "create", "ci").stdout.strip()

    me = stranger.get("/api/me", headers=bearer(secret)).json()
    assert me == {"name": "ci", "projectId": None}
    assert [row["name"] for row in answer("token", "list")["tokens"]] == ["ci"]
    assert not any(secret.encode() in file.read_bytes() for file in home.root.glob("*.db*"))
    cypherfix("token", "revoke", "ci")
    assert stranger.get("/api/me", headers=bearer(secret)).status_code == 401


def test_token_names_are_unique_and_cannot_pass_for_redamon(home):
    tokens.create(home, "ci")
    with pytest.raises(errors.ConflictError):
        tokens.create(home, "ci")
    with pytest.raises(errors.NotFoundError):
        tokens.revoke(home, "other")
    for name in ("", "redamon:service", "a\nb", "x" * 65):
        with pytest.raises(errors.InputError, match="name is up to"):
            tokens.create(home, name)


def test_limited_token_finds_no_other_project(stranger):
    stranger.headers.update(bearer(answer("token", "create", "ci", "--project", "shop")["token"]))

    assert stranger.get("/api/where/shop?projectId=bank").json() == ["shop", "ci"]
    assert stranger.get("/api/where?projectId=shop").json() == ["shop", "ci"]
    assert stranger.get("/api/where/bank?projectId=shop").status_code == 404
    assert stranger.get("/api/where?projectId=bank").status_code == 404


@pytest.mark.parametrize("query", ["", "projectId=", "projectId=..", "projectId=a%00"])
def test_malformed_project_id_is_refused(member, query):
    reply = member.get(f"/api/where?{query}")
    assert reply.status_code == 400
    assert "projectId" in reply.json()["error"]


def test_link_signs_in_and_takes_the_token_out_of_the_address(stranger, home):
    assert stranger.get("/sign-in?token=cfx_0").status_code == 401
    in_browser = stranger.get("/sign-in?token=cfx_0", headers={"Accept": "text/html"})
    assert (in_browser.url.path, in_browser.url.fragment) == ("/", "link-refused")
    assert not stranger.cookies

    reply = stranger.get(tokens.sign_in_link("", tokens.create(home, "reviewer")))

    address, key = str(reply.url).split("#pageKey=")
    stranger.headers["X-Page-Key"] = key
    assert (reply.status_code, address) == (200, "http://testserver/")
    assert {"HttpOnly", "SameSite=strict"} < set(reply.history[0].headers["Set-Cookie"].split("; "))
    assert stranger.get("/api/me").json()["name"] == "reviewer"
    assert stranger.post("/api/sign-out").status_code == 204
    assert stranger.get("/api/me").status_code == 401


def test_cookie_that_another_port_receives_is_of_no_use(browser):
    key = browser.headers.pop("X-Page-Key")
    (cookie,) = browser.cookies.values()
    assert browser.get("/api/me", params={"pageKey": key}).status_code == 200

    assert browser.get("/api/me", headers=bearer(cookie)).status_code == 401
    for guess in ("", "é", key[::-1], cookie):
        assert browser.get("/api/me", params={"pageKey": guess}).status_code == 401
    browser.cookies.clear()
    assert browser.get("/api/me", params={"pageKey": key}).status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://testserver", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://testserver:3000"}, 403),
        ({"Origin": "http://testserver.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://rebound.example", "Host": "rebound.example"}, 401),
    ],
)
def test_cookie_serves_only_our_own_page(browser, headers, status):
    reply = browser.post("/api/notes", json={"count": 1}, headers=headers)
    assert reply.status_code == status
    assert "Access-Control-Allow-Origin" not in reply.headers
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_internal_key_opens_only_redamons_routes(stranger, monkeypatch):
    def is_let_in(key, path="/api/remediations?projectId=shop"):
        return stranger.get(path, headers={"X-Internal-Key": key}).status_code != 401

    assert not is_let_in("")
    monkeypatch.setenv("INTERNAL_API_KEY", "changeme")
    assert not is_let_in("changeme")
    monkeypatch.setenv("INTERNAL_API_KEY", KEY)
    assert is_let_in(KEY)
    assert not is_let_in(KEY[:-1])
    assert not is_let_in(KEY, "/api/projects")


@pytest.mark.parametrize("is_declared", [True, False])
def test_oversized_body_is_refused(member, is_declared):
    body = b" " * (middleware.BODY_BYTES + 1)
    reply = member.post("/api/notes", content=body if is_declared else iter([body]))
    assert reply.status_code == 413
    assert reply.json() == {"error": "body: larger than the limit of 16 MiB"}


@pytest.mark.parametrize(
    "body",
    [b'{"count": "hunter2"}', b'{"hunter2', b"\xff\xfehunter2", b"[" * 100_000],
    ids=["type", "cut", "bytes", "depth"],
)
def test_bad_body_is_refused_and_not_repeated(member, body):
    reply = member.post("/api/notes", content=body, headers={"Content-Type": "application/json"})
    assert reply.status_code == 400
    assert "body" in reply.json()["error"]
    assert "hunter2" not in reply.text


@pytest.mark.parametrize(
    ("kind", "status"),
    [("NotFoundError", 404), ("ConflictError", 409), ("InputError", 400), ("CypherFixError", 502)],
)
def test_error_is_one_line_with_its_status(member, kind, status):
    reply = member.get(f"/api/failure/{kind}")
    assert reply.status_code == status
    assert reply.json() == {"error": "the first line | and the second"}


def test_fault_of_ours_shows_only_its_kind(member):
    reply = member.get("/api/failure/unforeseen")
    assert reply.status_code == 500
    assert reply.json() == {"error": "an internal error (KeyError); see the server's log"}
