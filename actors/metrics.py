"""The actor that holds a cluster's metrics for Prometheus.

It outlives campaigns. Ray exports a process's metrics only now and then, and labels them with the
process, so a campaign that kept its own would lose its last counts and add series without end.
"""

import asyncio
import collections
import time

import ray
from ray.util.metrics import Counter, Gauge

from actors.calls import HEAD_RESOURCE, Handle
from actors.cluster import NAMESPACE
from actors.tally import Counts, Stage

REFRESH_SECONDS = 2  # Ray drops a gauge that is not set again
STALE_SECONDS = 30  # a campaign that has sent nothing for this long counts as dead

_COUNTERS = {
    "sessions": ("Fixes that have ended.", ("outcome", "verified")),
    "checks": ("Results of the gate's checks.", ("check", "result")),
    "tokens": ("Tokens that fix sessions have used.", ("kind",)),
    "cost_usd": ("What those tokens cost, where the model's price is known.", ()),
}


class MetricsActor:
    def __init__(self) -> None:
        self._counters = {
            name: Counter(f"cypherfix_{name}", *described) for name, described in _COUNTERS.items()
        }
        self._depth = Gauge("cypherfix_queue_depth", "Fixes that have not ended.", ("stage",))
        self._campaigns: dict[str, tuple[float, collections.Counter[Stage]]] = {}
        self._refreshing = asyncio.create_task(self._refresh())

    async def record(
        self, campaign_id: str, counts: Counts, depths: collections.Counter[Stage]
    ) -> None:
        self._campaigns[campaign_id] = time.monotonic(), depths
        for (name, *values), count in counts.items():
            _, tags = _COUNTERS[name]
            self._counters[name].inc(count, dict(zip(tags, map(str, values), strict=True)))

    async def _refresh(self) -> None:
        while True:
            recent = time.monotonic() - STALE_SECONDS
            self._campaigns = {key: one for key, one in self._campaigns.items() if one[0] > recent}
            for stage in Stage:
                depth = sum(depths[stage] for _, depths in self._campaigns.values())
                self._depth.set(depth, {"stage": stage.value})
            await asyncio.sleep(REFRESH_SECONDS)


def metrics_actor() -> Handle:
    """On the head node, as it would keep a worker node from being scaled down."""
    actor: Handle = ray.remote(MetricsActor)
    return actor.options(
        name="metrics",
        namespace=NAMESPACE,
        get_if_exists=True,
        lifetime="detached",
        max_restarts=-1,
        num_cpus=0,
        resources={HEAD_RESOURCE: 0.001},
    ).remote()
