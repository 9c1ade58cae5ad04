"""How soon the web app appears, and how smooth it stays, in Chromium against a real server.

Run it with `make webapp && .venv/bin/python -m benchmarks.webapp`.

The campaigns are not run: a made-up log is replayed into the store, streamed words and all, at the
pace of 64 sessions at once and a model that answers in 3 s. So the processor is free of the
sessions' own work, as it is for a browser on another machine.
"""

import random
import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from uuid import uuid4

from playwright.sync_api import Page, expect

from benchmarks.api import ROWS, fill
from cypherfix_core import events
from cypherfix_core.events import Event, Phase, PhaseEntered
from cypherfix_core.records.blocks import Block
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Check, Result, Verdict
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Budget, Usage
from cypherfix_core.store import Store
from tests.api.servers import serving
from tests.api.webapp.browser import chromium, signed_in

Opener = Callable[[], AbstractContextManager[Page]]
Log = list[tuple[float, Event]]  # each with its second

SESSIONS, AT_ONCE, TURNS, CHUNKS, CHUNK_SECONDS = 256, 64, 10, 15, 0.2
REPEATS, WATCHED_SECONDS, TICK_SECONDS, PIXELS_A_FRAME = 5, 10, 0.05, 60
BATCH = 5000  # events, so that a hurried replay does not hold the store's lock for long
A_ROW, A_SESSION, A_HEADING = "tbody a", "[aria-label=Sessions] a", "main h2"

_NOTE_FIRST = """window.appeared = new Promise(done => new MutationObserver((_, observer) => {
    if (!document.querySelector(%r)) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
}).observe(document, {childList: true, subtree: true}))"""
_WATCH = """([selector, pixels]) => {
    const seen = window.seen = {times: [], tasks: []};
    const note = list => seen.tasks.push(...list.getEntries().map(task => task.duration));
    new PerformanceObserver(note).observe({type: "longtask"});
    let scroller = selector && document.querySelector(selector);
    while (scroller && scroller !== document.scrollingElement
        && getComputedStyle(scroller).overflowY !== "auto") scroller = scroller.parentElement;
    requestAnimationFrame(function frame(time) {
        seen.times.push(time);
        scroller?.scrollBy(0, pixels);
        requestAnimationFrame(frame);
    });
}"""


def session(key: str, chance: random.Random) -> Iterator[tuple[float, Event]]:
    """Each event, and the seconds that pass after it."""
    words, code = "A few more words of it. ", "value = compute(value)\n" * 20
    yield chance.uniform(0.5, 2), PhaseEntered(key, Phase.CLONING_REPO, "checking out main")
    yield chance.uniform(0.5, 2), PhaseEntered(key, Phase.EXPLORING_CODEBASE, "reading the code")
    for turn in range(chance.randint(TURNS - 3, TURNS + 3)):
        yield 0, PhaseEntered(key, Phase.IMPLEMENTING_FIX, f"the model's turn {turn}")
        yield from [(CHUNK_SECONDS, events.ThoughtStreamed(key, words))] * CHUNKS
        yield 0, events.Thought(key, words * CHUNKS)
        yield 0, events.Spent(key, Usage(6000, 200, 0, 0.02))
        yield 0, events.ToolStarted(key, "github_edit", code)
        sides = dict.fromkeys(["old_code", "new_code", "context_before", "context_after"], code)
        block = partial(Block, file_path="app.py", language="python", start_line=1, end_line=20)
        yield 0, events.BlockProposed(key, block(block_id=f"{key}-{turn}", **sides))
        yield 0, events.ToolEnded(key, "github_edit", True, code)
    checks = [Check(name, Result.PASSED, words) for name in ("scope", "rescan", "tests", "proof")]
    yield from ((1, PhaseEntered(key, Phase.VERIFYING_FIX, one.name)) for one in checks)
    yield 0, events.GateRan(key, verdict := Verdict(tuple(checks), True, "the tests pass"))
    passed = Fix(key, Outcome.AWAITING_REVIEW, "verified: the tests pass", verdict, code * 4)
    failed = Fix(key, Outcome.FAILED, f"tests: test_{chance.randrange(9)} fails with the change")
    yield 0, events.FixEnded(passed if chance.random() < 0.9 else failed)


def made_up(keys: Sequence[str]) -> Log:
    chance, free = random.Random(0), [0.0] * AT_ONCE
    log: Log = [(0, events.CampaignStarted(tuple(keys)))]
    for key in keys:
        place = free.index(min(free))
        for seconds, event in session(key, chance):
            log.append((free[place], event))
            free[place] += seconds
    return sorted(log, key=lambda timed: timed[0])


