"""Kills parts of a running campaign, and checks that nothing was lost, doubled or left behind."""

import os
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil

from codefix.workspace.work_folder import work_folder
from cypherfix_core import events
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from tests import fleet
from tests.cli.terminal import answer, processes, start, until
from tests.github_stand_in import SLUG
from tests.providers import serving
from tests.repositories import fix_branches

ACTORS = (
    "FixActor",
    "ModelActor",
    "PublisherActor",
    "NodeActor",
    "CampaignActor",
    "WorkerActor",
    "PoolActor",
)
CLUSTER = "cluster"
WORKER_NODE = "worker node"

# Holds a push open for a moment after it has landed, and before its pull request can be asked for.
_AFTER_A_PUSH = "#!/bin/sh\ntouch pushed; sleep {seconds}; rm -f pushed\n"


class Chaos(ExitStack):
    def __init__(self, folder, github, fixes, delay=0.3, concurrency=3, nodes=None):
        """On `nodes`, or else on the command's own cluster."""
        super().__init__()
        self._nodes = nodes
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.github, self.fixes = github, fixes
        self.kills = Counter()
        self.asked = []  # when, and about which module
        self._concurrency = concurrency
        self._output = self.enter_context((folder / "output").open("w+"))
        self._script = fleet.model(delay, calls_a_turn=4)
        self.model = self.enter_context(serving(self._answer))
        self.callback(self.may_answer.set)
        github.host(fleet.make_fleet_repository(folder / "service", fixes))
        (hook := github.bare / "hooks" / "post-receive").parent.mkdir(exist_ok=True)
        hook.write_text(_AFTER_A_PUSH.format(seconds=0.5))
        hook.chmod(0o755)
        answer("triage", "--repo", SLUG)
        self.home = Home.from_environment()
        self.store = Store(self.home, "default")

    def begin(self):
        options = "--severity", "medium", "--yes", "--concurrency", self._concurrency
        self._start("fix", *options, "--no-dashboard", "--model", self.model.model)
        self.id = until(self.store.campaigns.latest)[0].id

    @property
    def is_running(self):
        return self._command.poll() is None

    @property
    def has_just_pushed(self):
        return (self.github.bare / "pushed").exists()

    def kill(self, kind, choose=lambda found: found[0]):
        """False when there is no such thing to kill at the moment."""
        if kind == CLUSTER:
            if self.store.campaigns.get(self.id).state is not State.RUNNING:
                return False
            _kill([psutil.Process(self._command.pid), *processes("")])
            self._command.wait()
            until(lambda: not _kill(processes("")))
            self._start("campaign", "resume", self.id, "--no-dashboard")
        elif kind == WORKER_NODE:
            if not (busy := [one for one in self._nodes.workers if one.processes("ray::FixActor")]):
                return False
            (node := choose(busy)).kill()
            node.start()
        elif found := self._processes(f"ray::{kind}"):
            _kill([choose(found)])
        else:
            return False
        self.kills[kind] += 1
        return True

    def let_sessions_finish(self):
        """Those that have asked the model so far."""
        begun = {path for _, path in self.asked}
        staged = self.store.changes.all
        until(lambda: begun <= {path for one in staged().values() for path in one.change.paths})

    def check(self):
        self._command.wait(timeout=280)
        self._output.seek(0)
        assert self.store.campaigns.get(self.id).state is State.DONE, self._output.read()
        wanted = self.store.campaigns.get(self.id).request.remediation_ids
        tracked = self.store.remediations.get(wanted)
        assert [(one.status, one.notes.split(":")[0]) for one in tracked] == [
            (Status.PR_CREATED, "verified")
        ] * self.fixes, [one.notes for one in tracked]

        opened = sorted(pull["head"]["ref"] for pull in self.github.pulls)
        assert opened == sorted(one.branch for one in tracked) == fix_branches(self.github.bare)

        log = self.store.events.read(self.id)
        for one in tracked:
            checked = min(
                logged.at.timestamp()
                for logged in log
                if logged.event == events.PhaseEntered(one.remediation.id, *_CHECKED)
            )
            asked = [at for at, path in self.asked if path in one.remediation.files]
            assert max(asked) < checked, "a finished fix was paid for again"

        # Only a call that is in flight when its campaign dies can go uncounted.
        counted = sum(isinstance(one.event, events.Spent) for one in log)
        restarts = self.kills[CLUSTER] + self.kills["CampaignActor"]
        assert counted >= len(self.asked) - restarts * self._concurrency

        ours = (*(f"ray::{kind}" for kind in ACTORS), "bwrap") if self._nodes else ""
        until(lambda: not self._processes(ours), seconds=20)
        assert not list(self.home.work.iterdir())
        for node in self._nodes.workers if self._nodes else ():
            with work_folder(node.home.work):  # one may have had no more work since a kill
                pass
            assert not node.left_behind()

    def _processes(self, command_starts):
        return (self._nodes.processes if self._nodes else processes)(command_starts)

    def _answer(self, seen):
        self.asked.append((time.time(), f"app/kind_{fleet.module_of(seen)}.py"))
        self.may_answer.wait()
        return self._script(seen)

    def _start(self, *arguments):
        before = dict(os.environ)
        os.environ.update(
            self.model.environment, **(self._nodes.environment if self._nodes else {})
        )
        try:
            self._command = start(*arguments, output=self._output, complaints=self._output)
        finally:
            os.environ.clear()
            os.environ.update(before)
        self.callback(self._command.kill)


_CHECKED = events.Phase.CHECKED, "waiting to be published"


def _kill(victims):
    for process in victims:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return victims
