"""The campaign socket, and the feed that all sockets read."""

import asyncio
from contextlib import aclosing

from cypherfix.api.sockets import feed
from cypherfix_core import events
from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.runs import State
from cypherfix_core.store import Store
from tests.api.sockets.stage import PROJECT, RUN, block, say, types_before_pong, until


def test_campaign_is_followed_through_a_pause_and_a_resume(stage):
    key, ledger = stage.session()
    with stage.socket("campaign", campaign_id=RUN) as socket:
        started = socket.receive_json()
        say(socket, "pause")
        assert types_before_pong(socket) == []
        ledger.poll()
        ledger.close(None)
        *_, ended, idle = until(socket, "idle")
        stage.store.campaigns.reopen(RUN, stage.store.campaigns.get(RUN).request)
        ledger.open((key,))
        again = socket.receive_json()
        stage.let_the_leases_run_out()
        assert socket.receive_json()["payload"]["state"] == "interrupted"

    assert (started["type"], started["payload"]) == ("campaign_started", {"remediation_ids": [key]})
    assert ended["payload"] == idle["payload"] == {"state": "paused", "reason": "paused by tester"}
    with stage.socket("campaign", campaign_id=RUN, last_number=ended["number"]) as socket:
        assert until(socket, "idle")[:-1] == [again]


def test_page_that_follows_one_fix_is_spared_the_others(stage):
    key, other = stage.remediation(), stage.remediation("Another")
    ledger = stage.campaign(key, other)
    ledger.open((key, other))
    stage.log(events.Thought(other, "Theirs"), events.Thought(key, "Ours"))
    for each in (other, key):
        ledger.end(Fix(each, Outcome.NO_FIX, "it is gone"))
    ledger.close(None)

    with stage.socket("campaign", campaign_id=RUN, remediation_id=key) as socket:
        started, thought, ended, *rest = until(socket, "idle")

    assert (started["type"], thought["payload"]["text"]) == ("campaign_started", "Ours")
    assert ended["payload"]["fix"]["remediation_id"] == key
    assert [message["type"] for message in rest] == ["campaign_ended", "idle"]


def test_people_speak_only_to_this_campaigns_sessions(stage):
    key, ledger = stage.session()
    other = stage.remediation("Another")
    stage.store.remediations.claim(other, "another-campaign", 60)
    stage.log(events.BlockProposed(key, block("block-1")))
    with stage.socket("campaign", campaign_id=RUN) as socket:
        until(socket, "block_proposed")
        for name, fields, answer in [
            ("block_decision", {"block_id": "block-1", "decision": "accept"}, "block_decided"),
            ("guidance", {"message": "Keep the signature"}, "guidance_given"),
            ("stop", {}, "stop_asked"),
        ]:
            say(socket, name, remediation_id=other, **fields)
            assert "is not fixing it" in socket.receive_json()["payload"]["message"]
            say(socket, name, remediation_id=key, **fields)
            told = socket.receive_json()
            assert (told["type"], told["payload"]["by"]) == (answer, "tester")
        assert ledger.poll() is State.RUNNING
        say(socket, "stop")
        assert types_before_pong(socket) == []

    assert ledger.poll() is State.STOPPING


def test_reader_that_stalls_holds_up_nobody_and_misses_nothing(stage):
    key, _ = stage.session()
    thoughts = [events.Thought(key, str(n)) for n in range(4 * feed.INBOX_ENTRIES)]

    async def read(stream):
        return [(await anext(stream)).event for _ in thoughts]

    async def follow():
        shared = feed.EventFeed(stage.home)
        quick, slow = (shared.follow((PROJECT, RUN), 0) for _ in range(2))
        async with aclosing(quick), aclosing(slow):
            await anext(quick), await anext(slow)
            Store(stage.home, "another").events.append(RUN, events.Thought(key, "private"))
            stage.log(*thoughts)
            assert await read(quick) == thoughts
            held = [inbox.qsize() for inbox in shared._inboxes[PROJECT, RUN]]
            assert max(held) <= feed.INBOX_ENTRIES
            assert await read(slow) == thoughts

    asyncio.run(follow())
