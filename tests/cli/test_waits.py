"""What the terminal, and a log that is no terminal, say while a campaign waits."""

import io

from rich.console import Console

from cypherfix.cli.progress import CampaignDisplay
from cypherfix.cli.screen import Screen
from cypherfix.service.fixes.activity import Activity
from cypherfix_core.events import CampaignStarted, Phase, PhaseEntered, Waiting

STARTED = [
    CampaignStarted(tuple("abcd")),
    *(PhaseEntered(key, Phase.VERIFYING_FIX, "checking tests") for key in "abc"),
]


def summary(*events):
    activity = Activity()
    for event in events:
        activity.follow(event)
    return activity.summary()


def test_sessions_that_wait_for_one_thing_are_named_together():
    waits = Waiting("a", "the npm install"), Waiting("b", "the npm install")

    assert summary(*STARTED, *waits, Waiting("", "the forge")) == (
        "the forge; the npm install (2 sessions); 1 session at work (checking tests)"
    )


def test_wait_is_forgotten_when_it_ends_or_its_session_does():
    waits = [Waiting(key, "a build slot") for key in "ab"]
    ends = Waiting("a", ""), PhaseEntered("b", Phase.CHECKED, "")

    assert summary(*STARTED, *waits, *ends) == "2 sessions at work (checking tests)"
    assert summary(*STARTED, *waits, STARTED[0]) == "the campaign's next step"


def test_campaign_that_has_logged_nothing_is_still_waited_for():
    assert summary() == "the campaign to start"


def test_terminal_shows_each_wait_as_text_beside_its_fix_and_no_lines_of_a_log():
    screen, drawn = Screen(as_json=False), io.StringIO()
    screen.progress = Console(
        file=drawn, force_terminal=True, force_interactive=True, color_system=None, width=100
    )

    with CampaignDisplay(screen, {key: f"Fix {key}" for key in "abcd"}) as display:
        for event in (*STARTED, Waiting("a", "the [b]npm\x1b install"), Waiting("", "the forge")):
            display.follow(event)
        screen.tell_wait("during")
    screen.tell_wait("afterwards")

    lines = drawn.getvalue().splitlines()
    assert any(r"waiting for the [b]npm\x1b install" in one and "Fix a" in one for one in lines)
    assert any("0 of 4 done" in one and "Waiting for the forge" in one for one in lines)
    assert "during" not in drawn.getvalue()
    assert "afterwards" in lines[-1]
