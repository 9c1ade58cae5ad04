"""Kills actors, worker nodes and whole clusters at seeded moments, and checks each campaign.

Run it with `.venv/bin/python -m benchmarks.chaos [--kills N] [--seed N]`. The seed fixes what is
killed and after how long; how far a campaign has come by then depends on the machine. Every second
campaign runs on three nodes and PostgreSQL, and loses worker nodes in place of whole clusters.
"""

import argparse
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

from tests import github_stand_in, postgresql_server
from tests.chaos import ACTORS, CLUSTER, WORKER_NODE, Chaos
from tests.nodes import Nodes

FIXES = 10  # the default cap on open pull requests
KILLS_A_CAMPAIGN = 20
WEIGHTS = dict.fromkeys(ACTORS, 3) | {"CampaignActor": 2}
PATIENCE_SECONDS = 5


def one_campaign(folder: Path, chance: random.Random, most: int, several: bool) -> Counter[str]:
    weights = WEIGHTS | ({WORKER_NODE: 3} if several else {CLUSTER: 1})
    with github_stand_in.serving(folder / "github") as github, ExitStack() as stack:
        os.environ.pop("DATABASE_URL", None)
        os.environ.pop("RAY_ADDRESS", None)
        nodes = stack.enter_context(Nodes(hidden=folder)) if several else None
        if several:
            database = stack.enter_context(postgresql_server.serving())
            os.environ["DATABASE_URL"] = database.new_database()
        os.environ["CYPHERFIX_HOME"] = str(folder / "state")
        os.environ.update(GITHUB_API_URL=github.api_url, GITHUB_TOKEN=github.token)
        with Chaos(folder, github, FIXES, nodes=nodes) as chaos:
            chaos.begin()
            while chaos.is_running and chaos.kills.total() < most:
                (kind,) = chance.choices(list(weights), list(weights.values()))
                pause, aims_at_a_push = chance.expovariate(1 / 2), chance.random() < 0.25
                time.sleep(pause)
                deadline = time.monotonic() + PATIENCE_SECONDS
                while aims_at_a_push and not chaos.has_just_pushed and time.monotonic() < deadline:
                    time.sleep(0.02)
                after_a_push = chaos.has_just_pushed
                if chaos.is_running and chaos.kill(kind, chance.choice) and after_a_push:
                    print(f"  {kind}, between a push and its pull request")
            chaos.check()
            print(f"{FIXES} pull requests, once each, through {dict(chaos.kills)}")
            return chaos.kills


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    chance, kills = random.Random(given.seed), Counter[str]()
    several = cycle([True, False])
    while (left := given.kills - kills.total()) > 0:
        with tempfile.TemporaryDirectory() as scratch:
            kills += one_campaign(Path(scratch), chance, min(left, KILLS_A_CAMPAIGN), next(several))
    print(f"\nEvery check held through {kills.total()} kills: {dict(kills)}")


if __name__ == "__main__":
    main()
