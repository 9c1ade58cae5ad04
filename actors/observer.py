"""Follows a campaign's log, to keep its line in the dashboard and the cluster's metrics current."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from ray.exceptions import RayError

from actors import dashboard, ray_private
from actors.metrics import metrics_actor
from actors.tally import KINDS, Tally
from cypherfix_core.store import Store

POLL_SECONDS = 1
LAST_UPDATE_SECONDS = 10


@asynccontextmanager
async def observed(store: Store, campaign_id: str) -> AsyncIterator[None]:
    """Does nothing on a cluster without a dashboard, where nobody would see it."""
    if not ray_private.dashboard_address():
        yield
        return
    ray_private.keep_process_title()
    observer = _Observer(store, campaign_id)
    following = asyncio.create_task(observer.follow())
    try:
        yield
    finally:
        following.cancel()
        with suppress(RayError, TimeoutError):
            await asyncio.wait_for(observer.catch_up(), LAST_UPDATE_SECONDS)


class _Observer:
    """Polls the log for a few kinds of event, so that writing an event does not get slower."""

    def __init__(self, store: Store, campaign_id: str) -> None:
        self._log = store.events
        self._id = campaign_id
        # What came before a restart or a pause has been counted.
        earlier = (self._log.last(campaign_id, kind) for kind in KINDS)
        self._last_read = max((entry.number for entry in earlier if entry), default=0)
        self._tally = Tally()
        self._metrics = metrics_actor()

    async def follow(self) -> None:
        while True:
            self.catch_up()
            await asyncio.sleep(POLL_SECONDS)

    def catch_up(self) -> Any:
        for logged in self._log.read(self._id, self._last_read, kinds=KINDS):
            self._last_read = logged.number
            self._tally.add(logged.event)
        dashboard.show("CampaignActor", f"{self._id}: {self._tally.progress()}")
        return self._metrics.record.remote(
            self._id, self._tally.take_counts(), self._tally.depths()
        )
