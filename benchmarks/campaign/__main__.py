"""A campaign of agent fixes at full concurrency, beside mini-swe-agent making the same fixes.

Run it on a quiet machine with `.venv/bin/python -m benchmarks.campaign`. The parts are `peer`
(mini-swe-agent), `cold` (our command), `warm` (a running server), `recipe` (one fix without a
model, on that server) and `serial` (our fixes one at a time).
"""

import argparse
import signal
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.campaign import ours, peer
from benchmarks.campaign.meter import Meter
from benchmarks.campaign.workload import Workload

PARTS = "peer", "cold", "warm", "recipe", "serial"


def report(name: str, meter: Meter, fixes: int, the_peers: Meter | None = None) -> None:
    print(f"\n{name}: {fixes} checked fixes in {meter.seconds:.1f} s")
    print(f"  {60 * fixes / meter.seconds:.1f} fixes a minute")
    if the_peers:
        print(f"  {the_peers.seconds / meter.seconds:.2f} times the peer's rate")
    print(f"  {meter.peak_bytes / 1e9:.2f} GB at the peak (PSS)")
    print(f"  {meter.turns / fixes:.1f} turns and {meter.core_seconds / fixes:.2f} core-s a fix")


def report_ours(name: str, meter: Meter, fixes: int, the_peers: Meter | None) -> None:
    report(name, meter, fixes, the_peers)
    for part, seconds in meter.parts.most_common():
        print(f"  {1000 * seconds / fixes:6.0f} ms of a core per fix: {part}")
    if the_peers and the_peers.turns != meter.turns:
        print("  The ratio does not hold: the peer took another number of turns.")


def run(scratch: Path, workload: Workload, parts: list[str], sample: int) -> None:
    fixes, meters = workload.fixes, {}
    if "peer" in parts:
        meters["peer"] = peer.measure(scratch / "peer", workload)
        report(peer.RELEASE, meters["peer"], fixes)
    if "cold" in parts:
        meters["cold"] = ours.cold(scratch / "cold", workload)
        report_ours("From a cold command", meters["cold"], fixes, meters.get("peer"))
    if "warm" in parts or "recipe" in parts:
        with ours.running_server(scratch / "server", workload) as server:
            if "recipe" in parts:
                first, *later = (server.recipe(f"recipe-{n}") for n in range(1 + sample))
                print(f"\nOne recipe fix: {statistics.median(later):.2f} s (median of {sample})")
                print(f"  {min(later):.2f} to {max(later):.2f} s; the server's first {first:.2f} s")
            if "warm" in parts:
                meters["warm"] = server.warm(workload)
                report_ours("On a running server", meters["warm"], fixes, meters.get("peer"))
    if "serial" in parts:
        each = ours.serial(scratch / "serial", workload, sample)
        print(f"\nOne at a time: {each:.1f} s each, start-up aside")
        for name, meter in meters.items():
            print(f"  {name}: {each * fixes / meter.seconds:.1f} times that rate")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--repositories", type=int, default=8)
    parser.add_argument("--each", type=int, default=32, help="fixes in each repository")
    parser.add_argument("--delay", type=float, default=3.0, help="seconds to the model's answer")
    parser.add_argument("--calls", type=int, default=1, help="tool calls in each answer")
    parser.add_argument("--concurrency", type=int, default=64)
    parser.add_argument("--sample", type=int, default=3, help="fixes of `recipe` and `serial`")
    given = parser.parse_args()
    if min(given.repositories, given.each, given.calls, given.concurrency, given.sample) < 1:
        parser.error("every count must be at least 1")
    workload = Workload(given.repositories, given.each, given.delay, given.calls, given.concurrency)
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), workload, given.parts, given.sample)


if __name__ == "__main__":
    main()
