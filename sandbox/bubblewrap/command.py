"""One command under bubblewrap, from its start until its last process is gone."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO, Protocol

import msgspec

from sandbox.bubblewrap import remedies
from sandbox.bubblewrap.syscalls import syscall_filter
from sandbox.disk import DiskLimit, unnamed_bytes
from sandbox.interface import CommandResult, Exceeded
from sandbox.watching import Output, is_ready, watch

_START_SECONDS = 30
_LOOK_SECONDS = 0.05
_CHUNK_BYTES = 2**16

# The first process says that it is ready, and waits until the limits apply to it; if its owner died
# meanwhile, nothing runs. When it ends, the kernel kills all the others before bwrap hears of it.
_READY = b"ready\n"
_FIRST_PROCESS = """
echo ready >&2 && read -r go || exit
exec </dev/null 2>&1
ulimit -c 0
cd "$1" || exit 127
shift
unset OLDPWD
(exec "$@")
exit $?
"""


class Limiter(Protocol):
    """Enforces a sandbox's limits on memory and processes."""

    def admit(self, pid: int) -> None: ...

    def exceeded(self) -> Exceeded | None: ...


class _Info(msgspec.Struct, frozen=True, rename="kebab"):
    child_pid: int


class _PipeReader:
    """Reads one of bwrap's output pipes, which bwrap holds open until it ends."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        assert pipe is not None
        self._pipe = pipe

    def fileno(self) -> int:
        return self._pipe.fileno()

    def receive(self) -> bytes | None:
        return os.read(self.fileno(), _CHUNK_BYTES) or None


def run_command(
    bwrap: Sequence[str],
    cwd: PurePosixPath,
    command: Sequence[str],
    limiter: Limiter,
    disk: DiskLimit,
    output: Output,
    seconds: float,
) -> CommandResult:
    """Runs `command` under `bwrap`, which is that program with its options."""
    began = time.monotonic()
    with _started(bwrap, ["/bin/sh", "-c", _FIRST_PROCESS, "sh", str(cwd), *command]) as started:
        process, first_pid = started
        assert process.stdin is not None
        limiter.admit(first_pid)
        os.write(process.stdin.fileno(), b"\n")
        unnamed = partial(unnamed_bytes, Path(f"/proc/{first_pid}/root/proc"))
        exceeded = watch(
            _PipeReader(process.stdout),
            output,
            lambda: limiter.exceeded() or disk.exceeded(unnamed),
            every=_LOOK_SECONDS,
            seconds=seconds,
        )
        if exceeded is None:
            process.wait()
    exceeded = exceeded or limiter.exceeded() or (Exceeded.OUTPUT if output.cut else None)
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return CommandResult(status, output.text(), time.monotonic() - began, exceeded)


@contextmanager
def _started(
    bwrap: Sequence[str], first_process: list[str]
) -> Iterator[tuple[subprocess.Popen[bytes], int]]:
    """Yields bwrap and the sandbox's first process, once ready. Leaves neither behind."""
    with ExitStack() as stack:
        info, info_end = _pipe(stack)
        rules_end, rules = _pipe(stack)
        with rules:
            rules.write(syscall_filter(os.uname().machine))
        with info_end, rules_end:
            ends = {"--info-fd": info_end.fileno(), "--seccomp": rules_end.fileno()}
            options = [str(word) for option in ends.items() for word in option]
            process = subprocess.Popen(
                [*bwrap, *options, "--as-pid-1", "--", *first_process],
                env={},
                cwd="/",
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=list(ends.values()),
                start_new_session=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
        _await_ready(process)
        first_pid = msgspec.json.decode(info.readall(), type=_Info).child_pid
        try:
            yield process, first_pid
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.kill(first_pid, signal.SIGKILL)
            process.wait()


def _await_ready(process: subprocess.Popen[bytes]) -> None:
    complaints, said = _PipeReader(process.stderr), b""
    while not said.endswith(_READY):
        if not is_ready(complaints, _START_SECONDS):
            raise remedies.would_not_start(f"no answer in {_START_SECONDS} s")
        if not (chunk := complaints.receive()):
            complaint = said.decode(errors="replace")
            raise remedies.would_not_start(complaint or f"exit status {process.wait()}")
        said += chunk


def _pipe(stack: ExitStack) -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return stack.enter_context(FileIO(reader)), stack.enter_context(FileIO(writer, "w"))
