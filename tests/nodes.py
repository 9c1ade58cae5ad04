"""A real Ray cluster of several nodes on loopback. No worker can see another's disk."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from actors.placement import SESSION_BYTES
from cypherfix_core.home import Home
from tests.docker_engine import NO_ENGINE

ROOT = Path(__file__).parents[1]


class Node:
    def __init__(self, nodes, name, sessions, view=()):
        self.home = Home.at(nodes.disks / name)
        self.home.root.mkdir()
        self._nodes, self._view = nodes, view
        self._memory = sessions * SESSION_BYTES + SESSION_BYTES // 2

    def start(self):
        """With no store, no credential and none of the command's folders in its environment."""
        nodes = self._nodes
        environment = {
            "PATH": os.environ["PATH"],
            "DOCKER_HOST": NO_ENGINE,
            "HOME": nodes.ray_folder,
            "CYPHERFIX_HOME": self.home.root,
            "RAY_AUTH_MODE": "token",
            "RAY_raylet_start_wait_time_s": "60",  # a busy machine needs more than the usual 30
            "RAY_AUTH_TOKEN": nodes.token,
        }
        arguments = nodes.ray_folder, str(self._memory), nodes.address, Path.home()
        self._process = subprocess.Popen(
            [*self._view, sys.executable, ROOT / "tests/ray_node.py", *arguments],
            env=environment | {"PYTHONSAFEPATH": "1"},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def wait(self):
        """Gives the cluster's address, once this node is in it."""
        for line in self._process.stdout:
            if line.startswith("listening"):
                return line.split()[1]
        logs = self._nodes.ray_folder.glob("session_latest/logs/raylet*.err")
        raise AssertionError("".join(log.read_text()[:1000] for log in logs))

    def processes(self, command_starts=""):
        found = []
        for process in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                line = " ".join(process.cmdline()).replace(shutil.which("bwrap"), "bwrap")
                found += [process] * line.startswith(command_starts)
        return found

    def kill(self):
        """As a power cut would: nothing on it gets to tidy up."""
        victims = {psutil.Process(self._process.pid)}
        while more := set(self.processes()) - victims:
            victims |= more
            _to_each(more, psutil.Process.suspend)
        _to_each(victims, psutil.Process.kill)
        self._process.communicate()

    def left_behind(self):
        return set(self.home.work.glob("*"))


class Nodes(ExitStack):
    """Each has the memory for one session. Workers cannot see the folder `hidden`."""

    def __init__(self, hidden):
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="nodes-", dir="/tmp")))
        self.disks, self.ray_folder = folder / "disks", folder / "ray"
        self.disks.mkdir()
        self.ray_folder.mkdir()
        (self.ray_folder / "ray_bootstrap_config.yaml").write_text("{}")  # as `local_cluster` does
        self.token, self.address, self.workers = secrets.token_hex(32), "", []
        self._hidden = hidden

    def __enter__(self):
        with ExitStack() as on_failure:
            on_failure.push(self)
            self.head = self._run(Node(self, "head", sessions=0))  # the first one claims none
            self.address = self.head.wait()
            for _ in range(2):  # in turn, as they share Ray's folder
                self.add_worker().wait()
            on_failure.pop_all()
        return self

    def add_worker(self, *mounts):
        own = self.disks / (name := f"worker-{len(self.workers)}")
        view = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", self._hidden, "--tmpfs", self.disks]
        self.workers.append(self._run(Node(self, name, 1, [*view, "--bind", own, own, *mounts])))
        return self.workers[-1]

    @property
    def environment(self):
        return {"RAY_ADDRESS": self.address, "RAY_AUTH_TOKEN": self.token}

    def processes(self, command_starts):
        return [
            one for node in (self.head, *self.workers) for one in node.processes(command_starts)
        ]

    def _run(self, node):
        node.start()
        self.callback(node.kill)
        return node


def _to_each(processes, action):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            action(process)
