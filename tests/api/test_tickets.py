"""Who may open a socket."""

import time

import jwt
import pytest
from fastapi import WebSocket
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from cypherfix.api.access import socket_caller
from cypherfix.api.app import create_app
from cypherfix.service.server import tokens
from tests.api.servers import TICKET_SECRET

HOLDER = ["redamon:u1", "shop", "u1"]


@pytest.fixture
def client(home, monkeypatch):
    monkeypatch.setenv("AGENT_WS_TICKET_SECRET", TICKET_SECRET)
    app = create_app(home)

    @app.websocket("/ws/who")
    async def who(websocket: WebSocket):
        if caller := await socket_caller(websocket, "cypherfix-triage"):
            await websocket.accept()
            await websocket.send_json([caller.name, caller.project_id, caller.user])
            async for text in websocket.iter_text():
                await websocket.send_text(text)

    return TestClient(app)


def ticket(key=TICKET_SECRET, algorithm="HS256", age=0, **changes):
    made = int(time.time()) - age
    claims = {"sub": "u1", "pid": "shop", "sid": "s1", "iat": made, "exp": made + 60} | changes
    return jwt.encode({k: v for k, v in claims.items() if v is not None}, key, algorithm)


def admitted(client, ticket=None, **headers):
    query = "" if ticket is None else f"?ticket={ticket}"
    try:
        with client.websocket_connect(f"/ws/who{query}", headers=headers) as socket:
            return socket.receive_json()
    except WebSocketDisconnect as refusal:
        return refusal.code


@pytest.mark.parametrize("claims", [{}, {"aud": "cypherfix-triage"}, {"age": 75}, {"age": -20}])
def test_ticket_of_either_form_names_the_caller(client, claims):
    assert admitted(client, ticket(**claims)) == HOLDER


def test_log_names_both_users_of_a_ticket(client):
    assert admitted(client, ticket(act="u2")) == ["redamon:u1 (by u2)", "shop", "u1"]


@pytest.mark.parametrize(
    "flaw",
    [
        {"aud": "cypherfix-codefix"},
        {"age": 95},
        {"exp": None},
        {"pid": None},
        {"pid": ""},
        {"pid": ["shop"]},
        {"sub": ""},
        {"key": TICKET_SECRET[::-1]},
        {"key": None, "algorithm": "none"},
    ],
    ids=str,
)
def test_flawed_ticket_is_refused(client, flaw):
    assert admitted(client, ticket(**flaw)) == 1008


@pytest.mark.parametrize("text", [None, "", "a.b.c", "%ff%00"])
def test_socket_without_a_ticket_or_token_is_refused(client, text):
    assert admitted(client, text) == 1008


@pytest.mark.filterwarnings("ignore:The HMAC key")
@pytest.mark.parametrize("secret", ["", "changeme"])
def test_no_ticket_counts_without_a_secret(client, monkeypatch, secret):
    monkeypatch.setenv("AGENT_WS_TICKET_SECRET", secret)
    assert admitted(client, ticket(key="changeme")) == 1008


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ("http://testserver:3000", HOLDER),
        ("http://localhost:3000", HOLDER),
        ("http://localhost:300", 1008),
        ("http://testserver.example", 1008),
        ("http://[", 1008),
        ("null", 1008),
    ],
)
def test_ticket_follows_redamons_origin_rules(client, origin, expected):
    assert admitted(client, ticket(), origin=origin) == expected


def test_listed_origins_replace_the_usual_ones(client, monkeypatch):
    monkeypatch.setenv("AGENT_CORS_ORIGINS", "https://a.example, https://b.example")

    assert admitted(client, ticket(), origin="https://b.example") == HOLDER
    assert admitted(client, ticket(), origin="http://localhost:3000") == 1008


def test_cookie_opens_a_socket_only_from_our_own_page(client, home):
    arrived = client.get(tokens.sign_in_link("", tokens.create(home, "reviewer"))).url
    assert admitted(client, origin="http://testserver") == 1008
    client.headers["X-Page-Key"] = arrived.fragment.removeprefix("pageKey=")

    assert admitted(client, origin="http://testserver") == ["reviewer", None, None]
    assert admitted(client, origin="http://testserver:3000") == 1008
    assert admitted(client, "a.b.c", origin="http://testserver:3000") == 1008


def test_revoking_a_token_closes_its_sockets_and_no_others(client, home):
    def connect(name):
        headers = {"Authorization": f"Bearer {tokens.create(home, name)}"}
        return client.websocket_connect("/ws/who", headers=headers)

    with client, connect("staying") as staying, connect("leaving") as leaving:
        assert [one.receive_json()[0] for one in (staying, leaving)] == ["staying", "leaving"]
        tokens.revoke(home, "leaving")

        with pytest.raises(WebSocketDisconnect) as closed:
            leaving.receive_text()
        staying.send_text("still here")
        assert (closed.value.code, staying.receive_text()) == (1008, "still here")
