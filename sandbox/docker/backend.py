"""The `Sandbox` that runs its commands in a container."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Self

from sandbox.backend import Backend
from sandbox.disk import DiskLimit
from sandbox.docker.container import Container
from sandbox.docker.engine import connected, translated_errors
from sandbox.docker.layout import ContainerLayout, environment
from sandbox.folders import remove_tree
from sandbox.interface import CommandResult


class Docker(Backend):
    """A `Sandbox` while it is entered.

    All that lasts is in the host's folders. So a container in which a command passed a limit or
    left a process is simply replaced, and commands that run at the same time get one each.
    """

    def __enter__(self) -> Self:
        self._idle: list[Container] = []
        with translated_errors(), ExitStack() as stack:
            self._api = stack.enter_context(connected())
            self._private = Path(tempfile.mkdtemp(prefix="sandbox-", dir=self._checkout.parent))
            stack.callback(remove_tree, self._private)
            self._layout = ContainerLayout(self._checkout, self._private, self._setup)
            self._disk = DiskLimit(self._checkout, self._private, self._setup, self._limits)
            self._parts = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        with translated_errors(), self._parts:
            while self._idle:
                self._parts.callback(self._idle.pop().close)

    def _run(
        self, command: Sequence[str], folder: PurePosixPath, env: Mapping[str, str], seconds: float
    ) -> CommandResult:
        env = {**environment(self._toolchain, self._setup), **env}
        with translated_errors(), self._container() as container:
            self._layout.chown_for_commands()
            self._disk.start_command()
            ran = container.run(command, folder, env, seconds, self._disk)
        return self._disk.end_command(ran)

    @contextmanager
    def _container(self) -> Iterator[Container]:
        with ExitStack() as stack:
            container = self._idle_or_new()
            stack.callback(container.close)
            yield container
            if container.is_idle():
                self._idle.append(container)
                stack.pop_all()

    def _idle_or_new(self) -> Container:
        with suppress(IndexError):
            return self._idle.pop()
        return Container(self._api, self._toolchain, self._layout.mounts(), self._limits)
