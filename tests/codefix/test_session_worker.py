"""Sessions that share a process: closing one ends its work, and no other's."""

import ast
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from json import dumps
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from codefix.gate import sources
from codefix.gate.interface import Suite
from codefix.git.mirror import Mirror
from codefix.packages.cache import Cache
from codefix.session.worker import SessionWorker
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.slots import SLOTS, SPARE_SLOTS, slot
from codefix.workspace.workspace import open_workspace
from cypherfix_core.events import Waiting
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.records.campaigns import Outcome, SessionOutcome
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.cancellation import CancelledError
from tests.cli.terminal import until
from tests.repositories import make_repository

FORGE = Forge("http://127.0.0.1:9/api/v3")
FIELDS = ["title", "severity", "description", "evidence", "attack_path", "solution"]


class Host(ExitStack):
    """One process with several sessions."""

    def __init__(self, folder, sandbox):
        super().__init__()
        (work := folder / "work").mkdir()
        self.config = NodeConfig(folder / "mirrors", work, sandbox)
        self.node = Node(self.config, FORGE)
        url = str(make_repository(folder / "shop", {"app.py": "a = 1\n"}))
        self.base = Mirror(self.config.mirrors, Repository(name="shop", url=url)).update(FORGE)
        self.events = []
        self.threads = self.enter_context(ThreadPoolExecutor())

    def worker(self):
        log = SimpleNamespace(report=self.events.append)
        return self.enter_context(closing(SessionWorker(self.config, self.node, log)))

    def agent(self):
        texts = dict.fromkeys([*FIELDS, "cves", "cwes", "assets"], "")
        remediation = SimpleNamespace(id="fix", files=("app.py",), **texts)
        nothing = dict.fromkeys(
            ["findings", "secrets_at", "beneath", "competitors", "harnesses"], ()
        )
        job = SimpleNamespace(remediation=remediation, base=self.base, feedback=None, **nothing)
        worker = self.worker()
        worker.start(job)
        worker.start_agent(SessionOutcome(Outcome.SKIPPED, "needs a model"))
        return worker

    def bash(self, worker, command):
        call = ToolCall("1", "github_bash", dumps({"command": command, "timeout": 600_000}))
        return self.threads.submit(worker.call, lambda its: its.change(call)[0].text)


@pytest.fixture
def host(tmp_path, bubblewrap):
    with Host(tmp_path, bubblewrap) as made:
        yield made


def running(mark):
    commands = (one.info["cmdline"] or () for one in psutil.process_iter(["cmdline"]))
    return [command for command in commands if mark in " ".join(command)]


def test_closing_kills_its_command_and_removes_its_files_while_another_goes_on(host):
    closed, other, mark = host.agent(), host.agent(), uuid.uuid4().hex
    endless = host.bash(closed, f"touch endless; sleep 600; : {mark}")
    waiting = host.bash(other, "touch here; until test -e go; do sleep 0.05; done; echo finished")
    until(lambda: list(host.config.work.glob("*/checkout/endless")))
    [here] = until(lambda: list(host.config.work.glob("*/checkout/here")))
    assert running(mark)

    closed.close()

    assert isinstance(endless.exception(), CancelledError)
    assert not running(mark)
    assert not list(host.config.work.glob("*/checkout/endless"))
    here.with_name("go").touch()
    assert waiting.result().startswith("finished")
    other.close()
    assert not list(host.config.work.glob("*/checkout"))
    with pytest.raises(CancelledError):
        other.call(lambda its: its.diff())


def test_wait_for_a_build_slot_is_reported_and_ended_by_closing(host):
    worker = host.agent()
    with ExitStack() as slots:
        for number in range(SLOTS + SPARE_SLOTS):
            slots.enter_context(slot(host.config.mirrors.with_name("slots"), str(number)))
        queued = host.bash(worker, "true")
        until(lambda: Waiting("fix", "a build slot") in host.events)

        worker.close()

        assert isinstance(queued.exception(), CancelledError)


def test_closing_ends_the_wait_for_anothers_install(host, tmp_path):
    worker, cache, asked = host.worker(), Cache(tmp_path / "installs"), threading.Event()

    def use(_):
        asked.set()
        with cache.use("key", pytest.fail):
            pass

    def make(_):
        waiting = host.threads.submit(worker.call, use)
        asked.wait()
        worker.close()
        assert isinstance(waiting.exception(), CancelledError)

    with cache.use("key", make):
        assert asked.is_set()


def test_base_tests_that_a_closed_session_began_go_on_for_the_others(host):
    suite = Suite("command", arguments=("touch here; until test -e go; do sleep 0.05; done",))

    def base_tests(_):
        with open_workspace(host.base, host.config, host.node) as workspace:
            return workspace.base_tests(suite)

    first = host.threads.submit((closed := host.worker()).call, base_tests)
    [here] = until(lambda: list(host.config.work.glob("*/checkout/here")))
    second = host.threads.submit(host.worker().call, base_tests)

    closed.close()
    here.with_name("go").touch()

    assert isinstance(first.exception(), CancelledError)
    assert (second.result().status, second.result().problem) == (0, None)


def test_threads_parse_python_at_once():
    """A finaliser that runs in the middle of a parse lets another thread in."""

    class Garbage:
        def __init__(self):
            self.itself = self

        def __del__(self):
            time.sleep(0.001)

    def parse(depth):
        if depth:
            return parse(depth - 1)
        for _ in range(30):
            Garbage()
            module = sources.parse_python(code + b"# " + uuid.uuid4().hex.encode())
        return module

    code = Path(sys.modules[__name__].__file__).read_bytes()
    with ThreadPoolExecutor(4) as threads:
        assert {type(module) for module in threads.map(parse, range(4))} == {ast.Module}
