"""The web app's files, and the routes that exist for its sake."""

import pytest
from fastapi.testclient import TestClient

from cypherfix.api import pages
from cypherfix.api.app import create_app
from cypherfix.service.server import tokens


@pytest.fixture
def stranger(home):
    return TestClient(create_app(home))


@pytest.fixture
def built(tmp_path, monkeypatch):
    (tmp_path / "static/assets").mkdir(parents=True)
    (tmp_path / "static/index.html").write_text("<title>CypherFix</title>")
    (tmp_path / "static/assets/app-1a2b.js").write_text("start()")
    (tmp_path / "private").write_text("not for strangers")
    monkeypatch.setattr(pages, "STATIC", tmp_path / "static")


@pytest.mark.parametrize("path", ["/", "/projects/shop", "/projects/shop/campaigns/1"])
def test_every_view_is_the_page_under_a_strict_policy(built, stranger, path):
    reply = stranger.get(path)

    assert reply.text == "<title>CypherFix</title>"
    assert reply.headers["Cache-Control"] == "no-store"
    policy = reply.headers["Content-Security-Policy"].split("; ")
    assert {"default-src 'self'", "require-trusted-types-for 'script'"} <= set(policy)


def test_only_the_built_files_are_served(built, stranger):
    script = stranger.get("/assets/app-1a2b.js")

    assert (script.text, "immutable" in script.headers["Cache-Control"]) == ("start()", True)
    for name in ("old.js", "..%2F..%2Fprivate", "%2E%2E", "%00", "x" * 5000):
        assert stranger.get(f"/assets/{name}").status_code == 404


def test_without_the_app_the_page_says_why(stranger, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "STATIC", tmp_path / "absent")

    assert "built without Node.js" in stranger.get("/").text
    assert stranger.get("/assets/app.js").status_code == 404


def test_a_token_typed_into_the_page_signs_the_browser_in(stranger, home):
    bearing = {"Authorization": f"Bearer {tokens.create(home, 'reviewer')}"}

    assert stranger.post("/api/sign-in", headers={"Authorization": "Bearer x"}).status_code == 401
    reply = stranger.post("/api/sign-in", headers=bearing)
    assert reply.status_code == 204
    stranger.headers["X-Page-Key"] = reply.headers["X-Page-Key"]
    assert stranger.get("/api/me").json() == {"name": "reviewer", "projectId": None}
