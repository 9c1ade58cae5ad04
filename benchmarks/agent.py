"""What the engine adds to a model's turn, and how much memory a FixActor holds.

A scripted model that answers at once reads one file a turn, on a real cluster.
Run it with `.venv/bin/python -m benchmarks.agent`.
"""

import os
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from tests.cli.terminal import answer, processes
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, PROVE, Scene, bash, calls, read
from tests.providers import ROUTES, Seen, Turn, serving
from tests.repositories import make_repository

TURNS = 30
NOTES = {f"notes/{n}.txt": f"line {n} of some notes\n" * 150 for n in range(TURNS)}
LOOK_UP = ("github_find_references", {"symbol": "load"}), ("github_repo_map", {})


def measure(route: str, folder: Path) -> None:
    # The fix comes without a harness at first, so that memory is read after a run of the gate.
    script = [calls(read(path)) for path in NOTES]
    script += [calls(FIX), DONE, calls(ATTACK, PROVE, bash("true"), *LOOK_UP)]
    asked: list[float] = []
    memory: list[Any] = []

    def reply(seen: Seen) -> Turn:
        asked.append(time.perf_counter())
        if seen.turn < len(script):
            return script[seen.turn]
        memory.extend(one.memory_full_info() for one in processes("ray::FixActor"))
        return DONE

    os.environ |= {"CYPHERFIX_HOME": str(folder / "state"), "CYPHERFIX_MODEL_WINDOW": "200000"}
    os.environ["CYPHERFIX_MODEL_PRICE"] = "0,0"
    repository = make_repository(folder / "shop", Scene.FILES | NOTES)
    with serving(reply, route) as server:
        options = "--severity", "medium", "--yes", "--model", server.model
        result = answer("run", "--repo", repository, *options, env=os.environ | server.environment)
    assert result["fixes"][0]["verified"], result
    turn = statistics.median(after - before for before, after in pairwise(asked[:TURNS]))
    (held,) = memory
    print(
        f"{route:14} {1000 * turn:.0f} ms a turn, {turn / 3:.1%} of a reply that takes 3 s;"
        f" FixActor {held.pss / 1e6:.0f} MB PSS, {held.rss / 1e6:.0f} MB RSS"
    )


if __name__ == "__main__":
    for name in ROUTES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, Path(scratch))
