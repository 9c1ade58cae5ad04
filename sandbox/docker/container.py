"""One container, which runs one command at a time and ends when its owner does."""

import re
import signal
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from docker import APIClient
from docker.errors import APIError
from docker.types import LogConfig, Mount, Ulimit
from docker.utils.socket import next_frame_header, read_exactly

from sandbox.disk import DiskLimit
from sandbox.docker import reaper, remedies
from sandbox.docker.engine import ANSWER_SECONDS
from sandbox.docker.layout import MONITOR, command_user
from sandbox.interface import CommandResult, Exceeded, Limits
from sandbox.mounts import HOSTNAME
from sandbox.toolchain import Toolchain
from sandbox.watching import Output, is_ready, watch

PROCESSORS = 4

_MONITOR = Path(__file__).with_name("monitor.sh").read_text()
_MONITOR_PROCESSES = 2
_PERIOD_MICROSECONDS = 100_000
_LOOK_SECONDS = 0.1
_OPEN_FILES = "exec stat -L -c '%h %i %b' /proc/[0-9]*/fd/* 2>/dev/null"  # links, inode, blocks
_KILLED = 128 + signal.SIGKILL

# It says that it is ready and waits again, so that no output is taken for the engine's complaint.
# It ends by killing what the command left behind; whether that worked, the monitor says.
_FIRST_PROCESS = """
read -r _ && echo ready && read -r _ || exit
exec </dev/null 2>&1
{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
cd "$1" || exit 127
shift
unset OLDPWD HOSTNAME
(exec "$@")
status=$?
kill -9 -1 2>/dev/null
exit $status
"""


class ProcessSocket:
    """The process must wait for a line before it writes: the SDK loses what comes sooner."""

    def __init__(self, attached: Any) -> None:
        self._attached = attached
        self._socket: socket.socket = attached._sock  # The SDK gives only its reading side.

    def send_line(self) -> None:
        self._socket.sendall(b"\n")

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> bytes | None:
        """None at the end."""
        _, size = next_frame_header(self._socket)
        return None if size < 0 else read_exactly(self._socket, size)

    def close(self) -> None:
        self._attached._response.close()
        self._attached.close()
        self._socket.close()


class Container:
    def __init__(
        self, api: APIClient, toolchain: Toolchain, mounts: list[Mount], limits: Limits
    ) -> None:
        self._api = api
        self._limits = limits
        with ExitStack() as stack:
            self._id = _create(api, toolchain, mounts, limits)
            stack.callback(reaper.remove, api, self._id)
            attached = api.attach_socket(self._id, {"stdin": 1, "stdout": 1, "stream": 1})
            self._monitor = stack.enter_context(closing(ProcessSocket(attached)))
            api.start(self._id)
            if self._state() is None:
                raise remedies.would_not_run('the image\'s "/bin/sh" did not start')
            self._parts = stack.pop_all()

    def close(self) -> None:
        self._parts.close()

    def is_idle(self) -> bool:
        """Whether no process is left in it and no limit was hit, so that it can be reused."""
        return self._state() == "idle"

    def run(
        self,
        command: Sequence[str],
        cwd: PurePosixPath,
        env: Mapping[str, str],
        seconds: float,
        disk: DiskLimit,
    ) -> CommandResult:
        """Unless the container is idle afterwards, only closing it ends the command."""
        began = time.monotonic()
        execution = self._api.exec_create(
            self._id,
            ["/bin/sh", "-c", _FIRST_PROCESS, "sh", str(cwd), *command],
            stdin=True,
            user=str(command_user()),
            environment=dict(env),
        )["Id"]
        output = Output(self._limits.output_bytes)
        with closing(ProcessSocket(self._api.exec_start(execution, socket=True))) as stream:
            _await_ready(stream)
            stream.send_line()
            exceeded = watch(
                stream,
                output,
                lambda: self._exceeded() or disk.exceeded(self._unnamed_bytes),
                every=_LOOK_SECONDS,
                seconds=seconds,
            )
        status = _KILLED if exceeded else self._status(execution)
        exceeded = exceeded or self._exceeded() or (Exceeded.OUTPUT if output.cut else None)
        return CommandResult(status, output.text(), time.monotonic() - began, exceeded)

    def _unnamed_bytes(self) -> int:
        """Measures deleted open files from inside, since the host may not see these processes.

        In an image without `stat` they go uncounted.
        """
        said, command = b"", ["/bin/sh", "-c", _OPEN_FILES]
        with suppress(APIError, ConnectionError):  # The command may have used up the processes.
            execution = self._api.exec_create(self._id, command, user=str(command_user()))["Id"]
            with closing(ProcessSocket(self._api.exec_start(execution, socket=True))) as stream:
                while is_ready(stream, ANSWER_SECONDS) and (received := stream.receive()):
                    said += received
        blocks = dict(re.findall(rb"(?m)^0 (\d+) (\d+)$", said))
        return 512 * sum(map(int, blocks.values()))

    def _status(self, execution: str) -> int:
        deadline = time.monotonic() + ANSWER_SECONDS
        while (status := self._api.exec_inspect(execution)["ExitCode"]) is None:
            if time.monotonic() > deadline:
                raise remedies.would_not_run("the engine gave no exit status")
            time.sleep(0.01)
        return int(status)

    def _exceeded(self) -> Exceeded | None:
        if (state := self._state()) is None:
            raise remedies.would_not_run("its container ended meanwhile")
        return None if state in ("idle", "busy") else Exceeded(state)

    def _state(self) -> str | None:
        """None when the monitor is gone."""
        with suppress(ConnectionError):
            self._monitor.send_line()
            if is_ready(self._monitor, ANSWER_SECONDS) and (received := self._monitor.receive()):
                return received.decode().strip()
        return None


def _create(api: APIClient, toolchain: Toolchain, mounts: list[Mount], limits: Limits) -> str:
    confinement = api.create_host_config(
        mounts=mounts,
        runtime=toolchain.runtime,
        network_mode="none",
        ipc_mode="private",
        cgroupns="private",
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        read_only=True,
        cpu_period=_PERIOD_MICROSECONDS,
        cpu_quota=_PERIOD_MICROSECONDS * PROCESSORS,
        mem_limit=limits.memory_bytes,
        memswap_limit=limits.memory_bytes,
        pids_limit=limits.processes + _MONITOR_PROCESSES,
        ulimits=[Ulimit(name="core", soft=0, hard=0)],
        log_config=LogConfig(type="none"),
        init=True,
        auto_remove=True,
    )
    assert toolchain.image is not None
    # The monitor's input closes with our connection, however this process ends. Under a user of its
    # own, it is beyond any command's signals, and no command can hold that input open.
    created = api.create_container(
        toolchain.image,
        entrypoint=["/bin/sh", "-c", _MONITOR],
        stdin_open=True,
        user=str(MONITOR),
        hostname=HOSTNAME,
        working_dir="/",
        healthcheck={"test": ["NONE"]},
        labels=reaper.labels(),
        host_config=confinement,
        use_config_proxy=False,  # The proxies in ~/.docker/config.json may carry passwords.
    )
    return str(created["Id"])


def _await_ready(stream: ProcessSocket) -> None:
    with suppress(ConnectionError):  # It failed to start, and the engine says why.
        stream.send_line()
    said = b""
    while is_ready(stream, ANSWER_SECONDS) and (received := stream.receive()):
        if (said := said + received).endswith(b"ready\n"):
            return
    raise remedies.would_not_run(said.decode(errors="replace") or "it did not start")
