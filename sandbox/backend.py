"""What a `Sandbox` does in the same way, whatever isolates its commands."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from sandbox.folders import read_below
from sandbox.interface import CHECKOUT, SCRATCH, CommandResult, Limits, SandboxSetup
from sandbox.mounts import check_mounts, scratch_in
from sandbox.toolchain import Toolchain


class Backend(ABC):
    _private: Path  # a folder of its own, while it is entered

    def __init__(
        self, checkout: Path, toolchain: Toolchain, limits: Limits, setup: SandboxSetup
    ) -> None:
        self._checkout = checkout.resolve()
        self._toolchain = toolchain
        self._limits = limits
        self._setup = setup

    @property
    def scratch(self) -> Path:
        return scratch_in(self._private)

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> CommandResult:
        folder = CHECKOUT / cwd
        if ".." in folder.parts or not folder.is_relative_to(CHECKOUT):
            raise ValueError(f"{cwd} is not below the checkout")
        check_mounts(self._checkout, self._setup.mounts)
        seconds = self._limits.seconds if seconds is None else seconds
        return self._run(command, folder, env or {}, seconds)

    def collect(self, path: PurePosixPath) -> bytes | None:
        for inside, outside in ((CHECKOUT, self._checkout), (SCRATCH, self.scratch)):
            if path.is_relative_to(inside):
                return read_below(outside, path.relative_to(inside), self._limits.output_bytes)
        return None

    @abstractmethod
    def _run(
        self, command: Sequence[str], folder: PurePosixPath, env: Mapping[str, str], seconds: float
    ) -> CommandResult: ...
