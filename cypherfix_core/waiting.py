"""Says what is being waited for.

Code that may take long wraps itself in `waiting`, wherever it runs. Whoever shows progress wraps
the whole work in `reporting_waits` or `logging_waits`. Tasks and `asyncio.to_thread` inherit that.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

POLL_SECONDS = 0.5
REPORTED_AFTER = 1  # seconds; most waits are shorter, and would only fill the event log
LOGGED_AFTER = 3
LINES_APART = 10  # seconds between two lines of a log, at least
REPEATED_AFTER = 30

# Words that follow "waiting for", or a function that gives the present ones, or "" for none.
What = str | Callable[[], str]


class Waits:
    """The open waits of one piece of work.

    Those who share that work wait for the same thing as it: `with waiting(waits.current)`.
    """

    def __init__(self) -> None:
        self._open: dict[object, tuple[float, What]] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Takes every `waiting` inside the block."""
        token = _collector.set(self)
        try:
            yield
        finally:
            _collector.reset(token)

    @contextmanager
    def add(self, what: What) -> Iterator[None]:
        key = object()
        self._open[key] = monotonic(), what
        try:
            yield
        finally:
            del self._open[key]

    def current(self, lasted: float = REPORTED_AFTER) -> str:
        """The innermost wait that has lasted so many seconds, or ""."""
        for since, what in reversed(self._open.copy().values()):
            if monotonic() - since >= lasted and (words := what() if callable(what) else what):
                return words
        return ""


_collector: ContextVar[Waits | None] = ContextVar("waits", default=None)


@contextmanager
def waiting(what: What) -> Iterator[None]:
    """As in `with waiting("a build slot")`. A function is called from another thread."""
    with (_collector.get() or Waits()).add(what):
        yield


@contextmanager
def reporting_waits(report: Callable[[str], object]) -> Iterator[None]:
    """Calls `report`, from another thread, whenever the wait changes: with "" when it is over."""
    waits, reported = Waits(), ""

    def look() -> None:
        nonlocal reported
        if (what := waits.current(REPORTED_AFTER)) != reported:
            report(reported := what)

    try:
        with _polling(look), waits.collecting():
            yield
    finally:
        if reported:
            report("")


class WaitLog:
    """Writes a line for a wait, and repeats it while it lasts. It never floods the log."""

    def __init__(self, write: Callable[[str], object]) -> None:
        self._write = write
        self._what, self._since = "", 0.0
        self._written, self._written_at = "", float("-inf")

    def note(self, what: str, now: float) -> None:
        if what != self._what:
            self._what, self._since = what, now
        if what and now - self._written_at >= (
            REPEATED_AFTER if what == self._written else LINES_APART
        ):
            self._written, self._written_at = what, now
            minutes, seconds = divmod(int(now - self._since), 60)
            lasted = f" ({minutes}:{seconds:02} so far)" if now - self._since >= LINES_APART else ""
            self._write(f"Waiting for {what}{lasted}")


@contextmanager
def logging_waits(write: Callable[[str], object]) -> Iterator[None]:
    """Gives `write`, from another thread, the lines of a `WaitLog`."""
    waits, log = Waits(), WaitLog(write)
    with _polling(lambda: log.note(waits.current(LOGGED_AFTER), monotonic())), waits.collecting():
        yield


@contextmanager
def _polling(look: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def poll() -> None:
        while not ended.wait(POLL_SECONDS):
            look()

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
