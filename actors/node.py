"""The actor that holds what one machine's sessions share, and the folder that they work in."""

import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import ray
from msgspec import Struct
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from actors.calls import Handle, explained, forget_signing_key, this_node
from codefix.gate.interface import BaseTests, Suite
from codefix.gate.rescan.scanners.interface import Scanner, ScanResult
from codefix.git.base import Base
from codefix.git.mirror import Mirror, Pack
from codefix.index.questions import Overlay, Question
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.slots import SLOTS
from codefix.workspace.work_folder import work_folder
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.scan import FileScan
from sandbox.interface import SandboxChoice
from sandbox.selection import choose
from sandbox.toolchain import Toolchain, find_toolchain

T = TypeVar("T")


class HeadNode(Struct, frozen=True):
    """The node that a campaign runs on. Its paths mean nothing on another."""

    node_id: str
    home: Home  # without the store's address
    forge: Forge

    def pack(self, base: Base) -> Pack:
        there = NodeAffinitySchedulingStrategy(self.node_id, soft=False)
        task = ray.remote(_pack).options(num_cpus=0, scheduling_strategy=there)
        with explained("the head node's mirror"):
            return ray.get(task.remote(self, base))


def _pack(head: HeadNode, base: Base) -> Pack:
    mirror = Mirror(head.home.mirrors, base.repository)
    mirror.ensure(base.commit, head.forge)
    return mirror.pack(base.commit)


class NodeActor:
    """Serves one campaign from `open` to `close`, with a thread for each call that may wait."""

    _node: Node
    _config: NodeConfig
    _closing: ExitStack
    _closed: threading.Event

    def __init__(self) -> None:
        forget_signing_key()

    def open(
        self,
        head: HeadNode,
        sandbox: SandboxChoice,
        secrets: tuple[str, ...],
        repositories: Collection[Repository] = (),
    ) -> tuple[NodeConfig, int]:
        """Also gives this node's number of slots. A broken sandbox fails here, and only once."""
        is_head = this_node() == head.node_id
        home = head.home if is_head else Home.from_environment()
        with ExitStack() as stack:
            work = stack.enter_context(work_folder(home.work))
            config = NodeConfig(home.mirrors, work, choose(sandbox, work, repositories), secrets)
            node = Node(config, head.forge, None if is_head else head.pack)
            self._node, self._config = node, config
            self._closing, self._closed = stack.pop_all(), threading.Event()
        return config, SLOTS

    def lacking(self, venvs: Collection[str]) -> set[str]:
        if self._config.sandbox is SandboxChoice.DOCKER:
            return set()
        return {venv for venv in venvs if not _is_usable(venv)}

    def call(self, method: Callable[..., T], *arguments: object) -> T:
        return method(self._node, *arguments)

    def wait_until_closed(self) -> None:
        """A caller learns at the very moment that this actor dies, as the call then fails."""
        self._closed.wait()

    def close(self) -> None:
        """Removes the campaign's files, and forgets its secrets, tokens and answers."""
        self._closed.set()
        del self._node, self._config
        self._closing.close()


class RemoteNode:
    """A `Node`, as a worker sees it."""

    def __init__(self, actor: Handle) -> None:
        self._actor = actor

    def prepare(self, base: Base) -> Toolchain:
        return self._call("the node's actor", Node.prepare, base)

    def scan(self, path: str, content: bytes) -> FileScan:
        return self._call("the scan", Node.scan, path, content)

    def base_tests(self, base: Base, suite: Suite) -> BaseTests:
        return self._call("the test run on the base", Node.base_tests, base, suite)

    def base_scan(self, base: Base, scanner: Scanner, targets: tuple[str, ...]) -> ScanResult:
        return self._call("the scan of the base", Node.base_scan, base, scanner, targets)

    def look_up(self, base: Base, question: Question, overlay: Overlay) -> str:
        return self._call("the code index", Node.look_up, base, question, overlay)

    def action_refs(self, base: Base, slug: str) -> dict[str, str]:
        return self._call("the look-up of an action", Node.action_refs, base, slug)

    def _call(self, who: str, method: Callable[..., T], *arguments: object) -> T:
        with explained(who):
            answer: T = ray.get(self._actor.call.remote(method, *arguments))
        return answer


def _is_usable(venv: str) -> bool:
    try:
        find_toolchain(Path(venv))
    except (InputError, OSError):
        return False
    return True
