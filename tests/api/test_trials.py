"""A connection's test passes only on an answer of that service."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from cypherfix_core.llm import retries

SHOP = "/api/projects/shop"
PAGES = [
    ("text/html", b"<html>Sign in to the guest network</html>"),
    ("application/json", b'{"status": "ok"}'),
    ("application/json", b"[]"),
    ("text/event-stream", b'data: {"status": "ok"}\n\n'),
    ("text/plain", b""),
]
MODELS = {
    "claude-m": ("anthropicBaseUrl", "anthropicApiKey"),
    "gpt-m": ("openaiBaseUrl", "openaiApiKey"),
    "openai_compat/m": ("openaiCompatBaseUrl", "openaiCompatApiKey"),
    "bedrock/m": ("awsEndpointUrlBedrockRuntime", "awsBearerTokenBedrock"),
}


@contextmanager
def answering(kind, body):
    class Handler(BaseHTTPRequestHandler):
        timeout = 0.1  # Bolt's greeting has no end of line

        def handle_one_request(self):
            try:
                self.request.recv(1 << 20)
                self.request.recv(1 << 20)
            except TimeoutError:
                pass
            head = f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n"
            self.wfile.write(head.encode() + body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(params=PAGES, ids=lambda page: page[0])
def place(request):
    with answering(*request.param) as place:
        yield place


def tried(api, service, **settings):
    api.post("/api/projects", json={"id": "shop", **settings}).raise_for_status()
    return api.post(f"{SHOP}/connections/{service}/test").raise_for_status().json()


@pytest.mark.parametrize("repository", ["", "example/shop"])
def test_any_page_is_not_a_forge(api, place, repository):
    forge = {"githubApiUrl": f"http://{place}", "cypherfixGithubToken": "a-token"}

    trial = tried(api, "forge", cypherfixDefaultRepo=repository, **forge)

    assert not trial["works"]
    assert "is not GitHub's API" in trial["detail"]


def test_any_page_is_not_neo4j(api, place):
    trial = tried(api, "neo4j", neo4jUri=f"bolt://{place}", neo4jPassword="a-password")

    assert not trial["works"]
    assert "Bolt" in trial["detail"]


@pytest.mark.parametrize("model", MODELS)
def test_any_page_is_not_a_model(api, place, model, monkeypatch):
    monkeypatch.setattr(retries, "attempts_for", lambda *_: 1)  # spares the pauses between them
    address, key = MODELS[model]

    trial = tried(api, "model", cypherfixLlmModel=model, **{address: f"http://{place}", key: "key"})

    assert not trial["works"]
    assert model in trial["detail"]
