"""A campaign of agent fixes at full concurrency, against the same fixes one at a time.

Each fix takes ten turns of a scripted model on loopback, with a real checkout, sandbox, gate and
branch. Run it with `.venv/bin/python -m benchmarks.campaign`; `--help` lists the sizes.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
import venv
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from cypherfix_core.events import FixEnded, Phase, PhaseEntered
from cypherfix_core.home import Home
from cypherfix_core.store import Store
from tests import fleet
from tests.cli.terminal import answer, start
from tests.providers import serving

SAMPLE_SECONDS = 10  # reading the memory of 70 processes takes half a second


class Meter:
    """The memory and processor time of a command and of all that it starts."""

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._cpu: dict[int, tuple[str, float, float]] = {}
        self.memory: list[int] = []

    def sample(self) -> None:
        total = 0
        with suppress(psutil.Error):
            for process in [self._root, *self._root.children(recursive=True)]:
                with suppress(psutil.Error):
                    total += process.memory_full_info().pss
                    used, kind = process.cpu_times(), self._kind(process)
                    started = used.children_user + used.children_system
                    self._cpu[process.pid] = kind, used.user + used.system, started
        self.memory.append(total)

    def seconds(self) -> Counter[str]:
        spent: Counter[str] = Counter()
        for kind, own, started in self._cpu.values():
            spent[kind] += own
            if kind.endswith("Actor"):
                spent[f"{kind}: git, ripgrep and sandboxes"] += started
        del spent["short-lived"]  # counted with whoever started it
        return spent

    def _kind(self, process: psutil.Process) -> str:
        line = " ".join(process.cmdline())
        if actor := re.match(r"ray::(\w+Actor)", line):
            return actor[1]
        if process == self._root:
            return "the command"
        return "Ray itself" if re.search(r"/ray/|^ray::", line) else "short-lived"


def campaign(
    folder: Path, sizes: list[int], script: object, concurrency: int
) -> tuple[float, float]:
    """The seconds of the whole command, and those for each fix once sessions had begun."""
    os.environ["CYPHERFIX_HOME"] = str(folder / "state")
    venv.create(folder / "venv", symlinks=True)  # whatever this machine's Python loads stays out
    for number, modules in enumerate(sizes):
        repository = fleet.make_fleet_repository(folder / f"service-{number}", modules)
        answer("repo", "add", repository, "--venv", folder / "venv")
    answer("triage")
    with serving(script) as server, (folder / "out").open("w+") as output:
        os.environ.update(server.environment, CYPHERFIX_MODEL_PRICE="0,0")
        options = ["--severity", "medium", "--yes", "--json", "--no-dashboard"]
        options += ["--concurrency", str(concurrency)]
        began, own, machine = time.perf_counter(), time.process_time(), psutil.cpu_times()
        with start("fix", *options, "--model", server.model, output=output) as command:
            meter = Meter(command.pid)
            while command.poll() is None:
                meter.sample()
                server.seen.clear()
                with suppress(subprocess.TimeoutExpired):
                    command.wait(SAMPLE_SECONDS)
        seconds = time.perf_counter() - began
        idle = psutil.cpu_times().idle - machine.idle
        output.seek(0)
        result = json.load(output)

    fixes = sum(sizes)
    good = sum(fix["verified"] and bool(fix["branch"]) for fix in result["fixes"])
    merged = Counter(one["result"] for one in result["merged"])
    print(f"\n{fixes} fixes, {concurrency} at once: {seconds:.1f} s; {good} verified branches")
    print(f"  merged and tested: {dict(merged)}")
    if good < fixes:
        raise SystemExit(Counter(fix["reason"] for fix in result["fixes"]).most_common(5))
    if concurrency > 1:
        quarters = [meter.memory[n * len(meter.memory) // 4 :] for n in range(4)]
        peaks = [max(one[: len(meter.memory) // 4 + 1]) / 1e9 for one in quarters]
        print(f"  peak memory by quarter: {', '.join(f'{peak:.2f}' for peak in peaks)} GB (PSS)")
        parts = meter.seconds() + Counter({"idle": idle})
        parts["the scripted model and this meter"] = time.process_time() - own
        for part, cpu in parts.most_common():
            print(f"  {1000 * cpu / fixes:6.0f} ms of a core per fix: {part}")
    return seconds, _at_work(result["campaignId"]) / fixes


def _at_work(campaign_id: str) -> float:
    log = Store(Home.from_environment(), "default").events
    events = log.read(campaign_id, kinds=[PhaseEntered, FixEnded])
    first = next(one for one in events if getattr(one.event, "phase", None) is Phase.CLONING_REPO)
    last = [one for one in events if isinstance(one.event, FixEnded)][-1]
    return (last.at - first.at).total_seconds()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repositories", type=int, default=8)
    parser.add_argument("--each", type=int, default=32, help="fixes in each repository")
    parser.add_argument("--delay", type=float, default=3.0, help="seconds to the model's answer")
    parser.add_argument("--calls", type=int, default=1, help="tool calls in each answer")
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--sample", type=int, default=2, help="fixes of the baseline; 0 for none")
    given = parser.parse_args()
    script = fleet.model(given.delay, given.calls)
    sizes = [given.each] * given.repositories
    with tempfile.TemporaryDirectory() as scratch:
        seconds, _ = campaign(Path(scratch, "all"), sizes, script, given.concurrency)
        if given.sample:
            _, each = campaign(Path(scratch, "sample"), [given.sample], script, 1)
            ratio = each * sum(sizes) / seconds
            print(
                f"  {each:.1f} s each, start-up aside\n\n{ratio:.1f} times the one-at-a-time rate"
            )


if __name__ == "__main__":
    main()
