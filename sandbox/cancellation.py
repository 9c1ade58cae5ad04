"""Stops one piece of work among many that share a process. Its long waits look here."""

import fcntl
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import IO, TypeVar

POLL_SECONDS = 0.05

T = TypeVar("T")

_signal: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)
_is_alone = ContextVar("is_alone", default=False)


class CancelledError(Exception):
    """No `CypherFixError`, so that nothing takes it for a failure of the work itself."""


@contextmanager
def cancelled_by(signal: threading.Event) -> Iterator[None]:
    token = _signal.set(signal)
    try:
        raise_if_cancelled()
        yield
    finally:
        _signal.reset(token)


def raise_if_cancelled() -> None:
    if (signal := _signal.get()) and signal.is_set():
        raise CancelledError


def lock_one_of(files: Sequence[IO[str]], every: float = POLL_SECONDS) -> None:
    """Waits for a file's lock, which the system frees when the file closes or its holder dies."""
    while True:
        raise_if_cancelled()
        for file in files:
            with suppress(BlockingIOError):
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(every)


@contextmanager
def alone() -> Iterator[None]:
    """For work that nobody shares, so that cancelling it ends what it has `detached` too."""
    token = _is_alone.set(True)
    try:
        yield
    finally:
        _is_alone.reset(token)


def detached(work: Callable[[], T]) -> T:
    """Waits for work that others share. Cancelling ends the wait, and the work goes on."""
    if _is_alone.get():
        return work()
    thread = ThreadPoolExecutor(1)
    result = thread.submit(work)
    thread.shutdown(wait=False)
    return _awaited(result)


@contextmanager
def in_background(work: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Starts work, and gives a function that waits for its result. It ends with the block."""
    signal = threading.Event()

    def run() -> T:
        with cancelled_by(signal):
            return work()

    with ThreadPoolExecutor(1) as thread:
        try:
            result = thread.submit(copy_context().run, run)
            yield lambda: _awaited(result)
        finally:
            signal.set()


def _awaited(result: Future[T]) -> T:
    while not wait([result], POLL_SECONDS).done:
        raise_if_cancelled()
    return result.result()
