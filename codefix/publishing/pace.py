"""Keeps one credential within GitHub's limits, across campaigns, processes and restarts."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.home import Home
from cypherfix_core.records.forges import Forge, Turns, backoff
from cypherfix_core.store.paces import PaceRow
from cypherfix_core.waiting import waiting

HOUR = 3600
QUOTAS = ((1, 1), (80, 60), (500, HOUR))  # so many writes in so many seconds
TURN_SECONDS = 20  # after which a process that died in a write holds up nobody
POLL_SECONDS = 0.2


class Wait(Struct, frozen=True):
    until: datetime
    reason: str


class RateLimiter:
    def __init__(self, home: Home, forge: Forge) -> None:
        self.has_waited = False  # so what was read before may be out of date
        credential = f"app {forge.app.id}" if forge.app else f"token {forge.token}"
        self._row = PaceRow(
            home, hashlib.sha256(f"{forge.api_url} {credential}".encode()).hexdigest()
        )

    def wait(self) -> Wait | None:
        """What holds up publishing now, beyond the second between two writes."""
        turns = self._row.get()
        until, reason = max(
            (turns.barred_until, "the forge asked for a pause"),
            (_free_at(turns, *QUOTAS[-1]), f"GitHub takes {QUOTAS[-1][0]} writes an hour"),
        )
        return Wait(datetime.fromtimestamp(until, UTC), reason) if until > time.time() else None

    def waiting_for(self) -> str:
        """The same in words, for `waiting`."""
        if wait := self.wait():
            return f"the forge until {wait.until.astimezone():%H:%M:%S %Z} ({wait.reason})"
        return ""

    def wait_to_write(self) -> None:
        while wait := self.wait():
            self.pause(max(wait.until.timestamp() - time.time(), POLL_SECONDS))

    def wait_to_read(self, longest: float) -> bool:
        """For reading, which the quotas on writes do not hold up. False if it would take longer."""
        seconds = self._row.get().barred_until - time.time()
        if 0 < seconds <= longest:
            with waiting(self.waiting_for):
                self.pause(seconds)
        return seconds <= longest

    def pause(self, seconds: float) -> None:
        self.has_waited = True
        time.sleep(seconds)

    def is_blocked(self) -> bool:
        return self._row.get().barred_until > time.time()

    def bar(self, seconds: float | None) -> None:
        """For as long as the forge said, else for twice as long as the last time."""

        def barred(turns: Turns) -> Turns:
            until = max(turns.barred_until, time.time() + (seconds or backoff(turns.refusals)))
            return replace(turns, barred_until=until, refusals=turns.refusals + 1)

        self._row.change(barred)

    def reset_backoff(self) -> None:
        """The forge serves us again, so the next backoff starts over."""
        if self._row.get().refusals:
            self._row.change(lambda turns: replace(turns, refusals=0))

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Holds the credential for one write. Gives False when that would take a long wait."""
        while not self._row.change(_taken):
            if self.wait():
                yield False
                return
            time.sleep(POLL_SECONDS)
        try:
            yield True
        finally:
            self._row.change(lambda turns: replace(turns, writes=(*turns.writes[:-1], time.time())))


def _taken(turns: Turns) -> Turns:
    now = time.time()
    if now < max(turns.barred_until, *(_free_at(turns, *quota) for quota in QUOTAS)):
        return turns
    recent = (moment for moment in turns.writes if moment > now - HOUR)
    return replace(turns, writes=(*recent, now + TURN_SECONDS))


def _free_at(turns: Turns, most: int, seconds: int) -> float:
    return turns.writes[-most] + seconds if len(turns.writes) >= most else 0
