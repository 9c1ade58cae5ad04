"""How soon a logged event reaches 500 sockets of one real replica, and how soon `stop` is obeyed.

Run it with `.venv/bin/python -m benchmarks.sockets`.
"""

import asyncio
import json
import signal
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from websockets.asyncio.client import ClientConnection, connect

from cypherfix_core.events import Thought
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.store import Store, runs
from tests.api.servers import Server, serving
from tests.api.sockets.shop import Shop
from tests.cli.terminal import until
from tests.codefix.agent.scenes import bash, calls
from tests.providers import Fault

PROJECT = "benchmark"
# Sockets, the campaigns that they are spread over, events a second, and events.
LOADS = [(1, 1, 20, 200), (500, 500, 100, 1000), (500, 50, 20, 200), (500, 1, 1, 10)]


async def delays(server: Server, sockets: int, spread: int, rate: int, events: int) -> list[float]:
    store, ids = Store(server.home, PROJECT), [uuid4().hex for _ in range(spread)]
    for run in ids:
        store.campaigns.create(run, CampaignRequest((), FixOptions(Mode.DRY_RUN)), "benchmark")

    async def join(run: str) -> ClientConnection:
        address = f"ws://127.0.0.1:{server.port}/ws/cypherfix-campaign"
        headers = {"Authorization": f"Bearer {server.token}"}
        opening = connect(address, additional_headers=headers, proxy=None, open_timeout=120)
        socket = await stack.enter_async_context(opening)
        await socket.send(json.dumps({"type": "init", "project_id": PROJECT, "campaign_id": run}))
        await socket.recv()
        return socket

    async def listen(socket: ClientConnection) -> list[float]:
        waited: list[float] = []
        while len(waited) < events // spread:
            if at := json.loads(await socket.recv()).get("at"):
                waited.append(time.time() - datetime.fromisoformat(at).timestamp())
        return waited

    def write() -> None:
        time.sleep(2)
        for n in range(events):
            store.events.append(ids[n % spread], Thought("remediation", "A few words. " * 10))
            time.sleep(1 / rate)

    async with AsyncExitStack() as stack:
        joined = await asyncio.gather(*(join(ids[n % spread]) for n in range(sockets)))
        writing = asyncio.create_task(asyncio.to_thread(write))
        heard = await asyncio.gather(*map(listen, joined))
        await writing
    return [delay for one in heard for delay in one]


def seconds_to_stop(server: Server, kind: str, *, in_command: bool = False) -> float:
    shop = Shop(server)
    shop.prefer(model=server.model)
    model = server.script([calls(bash("sleep 600")) if in_command else Fault(hang=True)])
    with shop.browser(kind) as browser:
        if kind == "triage":
            browser.send("start_triage")
        else:
            browser.send("start_fix", remediation_id=shop.triage_here())
        until(lambda: model.seen)
        if in_command:
            browser.until("tool_start")
        time.sleep(2)
        asked = time.monotonic()
        browser.send("stop")
        browser.until("stopped")
        return time.monotonic() - asked


def main() -> None:
    runs.LEASE_SECONDS = 3600  # no actor keeps these campaigns alive
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        alone = 0.0
        print("sockets  campaigns  events/s  median ms  p99 ms  against one socket")
        for sockets, spread, rate, events in LOADS:
            measured = asyncio.run(delays(server, sockets, spread, rate, events))
            cuts = [1000 * cut for cut in statistics.quantiles(measured, n=100)]
            alone = alone or cuts[98]
            print(
                f"{sockets:7}  {spread:9}  {rate:8}  {cuts[49]:9.0f}  {cuts[98]:6.0f}"
                f"  {cuts[98] / alone:18.1f}"
            )
        for what, seconds in [
            ("a triage in a model call", seconds_to_stop(server, "triage")),
            ("a fix in a model call", seconds_to_stop(server, "codefix")),
            ("a fix in a command", seconds_to_stop(server, "codefix", in_command=True)),
        ]:
            print(f"Stopping {what}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
