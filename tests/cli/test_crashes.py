"""One kill of each kind. `benchmarks/chaos.py` does a hundred, at moments drawn by chance."""

import pytest

from tests.chaos import CLUSTER, Chaos
from tests.cli.terminal import until


def test_campaign_outlives_a_session_and_its_own_actor(tmp_path, github, bubblewrap):
    with Chaos(tmp_path, github, fixes=3, concurrency=2) as chaos:
        chaos.begin()
        until(lambda: len(chaos.asked) > 1)
        until(lambda: chaos.kill("FixActor"))
        until(lambda: chaos.has_just_pushed)
        assert chaos.kill("CampaignActor")

        chaos.check()


@pytest.mark.slow
def test_campaign_finishes_whatever_is_killed(tmp_path, github, bubblewrap):
    with Chaos(tmp_path, github, fixes=7, concurrency=2) as chaos:
        chaos.begin()
        assert chaos.kill(CLUSTER)  # before the campaign's actor has started
        for kind in ("FixActor", "ModelActor", "NodeActor", "WorkerActor", "PoolActor"):
            asked = len(chaos.asked)
            until(lambda asked=asked: len(chaos.asked) > asked + 1)
            until(lambda kind=kind: chaos.kill(kind))
            if kind == "NodeActor":  # a session gives up when it has died four times
                chaos.let_sessions_finish()
        for kind in ("PublisherActor", "CampaignActor", CLUSTER):
            until(lambda: not chaos.has_just_pushed)
            until(lambda: chaos.has_just_pushed)
            assert chaos.kill(kind)

        chaos.check()
