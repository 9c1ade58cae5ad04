"""Approval, guidance, and what happens to a model's change afterwards."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from codefix.campaign.campaign import Campaign
from codefix.campaign.session_events import SessionEvents
from codefix.session import approval
from codefix.session.replay import merge
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing, sessions
from cypherfix.service.remediations import review
from cypherfix_core import events
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.options import Mode
from cypherfix_core.records.runs import State
from sandbox.interface import SandboxChoice
from tests.codefix.agent.scenes import (
    ATTACK,
    CARTS,
    DONE,
    FIX,
    PROVE,
    Held,
    bash,
    calls,
    edit,
    write,
)
from tests.codefix.campaigns import ThreadExecutor
from tests.providers import Turn
from tests.repositories import FEED, commit, fix_branches, git


def decide(shop, number, accepted, reason=""):
    block = shop.wait_for(events.BlockProposed, number).block
    with shop.user.context() as context:
        return sessions.decide(context, shop.id, block.block_id, accepted=accepted, reason=reason)


def test_rejected_edit_is_undone_and_its_reason_reaches_the_model(scene, bubblewrap):
    stray = [write("notes.txt", "stray\n"), bash("echo stray > more.txt")]
    shop = scene([calls(*stray), calls(bash("ls"), ATTACK, FIX, PROVE), DONE])
    running = shop.start(mode=Mode.EACH_EDIT, sandbox=bubblewrap)

    assert decide(shop, 1, False, "no notes")
    assert not decide(shop, 1, True)
    assert decide(shop, 2, False)
    assert decide(shop, 3, True)
    assert decide(shop, 4, True)

    branch = running.result().branch
    assert git(shop.repository, "diff", "--name-only", "main", branch).split() == [
        "carts.py",
        "test_untrusted.py",
    ]
    assert "no notes" in shop.seen[1].last
    assert ".txt" not in shop.seen[2].results[0]
    assert {event.by for event in shop.events(events.BlockDecided)} == {"the operator"}


def test_silence_is_not_consent(scene, monkeypatch):
    monkeypatch.setattr(approval, "APPROVAL_SECONDS", 0.5)
    shop = scene([calls(FIX), DONE])
    running = shop.start(mode=Mode.EACH_EDIT)
    shop.wait_for(events.BlockProposed)

    with shop.user.context() as context:
        assert not sessions.decide(context, shop.id, "block-00000000", accepted=True)

    assert running.result().outcome is Outcome.STOPPED
    assert not decide(shop, 1, True)
    assert not fix_branches(shop.repository)


def test_recipes_edit_needs_approval_too(scene):
    shop = scene([Turn("NEEDS A PERSON: I agree")], {"feed.py": FEED})
    running = shop.start(mode=Mode.EACH_EDIT)

    decide(shop, 1, False, "we need tuples")

    assert running.result().outcome is Outcome.SKIPPED
    assert "we need tuples" in shop.seen[0].first
    assert not fix_branches(shop.repository)


def test_guidance_is_heard_even_when_the_model_is_finishing(scene):
    script = Held(Turn("NO FIX NEEDED: it looks fine"), calls(FIX), DONE)
    shop = scene(script)
    running = shop.start()
    assert script.asked.wait(60)

    with shop.user.context() as context:
        assert sessions.guide(context, shop.id, "Carts come from cookies")
    script.go.set()

    assert running.result().outcome is Outcome.BRANCH_CREATED
    assert ["from cookies" in seen.last for seen in shop.seen] == [False, True, False]


def test_reviewed_change_is_published_on_a_moved_base_without_the_model(scene):
    shop = scene([calls(FIX), DONE])
    assert shop.fix(mode=Mode.REVIEW).outcome is Outcome.AWAITING_REVIEW
    assert not fix_branches(shop.repository)
    commit(shop.repository, {"carts.py": f'"""Carts."""\n{CARTS}'})

    with shop.user.context() as context:
        review.accept(context, review.queue(context))
    (fix,) = shop.user.fix(shop.tracked, Mode.PUBLISH_ACCEPTED).values()

    assert git(shop.repository, "show", f"{fix.branch}:carts.py").startswith(
        '"""Carts."""\nimport json'
    )


def test_fix_is_paid_for_once_unless_the_user_asks_again(scene):
    shop = scene([calls(FIX), DONE] * 2)
    shop.fix(mode=Mode.REVIEW)

    assert shop.fix().outcome is Outcome.BRANCH_CREATED
    assert len(shop.seen) == 2
    shop.fix(redo=True)
    assert len(shop.seen) == 4


def test_resumed_campaign_keeps_its_options_and_asks_the_model_again(scene, monkeypatch):
    class Stopping(ThreadExecutor):
        async def start(self):
            store.campaigns.ask(store.campaigns.latest()[0].id, State.STOPPING, "a test")
            await asyncio.Event().wait()

    shop = scene([calls(FIX), DONE] * 2)
    store = shop.user.store
    shop.fix(mode=Mode.REVIEW)
    shop.fix_all(executor=Stopping, redo=True, concurrency=3, test_command="true")
    stopped = store.campaigns.latest()[0]
    monkeypatch.setattr(Context, "need_cluster", lambda _: None)
    monkeypatch.setattr(fixing, "prove_sandbox", lambda *_: None)

    with shop.user.context() as context:
        plan = fixing.resume(context, stopped.id).plan
        log = SessionEvents(store, plan.id)
        executor = ThreadExecutor(context, SandboxChoice.NONE, log, shop.gateway)
        asyncio.run(Campaign(plan, store, executor).run())

    assert (plan.concurrency, plan.repositories[0].test_command) == (3, "true")
    assert (len(shop.seen), len(fix_branches(shop.repository))) == (4, 1)


def test_models_changes_to_neighbouring_lines_share_a_branch_at_no_further_cost(scene):
    source = "import hashlib\nimport pickle\n\nA = pickle.loads(b'')\nB = hashlib.md5(b'')\n"

    def script(seen):
        if seen.turn:
            return DONE
        if "B324" in seen.first:
            return calls(edit("app.py", "md5", "sha256"))
        return calls(
            edit("app.py", "import pickle", "import json"), edit("app.py", "pickle", "json")
        )

    shop = scene(script, {"app.py": source})

    (branch,) = {fix.branch for fix in shop.fix_all().values()}

    fixed = source.replace("md5", "sha256").replace("pickle", "json")
    assert git(shop.repository, "show", f"{branch}:app.py") == fixed.strip()
    assert len(shop.seen) == 4


@given(st.lists(st.sampled_from(["same", "ours", "theirs", "both"]), max_size=12))
def test_merge_keeps_both_sides_changes_or_gives_up(fates):
    def text(*sides):
        return b"".join(
            b"%s %d\n" % (b"new" if fate in sides else b"old", n) for n, fate in enumerate(fates)
        )

    merged = merge(text(), text("ours", "both"), text("theirs", "both"))

    whole = text("ours", "theirs", "both")
    assert merged in ((whole, None) if "both" in fates else (whole,))


def test_merge_gives_up_where_both_changed_one_line_or_a_line_would_run_on():
    assert merge(b"a\n", b"b\n", b"c\n") is None
    assert merge(b"a\n", b"b", b"a\nc\n") is None
