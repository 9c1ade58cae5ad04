"""The actor that holds what one machine's sessions share, and the folder that they work in."""

import threading
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import ray
from msgspec import Struct
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.calls import explained, this_node
from codefix.git.mirror import Base, Mirror, Pack
from codefix.jobs import Workshop
from codefix.node import Node
from codefix.work import work_folder
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.interface import SandboxChoice
from sandbox.selection import choose
from sandbox.toolchain import find_toolchain


class Head(Struct, frozen=True):
    """The node that a campaign runs on. Its paths mean nothing on another."""

    node_id: str
    home: Home  # without the store's address
    forge: Forge

    def pack(self, base: Base) -> Pack:
        there = NodeAffinitySchedulingStrategy(self.node_id, soft=False)
        task = ray.remote(_pack).options(num_cpus=0, scheduling_strategy=there)
        with explained("the head node's mirror"):
            return ray.get(task.remote(self, base))


def _pack(head: Head, base: Base) -> Pack:
    mirror = Mirror(head.home.mirrors, base.repository)
    mirror.ensure(base.commit, head.forge)
    return mirror.pack(base.commit)


class NodeActor(Node):
    """Runs with a thread for each session that may be waiting on it."""

    def __init__(self) -> None:
        self._folder = ExitStack()

    def open(
        self,
        head: Head,
        sandbox: SandboxChoice,
        secrets: tuple[str, ...],
        repositories: Collection[Repository] = (),
    ) -> Workshop:
        """Starts a real sandbox, so that a broken one fails here and not in every session."""
        is_head = this_node() == head.node_id
        home = head.home if is_head else Home.from_environment()
        with ExitStack() as folder:
            work = folder.enter_context(work_folder(home.work))
            workshop = Workshop(home.mirrors, work, choose(sandbox, work, repositories), secrets)
            self._folder = folder.pop_all()
        super().__init__(workshop, head.forge, None if is_head else head.pack)
        return workshop

    def lacking(self, venvs: Collection[str]) -> set[str]:
        if self._workshop.sandbox is SandboxChoice.DOCKER:
            return set()
        return {venv for venv in venvs if not _is_usable(venv)}

    def stay(self) -> None:
        """Never returns, so the call fails at the very moment that this actor dies."""
        threading.Event().wait()

    def close(self) -> None:
        self._folder.close()


def _is_usable(venv: str) -> bool:
    try:
        find_toolchain(Path(venv))
    except (InputError, OSError):
        return False
    return True
