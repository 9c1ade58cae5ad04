"""A repository that no recipe can fix, and a scripted model on loopback to fix it."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import ClassVar

from cypherfix_core.llm.routes import configure
from cypherfix_core.settings import Settings
from tests.cli.terminal import until
from tests.providers import Turn, serving
from tests.providers.local import LocalGateway

CARTS = """import pickle


def dump(cart):
    return pickle.dumps(cart)


def load(blob):
    return pickle.loads(blob)
"""
FIXED = CARTS.replace("pickle", "json").replace("dumps(cart)", "dumps(cart).encode()")
CARTS_TEST = """import unittest

import carts


class Carts(unittest.TestCase):
    def test_round_trip(self):
        self.assertEqual(carts.load(carts.dump({"book": 2})), {"book": 2})
"""
PROOF = """import contextlib
import os
import unittest

import carts


class Untrusted(unittest.TestCase):
    def test_cart_runs_no_code(self):
        with contextlib.suppress(ValueError):
            carts.load(b"cos\\nmkdir\\n(Vplanted\\ntR.")
        self.assertFalse(os.path.exists("planted"))
"""
CARTS_HARNESS = """import json
import os

import carts

blob = open(os.environ["CYPHERFIX_INPUT"], "rb").read()
print(carts.load(carts.dump(json.loads(blob)) if blob.startswith(b"{") else blob))
"""


def write(path, content):
    return "github_write", {"file_path": path, "content": content}


def edit(path, old, new):
    return "github_edit", {"file_path": path, "old_string": old, "new_string": new}


def read(path):
    return "github_read", {"file_path": path}


def bash(command):
    return "github_bash", {"command": command}


def harness(source, *ordinary, name="attack.py"):
    return "github_harness", {"name": name, "source": source, "ordinary": ordinary}


def calls(*made, **more):
    return Turn(calls=made, **more)


ATTACK = harness(CARTS_HARNESS, '{"book": 2}')
FIX = write("carts.py", FIXED)
PROVE = write("test_untrusted.py", PROOF)
DONE = Turn("Carts are stored as JSON now.")


class Scene(ExitStack):
    FILES: ClassVar = {"carts.py": CARTS, "test_carts.py": CARTS_TEST}

    def __init__(
        self,
        user,
        repository,
        script,
        monkeypatch,
        environment=None,
        reports=(),
        route="openai_compat",
        **budgets,
    ):
        super().__init__()
        self.user, self.repository = user, repository
        self.server = self.enter_context(serving(script, route))
        for name, value in (self.server.environment | (environment or {})).items():
            monkeypatch.setenv(name, value)
        config = configure(self.server.model, Settings())
        self.gateway = self.enter_context(LocalGateway(config, **budgets))
        self.seen = self.server.seen
        self.tracked = [
            one for one in user.triage(repository, *reports) if one.remediation.severity != "low"
        ]
        self.id = self.tracked[0].remediation.id if self.tracked else None

    def fix_all(self, **options):
        return self.user.fix(self.tracked, gateway=self.gateway, **options)

    def fix(self, **options):
        (fix,) = self.fix_all(**options).values()
        return fix

    def start(self, **options):
        """The campaign goes on in a thread, while the test plays the person."""
        return self.enter_context(ThreadPoolExecutor()).submit(self.fix, **options)

    def events(self, *kinds):
        log = self.user.store.events
        campaign_id = log.last_campaign(self.id)
        return [one.event for one in log.read(campaign_id, kinds=kinds)] if campaign_id else []

    def wait_for(self, kind, count=1):
        return until(lambda: self.events(kind)[count - 1 :], seconds=60)[0]


class Held:
    """A script whose turns wait until the test lets them go."""

    def __init__(self, *turns):
        self._turns = list(turns)
        self.asked, self.go = threading.Event(), threading.Event()

    def __call__(self, seen):
        self.asked.set()
        assert self.go.wait(60)
        return self._turns.pop(0)
