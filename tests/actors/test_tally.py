from actors.tally import Tally
from cypherfix_core.events import (
    CampaignStarted,
    FixEnded,
    GateRan,
    MergeTried,
    Phase,
    PhaseEntered,
    Spent,
)
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.changes import Check, Result, Verdict
from cypherfix_core.records.spending import Usage


def tallied(*events):
    tally = Tally()
    for event in events:
        tally.add(event)
    return tally


def test_each_remediation_is_in_one_stage_until_it_ends():
    tally = tallied(
        CampaignStarted(tuple("abcde")),
        *(PhaseEntered(key, Phase.CLONING_REPO, "") for key in "abc"),
        PhaseEntered("b", Phase.CHECKED, ""),
        FixEnded(Fix("c", Outcome.STOPPED, "")),
        PhaseEntered("c", Phase.VERIFYING_FIX, ""),  # on its way when the session was cut off
    )
    assert tally.progress() == "1 of 5 done, 2 waiting, 1 working, 1 publishing"


def test_counts_are_given_once_and_are_tagged_with_nothing_of_the_users():
    verdict = Verdict((Check("scope", Result.PASSED, "shop.py"),), True, "")
    tally = tallied(
        *[Spent("a", Usage(100, 0, 60, 0.25))] * 2,
        GateRan("a", verdict),
        FixEnded(Fix("a", Outcome.PR_CREATED, "", verdict)),
        MergeTried("shop", 2, Check("tests", Result.FAILED, "")),
    )
    assert tally.take_counts() == {
        ("tokens", "input"): 80,
        ("tokens", "cached"): 120,
        ("cost_usd",): 0.5,
        ("checks", "scope", "passed"): 1,
        ("checks", "merged", "failed"): 1,
        ("sessions", "pr_created", "true"): 1,
    }
    assert tally.take_counts() == {}
