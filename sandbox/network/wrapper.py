"""Joins a sandbox's loopback to sockets of the host, by one mount and a relay in each command."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from cypherfix_core.masking import mask
from sandbox.folders import remove_tree
from sandbox.interface import CommandResult, Mount, Network, Sandbox, SandboxError, SandboxSetup
from sandbox.network.policy import HostPort
from sandbox.network.proxy import NetworkLog, forward
from sandbox.network.registries import PROXY, Registries
from sandbox.network.streams import Handler, SocketServer
from sandbox.network.tools.interface import INSIDE, ToolSettings

_RELAYS = Path(__file__).with_name("relays")
_LOWEST_PORT = 1024  # Commands have no capability to listen on lower ones.
_NO_RELAY_STATUS, _NO_RELAY = 125, "sandbox: its network did not start"


@contextmanager
def connected(
    back_end: Callable[[SandboxSetup], AbstractContextManager[Sandbox]],
    checkout: Path,
    setup: SandboxSetup,
) -> Iterator[Sandbox]:
    log, network = NetworkLog(), setup.network
    registries = Registries(os.environ, network, log) if network.registries else None
    answers = _answers(network.services, registries, log)
    settings = registries.settings if registries else ToolSettings()
    with ExitStack() as stack:
        # Only we can enter the outer folder, so the inner one can be open to a container's user.
        private = Path(tempfile.mkdtemp(prefix="network-", dir=checkout.resolve().parent))
        stack.callback(remove_tree, private)
        shown = private / "shown"
        relays = {file.name: file.read_bytes() for file in _RELAYS.glob("*.*")}
        _write(shown, relays | (registries.files() if registries else {}))
        server = stack.enter_context(SocketServer())
        for port, answer in answers.items():
            server.listen(shown / f"{port}.sock", answer)
        fitted = SandboxSetup(env=settings.defaults) + replace(setup, network=Network())
        fitted += SandboxSetup((Mount(shown, INSIDE),), env=settings.env)
        sandbox = stack.enter_context(back_end(fitted))
        yield _NetworkedSandbox(sandbox, server, log, registries)


class _NetworkedSandbox(Struct, frozen=True):
    sandbox: Sandbox
    server: SocketServer
    log: NetworkLog
    registries: Registries | None

    @property
    def scratch(self) -> Path:
        return self.sandbox.scratch

    def collect(self, path: PurePosixPath) -> bytes | None:
        return self.sandbox.collect(path)

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: str = ".",
        env: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> CommandResult:
        self.log.clear()
        wrapped = ["/bin/sh", str(INSIDE / "start.sh"), *command]
        ran = self.sandbox.run(wrapped, cwd=cwd, env=env, seconds=seconds)
        if ran.status == _NO_RELAY_STATUS and ran.output.startswith(_NO_RELAY):
            raise SandboxError(" ".join(ran.output.split())[:300])
        notes = list(self.log.complaints)
        if ran.status and self.registries:
            notes += self.server.wait_for(self.registries.explain_failure(ran.output))
        contacted = tuple(sorted(map(str, self.log.contacted.copy())))
        return _with_notes(replace(ran, contacted=contacted), notes)


def _answers(
    services: Iterable[str], registries: Registries | None, log: NetworkLog
) -> dict[int, Handler]:
    """What answers on each port of the sandbox's loopback."""
    forwarded: dict[int, HostPort] = {}
    for service in map(_service, services):
        if forwarded.setdefault(service.port, service) != service:
            raise InputError(
                f"service {service}: {forwarded[service.port]} has that port too, and both would "
                "answer on the sandbox's loopback; move one to another port"
            )
    # Tools do not use a proxy for a mirror on the loopback.
    for mirror in registries.policy.mirrors if registries else ():
        if mirror.is_loopback and mirror.port >= _LOWEST_PORT:
            forwarded.setdefault(mirror.port, mirror)
    answers: dict[int, Handler] = {
        port: partial(forward, endpoint, log) for port, endpoint in forwarded.items()
    }
    return answers | ({PROXY.port: registries.proxy.answer} if registries else {})


def _service(text: str) -> HostPort:
    try:
        service = HostPort.parse(text)
    except ValueError:
        # It may be a database's URL, with a password.
        shown = mask(text.rpartition("@")[2])
        raise InputError(f"service {shown!r}: not HOST:PORT; write it like db:5432") from None
    if service.port < _LOWEST_PORT or service.port == PROXY.port:
        raise InputError(
            f"service {service}: a sandbox cannot offer that port; "
            f"use one from {_LOWEST_PORT} up, other than {PROXY.port}"
        )
    return service


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def _with_notes(ran: CommandResult, notes: Sequence[str]) -> CommandResult:
    if not notes:
        return ran
    level = "error" if ran.status else "warning"
    output = ran.output.removesuffix("\n") + "\n" if ran.output else ""
    return replace(ran, output=output + "".join(f"{level}: sandbox: {note}\n" for note in notes))