def create(store: Store, sessions: int) -> tuple[str, Log]:
    keys = tuple(one.remediation.id for one in store.remediations.all()[:sessions])
    options = FixOptions(Mode.REVIEW, model="replayed", budget=Budget(sessions / 4))
    log = made_up(keys)
    store.campaigns.create(run := uuid4().hex[:12], CampaignRequest(keys, options), "benchmark")
    return run, log


def replay(store: Store, run: str, log: Log, speed: float = 1) -> None:
    began, written = time.monotonic(), 0
    while written < len(log):
        now, due = (time.monotonic() - began) * speed, written
        while due < min(len(log), written + BATCH) and log[due][0] <= now:
            due += 1
        with store.transaction():
            store.events.append(run, *(event for _, event in log[written:due]))
            store.campaigns.renew(run)
        written = due
        time.sleep(TICK_SECONDS)
    store.events.append(run, events.CampaignEnded(State.DONE, ""))
    store.campaigns.end(run, State.DONE)


def first_view(opened: Opener, address: str, selector: str) -> str:
    """Until `selector` is painted. Each time is in a new profile, so the cache is cold."""
    times = []
    for _ in range(REPEATS):
        with opened() as page:
            page.add_init_script(_NOTE_FIRST % selector)
            page.goto(address, wait_until="commit")
            page.locator(selector).first.wait_for()
            times.append(page.evaluate("window.appeared"))
    return f"{statistics.median(times):.0f} | {max(times):.0f}"


def frames(
    opened: Opener,
    address: str,
    selector: str,
    meanwhile: Callable[[Page], None] = lambda _: time.sleep(WATCHED_SECONDS),
    *,
    scrolling: bool = False,
) -> str:
    with opened() as page:
        page.goto(address)
        page.locator(selector).first.wait_for()
        page.evaluate(_WATCH, [selector if scrolling else None, PIXELS_A_FRAME])
        meanwhile(page)
        seen = page.evaluate("window.seen")
    gaps = [after - before for before, after in zip(seen["times"], seen["times"][1:], strict=False)]
    cuts = statistics.quantiles(gaps, n=100, method="inclusive")
    tasks = f"{len(seen['tasks'])} | {max(seen['tasks'], default=0):.0f}"
    return f"{len(gaps)} | {cuts[49]:.0f} | {cuts[94]:.0f} | {cuts[98]:.0f} | {tasks}"


def measure(opened: Opener, store: Store) -> None:
    idle, table = "/projects/idle/campaigns", "/projects/shop/"
    campaign = f"{table}campaigns/"

    def row(name: str, figures: str) -> None:
        print(f"| {name} | {figures} |", flush=True)

    print("| First view | Median, ms | Worst, ms |\n|---|---|---|")
    row("Baseline: an empty list", first_view(opened, idle, A_HEADING))
    row(f"{ROWS:,} remediations (target 1,000)", first_view(opened, table, A_ROW))
    huge, log = create(store, 10 * SESSIONS)
    replay(store, huge, log, speed=100)
    name = f"A campaign of {10 * SESSIONS:,} sessions and {len(log):,} events"
    row(name, first_view(opened, campaign + huge, A_SESSION))

    print("\n| Frame times | Frames | Median, ms | p95 | p99 | Tasks over 50 ms | Longest, ms |")
    print("|---" * 7 + "|")
    row("Baseline: an idle page", frames(opened, idle, A_HEADING))
    row(f"Scrolling {ROWS:,} remediations", frames(opened, table, A_ROW, scrolling=True))
    name = f"Scrolling {10 * SESSIONS:,} sessions"
    row(name, frames(opened, campaign + huge, A_SESSION, scrolling=True))
    run, log = create(store, AT_ONCE)
    name = "Baseline: an idle page, while a log is replayed"
    row(name, frames(opened, idle, A_HEADING, lambda _: replay(store, run, log)))

    def follow(page: Page) -> None:
        replay(store, run, log)
        expect(page.get_by_text(f"{SESSIONS} of {SESSIONS} finished")).to_be_visible()

    run, log = create(store, SESSIONS)
    name = f"Following {SESSIONS} sessions: {len(log):,} events in {log[-1][0]:.0f} s"
    # Filtered, so that the rows in sight keep moving to the end.
    row(name, frames(opened, f"{campaign}{run}?show=working", A_HEADING, follow))


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as server:
        for project in ("shop", "idle"):
            server.http.post("/api/projects", json={"id": project}).raise_for_status()
        fill(store := Store(server.home, "shop"))
        with chromium() as browser:
            measure(partial(signed_in, browser, server.url, server.token), store)


if __name__ == "__main__":
    main()
