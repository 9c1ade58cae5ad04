"""What every sandbox offers, whatever isolates it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Protocol

from msgspec import Struct

from cypherfix_core.errors import CypherFixError

# Where repository code finds things. They are the same in every sandbox, so that test names and
# output do not depend on the session.
CHECKOUT = PurePosixPath("/workspace")
SCRATCH = PurePosixPath("/tmp")
MOUNTS = PurePosixPath("/run/fitted")

OR_GO_WITHOUT = ", or pass `--sandbox none` to go on without running any tests"


class SandboxError(CypherFixError):
    """A sandbox could not start. The message names the remedy."""


def refusal(cause: str, remedy: str) -> SandboxError:
    return SandboxError(f"sandbox: {cause}; {remedy}{OR_GO_WITHOUT}")


class SandboxChoice(StrEnum):
    AUTO = "auto"
    DOCKER = "docker"
    BUBBLEWRAP = "bubblewrap"
    NONE = "none"


class Limits(Struct, frozen=True):
    """What one command may use, all its processes together. A thread counts as a process."""

    seconds: float = 600
    memory_bytes: int = 2 * 2**30
    processes: int = 512
    output_bytes: int = 16 * 2**20
    disk_bytes: int = 10 * 2**30  # for all of a sandbox's commands together


DEFAULT_LIMITS = Limits()


class Mount(Struct, frozen=True):
    """A folder of the host. Its target is below `MOUNTS` or `CHECKOUT`, and need not exist."""

    source: Path
    target: PurePosixPath
    writable: bool = False


class Network(Struct, frozen=True):
    """What commands may connect to, beyond the sandbox's own loopback."""

    registries: bool = False  # by way of the filtering proxy: the host's mirrors, and `hosts`
    services: tuple[str, ...] = ()  # each "HOST:PORT", which answers on that port of the loopback
    hosts: tuple[str, ...] = ()  # each "HOST:PORT" of a registry that the host's settings omit
    # Every public address. Only where no code can run that a repository or a package chose.
    anywhere: bool = False


class SandboxSetup(Struct, frozen=True):
    """The mounts, variables and network that a sandbox gets besides its checkout and tools."""

    mounts: tuple[Mount, ...] = ()
    path: tuple[PurePosixPath, ...] = ()  # ahead of the toolchain's
    env: dict[str, str] = {}  # over the toolchain's
    network: Network = Network()

    def __add__(self, other: "SandboxSetup") -> "SandboxSetup":
        return SandboxSetup(
            tuple(dict.fromkeys(self.mounts + other.mounts)),
            tuple(dict.fromkeys(self.path + other.path)),
            self.env | other.env,
            Network(
                self.network.registries or other.network.registries,
                self.network.services + other.network.services,
                self.network.hosts + other.network.hosts,
                self.network.anywhere or other.network.anywhere,
            ),
        )


NO_SETUP = SandboxSetup()


class Exceeded(StrEnum):
    TIME = "time"
    MEMORY = "memory"
    PROCESSES = "processes"
    OUTPUT = "output"
    DISK = "disk"


class CommandResult(Struct, frozen=True):
    """How a command ended. Its output is both streams together, and not yet masked."""

    status: int
    output: str
    seconds: float
    exceeded: Exceeded | None = None
    contacted: tuple[str, ...] = ()  # each "HOST:PORT" that it asked the proxy for

    @property
    def failed(self) -> bool:
        return bool(self.status or self.exceeded)


class Sandbox(Protocol):
    @property
    def scratch(self) -> Path:
        """The host's path to the private folder that commands see as `SCRATCH`."""

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> CommandResult:
        """Runs a command in `cwd` below the checkout. None of its processes outlives the call.

        As in a shell, a program or a `cwd` that is not there gives status 127, and signal N gives
        128 + N. `seconds` replaces the sandbox's time limit for this command.
        """

    def collect(self, path: PurePosixPath) -> bytes | None:
        """Reads a file that a command left below `CHECKOUT` or `SCRATCH`, following no link.

        None when it is not a regular file within the output limit.
        """
