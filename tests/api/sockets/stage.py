"""The application without Ray, and runs whose logs a test writes as their actors would."""

import time
from contextlib import contextmanager

from codefix.campaign.state import CampaignState
from cypherfix.service.context import Context
from cypherfix.service.remediations import editing
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.store import schema
from cypherfix_core.store.database import open_database
from tests.redamon_browser import Browser

PROJECT, RUN = "shop", "run-1"


def block(block_id):
    lines = {"old_code": "a", "new_code": "b", "context_before": "", "context_after": ""}
    place = {"file_path": "carts.py", "start_line": 1, "end_line": 1}
    return Block(block_id=block_id, language="python", **place, **lines)


def say(socket, name, **payload):
    socket.send_json({"type": name, "payload": payload})


def until(socket, *names):
    """The messages up to and including one of these types."""
    messages = [socket.receive_json()]
    while messages[-1]["type"] not in names:
        messages.append(socket.receive_json())
    return messages


def types_before_pong(socket):
    say(socket, "ping")
    return [message["type"] for message in until(socket, "pong")[:-1]]


class Stage:
    def __init__(self, api, home):
        self.api, self.home = api, home
        self.context = Context(home, Project(PROJECT, "owner"))
        self.store = self.context.store

    def remediation(self, title="Unsafe carts"):
        return editing.create(self.context, {"title": title, "description": "."}).remediation.id

    def campaign(self, *keys):
        """A live one, whose actor has yet to claim its remediations."""
        self.store.campaigns.create(RUN, CampaignRequest(keys, FixOptions(Mode.EACH_EDIT)), "owner")
        return CampaignState(self.store, RUN, 0, Mode.EACH_EDIT)

    def resumed(self):
        return CampaignState(
            self.store, RUN, self.store.events.read(RUN)[-1].number, Mode.EACH_EDIT
        )

    def session(self):
        key = self.remediation()
        ledger = self.campaign(key)
        ledger.open((key,))
        return key, ledger

    def log(self, *events):
        self.store.events.append(RUN, *events)

    def logged(self, kind):
        return [one.event for one in self.store.events.read(RUN, kinds=[kind])]

    def let_the_leases_run_out(self):
        with open_database(self.home).writing() as connection:
            for table in (schema.campaigns, schema.triages):
                connection.execute(table.update().values(leased_until=time.time()))

    @contextmanager
    def socket(self, kind, **init):
        with self.api.websocket_connect(f"/ws/cypherfix-{kind}") as socket:
            say(socket, "init", project_id=PROJECT, **init)
            assert socket.receive_json()["type"] == "connected"
            yield socket

    @contextmanager
    def browser(self, kind):
        with self.api.websocket_connect(f"/ws/cypherfix-{kind}") as socket:
            yield Browser(kind, socket.send_text, socket.receive_text).init(PROJECT, "owner")
