"""Follows a campaign's log, to keep its line in the dashboard and the cluster's metrics current."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from ray.exceptions import RayError

from actors import dashboard
from actors.metrics import metrics_actor
from actors.tally import KINDS, Tally
from cypherfix_core.store import Store

POLL_SECONDS = 1
PARTING_SECONDS = 10


@asynccontextmanager
async def observed(store: Store, campaign_id: str) -> AsyncIterator[None]:
    """A cluster without a dashboard has nobody watching it, and is spared the work."""
    if not dashboard.address():
        yield
        return
    dashboard.keep_title()
    observer = _Observer(store, campaign_id)
    following = asyncio.create_task(observer.follow())
    try:
        yield
    finally:
        following.cancel()
        with suppress(RayError, TimeoutError):
            await asyncio.wait_for(observer.catch_up(), PARTING_SECONDS)


class _Observer:
    """Reads in batches and by kind, so that an event on its way into the log costs no more."""

    def __init__(self, store: Store, campaign_id: str) -> None:
        self._log = store.events
        self._id = campaign_id
        # What came before a restart or a pause has been counted.
        earlier = (self._log.last(campaign_id, kind) for kind in KINDS)
        self._read = max((entry.number for entry in earlier if entry), default=0)
        self._tally = Tally()
        self._metrics = metrics_actor()

    async def follow(self) -> None:
        while True:
            self.catch_up()
            await asyncio.sleep(POLL_SECONDS)

    def catch_up(self) -> Any:
        for logged in self._log.read(self._id, self._read, kinds=KINDS):
            self._read = logged.number
            self._tally.add(logged.event)
        dashboard.show("CampaignActor", f"{self._id}: {self._tally.progress()}")
        return self._metrics.record.remote(
            self._id, self._tally.take_counts(), self._tally.depths()
        )
