"""The envelope, bad input, and who may follow what."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.websockets import WebSocketDisconnect

from cypherfix.api.sockets.protocol import parse
from cypherfix.service.server import tokens
from cypherfix_core.errors import InputError
from cypherfix_core.events import Thought
from tests.api.sockets.stage import RUN, say, types_before_pong, until
from tests.redamon_browser import ticket

SECRET = "a-secret-for-tickets-0123456789abcdef"
BAD_FRAMES = [
    ("{", "not valid JSON"),
    ("[" * 60_000, "not valid JSON"),
    ('{"type": "guidance", "message": "\\ud800"}', "not valid JSON"),
    ("[]", "is an object"),
    ('{"type": 7}', "is an object"),
    (b"{}", "binary"),
    (json.dumps({"type": "guidance", "message": "x" * 70_000}), "longer than 65536"),
    ('{"type": "stop", "payload": []}', "must be an object"),
    ('{"type": "start_fix", "payload": {}}', "remediation_id"),
    ('{"type": "start_fix", "payload": {"remediation_id": 7}}', "Expected `str`"),
    ('{"type": "start_fix", "payload": {"remediation_id": "a\\u0000"}}', "remediation_id"),
    ('{"type": "start_fix", "remediation_id": "absent"}', "no such remediation"),
    ('{"type": "block_decision", "block_id": "b", "decision": "accept"}', "`start_fix` first"),
    ('{"type": "init", "last_number": 99999999999999999999999}', "last_number"),
    ('{"type": "init"}', "already"),
]


def test_each_bad_frame_gets_its_error_and_the_socket_goes_on(stage):
    with stage.socket("codefix") as socket:
        for frame, cause in BAD_FRAMES:
            (socket.send_bytes if isinstance(frame, bytes) else socket.send_text)(frame)
            answer = socket.receive_json()

            assert (answer["type"], answer["payload"]["recoverable"]) == ("error", True)
            assert cause in answer["payload"]["message"]
        say(socket, "a_type_of_a_later_release")
        assert types_before_pong(socket) == []


NAMES = st.sampled_from(["init", "start_fix", "block_decision", "guidance", "stop"])
KEYS = st.sampled_from(["payload", "remediation_id", "decision", "message", "last_number"])
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner),
    max_leaves=5,
)


@given(NAMES, st.dictionaries(KEYS, VALUES))
def test_any_message_is_understood_or_refused(name, fields):
    with suppress(InputError):
        assert parse({"text": json.dumps({"type": name, **fields})}) is not None


def test_envelope_is_redamons(api):
    with api.websocket_connect("/ws/cypherfix-codefix") as socket:
        say(socket, "start_fix", remediation_id="early")
        assert "`init` first" in socket.receive_json()["payload"]["message"]
        socket.send_json({"type": "init", "project_id": "shop", "session_id": "codefix-1"})
        session = {"session_id": "codefix-1"}
        assert socket.receive_json() == {"type": "connected", "payload": session, **session}
        for asked, answer in [("ping", "pong"), ("stop", "stopped")]:
            say(socket, asked)
            assert socket.receive_json() == {"type": answer}


@pytest.mark.parametrize("kind", ["triage", "codefix", "campaign"])
def test_stranger_is_refused_before_the_socket_opens(api, kind):
    nobody = {"Authorization": "Bearer wrong"}
    with (
        pytest.raises(WebSocketDisconnect) as refused,
        api.websocket_connect(f"/ws/cypherfix-{kind}", headers=nobody),
    ):
        pass

    assert refused.value.code == 1008


def test_ticket_names_the_project_whatever_init_says(stage, monkeypatch):
    monkeypatch.setenv("AGENT_WS_TICKET_SECRET", SECRET)
    key, _ = stage.session()
    address = f"/ws/cypherfix-codefix?ticket={ticket(SECRET, 'another')}"
    with stage.api.websocket_connect(address) as socket:
        say(socket, "init", project_id="shop")
        say(socket, "start_fix", remediation_id=key)

        assert "in project another" in until(socket, "error")[-1]["payload"]["message"]


@pytest.mark.parametrize("project", ["shop", "another"])
def test_token_of_another_project_follows_nothing(stage, project):
    key, _ = stage.session()
    stage.log(Thought(key, "private"))
    limited = {"Authorization": f"Bearer {tokens.create(stage.home, 'limited', 'another')}"}
    for kind in ("triage", "codefix", "campaign"):
        with stage.api.websocket_connect(f"/ws/cypherfix-{kind}", headers=limited) as socket:
            say(socket, "init", project_id=project, campaign_id=RUN, last_number=20)

            assert "no such" in socket.receive_json()["payload"]["message"]
            assert types_before_pong(socket) == []
