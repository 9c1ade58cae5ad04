"""Delivers the event log to sockets. One poller serves them all, and waits for none of them."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from msgspec import Struct
from starlette.concurrency import run_in_threadpool

from cypherfix_core.errors import CypherFixError
from cypherfix_core.events import CampaignEnded
from cypherfix_core.home import Home
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from cypherfix_core.store.events import PAGE, AllProjectsLog, LogEntry, RunKey

POLL_SECONDS = 0.02
LEASES_SECONDS = 1.0  # between looks for runs whose owner has died
INBOX_ENTRIES = 256  # this does not bound Ray Serve's own buffer between replica and client

_log = logging.getLogger(__name__)


class Idle(Struct, frozen=True):
    """A run's log has been read to its end, and nobody is adding to it."""

    state: State
    reason: str


class _Inbox(asyncio.Queue[LogEntry | None]):
    """One socket's queue. None tells a reader that fell behind to catch up from the store."""

    is_live = False

    def deliver(self, entry: LogEntry | None) -> None:
        if self.qsize() >= INBOX_ENTRIES:
            self.clear()
            entry = None
        self.put_nowait(entry)

    def clear(self) -> None:
        while not self.empty():
            self.get_nowait()


class EventFeed:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._inboxes: defaultdict[RunKey, set[_Inbox]] = defaultdict(set)
        self._poller: asyncio.Task[None] | None = None
        self._starting = asyncio.Lock()

    async def follow(self, run: RunKey, after: int) -> AsyncGenerator[LogEntry | Idle]:
        """Each later entry of a run, once and in order. It never ends: a campaign may resume."""
        async with self._inbox(run) as inbox:
            while True:
                inbox.clear()
                page, idle = await run_in_threadpool(self._read, run, after)
                inbox.is_live = idle is None
                for entry in page:
                    after = entry.number
                    yield entry
                if len(page) == PAGE:
                    continue
                if idle:
                    yield idle
                while new := await inbox.get():
                    if new.number > after:
                        after, inbox.is_live = new.number, True
                        yield new
                        if isinstance(new.event, CampaignEnded):
                            break

    def _read(self, key: RunKey, after: int) -> tuple[list[LogEntry], Idle | None]:
        project_id, run_id = key
        store = Store(self._home, project_id)
        # Its state is read first: if it had ended by then, the log is whole.
        run = store.campaigns.get(run_id) or store.triages.get(run_id)
        idle = Idle(run.state, run.reason) if run else Idle(State.STOPPED, "it was deleted")
        return store.events.page(run_id, after), None if idle.state.is_live else idle

    @asynccontextmanager
    async def _inbox(self, run: RunKey) -> AsyncIterator[_Inbox]:
        inbox = _Inbox()
        self._inboxes[run].add(inbox)
        try:
            async with self._starting:
                if self._poller is None or self._poller.done():
                    log = await asyncio.to_thread(AllProjectsLog, self._home)
                    end = await asyncio.to_thread(log.end)
                    self._poller = asyncio.create_task(self._poll(log, end))
            yield inbox
        finally:
            self._inboxes[run].remove(inbox)
            if not self._inboxes[run]:
                del self._inboxes[run]

    async def _poll(self, log: AllProjectsLog, after: int) -> None:
        """Uses asyncio's threads, because those of the routes can all be busy."""
        looked_at = time.monotonic()
        while self._inboxes:
            try:
                page = await asyncio.to_thread(log.page, after)
                for entry in page:
                    after = entry.number
                    for inbox in self._inboxes.get((entry.project_id, entry.run_id), ()):
                        inbox.deliver(entry)
                if time.monotonic() - looked_at > LEASES_SECONDS:
                    looked_at = time.monotonic()
                    self._wake_all_but(await asyncio.to_thread(log.live_runs))
                await asyncio.sleep(0 if len(page) == PAGE else POLL_SECONDS)
            except CypherFixError as failure:
                _log.warning("%s; the sockets wait for it", failure)
                await asyncio.sleep(LEASES_SECONDS)

    def _wake_all_but(self, live: set[RunKey]) -> None:
        for run in self._inboxes.keys() - live:
            for inbox in self._inboxes[run]:
                if inbox.is_live:
                    inbox.deliver(None)
