"""Does one call's work in a process of its own.

Ray takes over the signals, the environment and the exception hook of the process that starts it,
and allows that process one cluster. The caller's must stay as it is, and may use Ray itself.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar, cast

from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, InputError, system_errors_explained
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from cypherfix_core.waiting import logging_waits

T = TypeVar("T")


def call(
    operation: Callable[..., T],
    arguments: Mapping[str, object],
    progress: Callable[[str], object] | None,
    *,
    project: str,
    user: str = "default",
) -> T:
    """Returns or raises only once the work has ended. Closing the pipe stops it like Ctrl-C."""
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            # -P, as the current folder may be a repository with its own `yaml.py`.
            [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # or the terminal's Ctrl-C would cut the clean-up short
        )
    try:
        ours.send((operation, arguments, Project(project, user)))
        while isinstance(answer := _receive(ours), str):
            if progress:
                progress(answer)
    finally:
        ours.close()
        process.wait()
    if answer is None:
        raise CypherFixError(
            f"{operation.__name__}: its process ended with status {process.returncode};"
            " what was finished is kept, and standard error may say more"
        )
    if isinstance(answer, CypherFixError):
        raise answer
    return cast(T, answer)


def _receive(connection: Connection) -> object:
    """A line of progress, the result or an error. None when the other side is gone."""
    try:
        return connection.recv()
    except (EOFError, OSError):
        return None


def _serve(caller: Connection) -> None:
    operation, arguments, project = caller.recv()
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending, suppress(OSError):
            caller.send(message)

    signal.signal(signal.SIGTERM, _interrupt)
    threading.Thread(target=_stop_when_closed, args=[caller], daemon=True).start()
    try:
        with (
            system_errors_explained(),
            logging_waits(send),
            Context(Home.from_environment(), project, send) as context,
        ):
            answer = operation(context, **arguments)
    except CypherFixError as error:
        answer = (InputError if isinstance(error, InputError) else CypherFixError)(str(error))
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    send(answer)


def _stop_when_closed(caller: Connection) -> None:
    _receive(caller)
    os.kill(os.getpid(), signal.SIGTERM)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, EOFError):
        os.set_inheritable(descriptor := int(sys.argv[1]), False)
        _serve(Connection(descriptor))
