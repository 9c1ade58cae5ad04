"""The actor that holds what one machine's sessions share, and the folder that they work in."""

import threading
from contextlib import ExitStack

from codefix.jobs import Workshop
from codefix.node import Node
from codefix.work import work_folder
from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge
from sandbox.interface import SandboxChoice
from sandbox.selection import choose


class NodeActor(Node):
    """Runs with a thread for each session that may be waiting on it."""

    def __init__(self) -> None:
        self._folder = ExitStack()

    def open(
        self, home: Home, sandbox: SandboxChoice, forge: Forge, secrets: tuple[str, ...]
    ) -> Workshop:
        """Starts a real sandbox, so that a broken one fails here and not in every session."""
        work = self._folder.enter_context(work_folder(home.work))
        workshop = Workshop(home.mirrors, work, choose(sandbox, work), secrets)
        super().__init__(workshop, forge)
        return workshop

    def stay(self) -> None:
        """Never returns, so the call fails at the very moment that this actor dies."""
        threading.Event().wait()

    def close(self) -> None:
        self._folder.close()
