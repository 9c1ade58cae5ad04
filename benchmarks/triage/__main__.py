"""Triage at size: from reports, from a graph export, and the nine queries on a real Neo4j."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.triage import graphs
from benchmarks.triage.reports import write_inputs
from cypherfix_core.home import Home
from cypherfix_core.store import Store

PROGRAM = Path(sys.executable).with_name("cypherfix")


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    remediations: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB, {self.remediations:,} remediations"


def triage(home: Path, findings: int, *arguments: object) -> Cost:
    """Runs the real command, and checks that each finding is in exactly one remediation."""
    began = time.monotonic()
    process = subprocess.Popen(
        [PROGRAM, "triage", *map(str, arguments)],
        env={"PATH": os.environ["PATH"], "CYPHERFIX_HOME": str(home)},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - began
    assert status == 0, "the triage failed"
    stored = Store(Home.at(home), "default").remediations.all()
    ids = [key for tracked in stored for key in tracked.remediation.finding_ids]
    assert len(ids) == len(set(ids)) == findings, f"{len(ids)} of {findings} are accounted for"
    return Cost(seconds, usage.ru_maxrss / 1024, len(stored))


def from_reports(root: Path, findings: int) -> Cost:
    repository, folder = write_inputs(root, findings)
    began = time.monotonic()
    for path in folder.glob("*.json"):
        json.loads(path.read_bytes())
    parsing = time.monotonic() - began
    first, again = (triage(root / "home", findings, folder, "--repo", repository) for _ in range(2))
    size = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    print(f"reports, {findings:,} findings in {size:.0f} MB: {first}")
    print(f"  {first.seconds / parsing:.0f} times `json.loads`; again, {again.seconds:.1f} s")
    return first


def from_graph(root: Path, findings: int) -> Cost:
    graphs.write_export(root / "export", findings)
    cost = triage(root / "home", findings, root / "export")
    print(f"graph export, {findings:,} findings: {cost}")
    return cost


def on_neo4j(root: Path, findings: int) -> None:
    from neo4j import GraphDatabase

    from actors.cluster import local_cluster
    from actors.query import Queries
    from tests.neo4j_server import running_neo4j
    from triage.graph.queries import QUERY_NAMES, run_query

    def in_turn() -> dict[str, list]:
        return {name: run_query(name, server, graphs.PROJECT) for name in QUERY_NAMES}

    def at_once() -> dict[str, list]:
        with Queries() as queries:
            return queries.collect(server, graphs.PROJECT)

    with running_neo4j(root) as server, local_cluster():
        with GraphDatabase.driver(server.uri, auth=(server.user, server.password)) as driver:
            graphs.load_into_neo4j(driver, findings)
        ways = {
            "to warm it up": in_turn,
            "one after another": in_turn,
            "nine actors, with their start": at_once,
        }
        for name, ask in ways.items():
            began = time.monotonic()
            rows = sum(map(len, ask().values()))
            print(f"Neo4j, {rows:,} rows, {name}: {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["reports", "graph", "neo4j"])
    parser.add_argument("--findings", type=int, default=100_000)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part, measure in (("reports", from_reports), ("graph", from_graph)):
            if part in asked.parts:
                sizes = (asked.findings // 10, asked.findings)
                small, large = (measure(Path(scratch, f"{part}{n}"), n) for n in sizes)
                print(f"  ten times the input: {large.seconds / small.seconds:.1f} times the time")
        if "neo4j" in asked.parts:
            on_neo4j(Path(scratch), asked.findings)
