"""A stop or a pause holds an accepted change back, whenever it comes, until a person resumes."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest

from codefix.campaign.campaign import Campaign
from codefix.campaign.session_events import SessionEvents
from cypherfix.service.context import Context
from cypherfix.service.fixes import campaigns, fixing, sessions
from cypherfix.service.fixes.follow_up import follow_up
from cypherfix.service.remediations import review
from cypherfix.service.server import upkeep
from cypherfix_core.errors import ConflictError, CypherFixError
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.options import Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import SHUT_DOWN, State
from cypherfix_core.store import runs
from sandbox.interface import SandboxChoice
from tests.codefix.campaigns import ThreadExecutor
from tests.github_stand_in import SLUG
from tests.repositories import CLIENT, FEED, fix_branches, make_repository

THREE = dict.fromkeys(["a.py", "b.py", "c.py"], FEED)

either_way = pytest.mark.parametrize("halt", [campaigns.stop, campaigns.pause])


@pytest.fixture
def server(user, monkeypatch):
    """A server's context, whose campaigns run in threads."""
    monkeypatch.setattr(Context, "need_cluster", lambda _: None)
    with Context(user.home, Project("default", "default"), caller="Ada") as context:
        monkeypatch.setattr(fixing, "launch", lambda orders: carry_out(context, orders))
        yield context


@pytest.fixture
def accepted(user, server, tmp_path):
    """Three accepted changes, whose publishing campaign is stored and has yet to start."""
    repository = make_repository(tmp_path / "shop", THREE)
    user.run(repository, mode=Mode.REVIEW)
    (orders,) = fixing.publish(server, review.queue(server), lambda orders: orders)
    return SimpleNamespace(repository=repository, orders=orders, id=orders.plan.id)


def carry_out(context, orders, executor=ThreadExecutor):
    its_executor = executor(
        context, SandboxChoice.NONE, SessionEvents(context.store, orders.plan.id), None
    )
    asyncio.run(Campaign(orders.plan, context.store, its_executor).run())


def assert_held_until_resumed(server, accepted, published=0):
    upkeep.resume_campaigns(server, Counter())
    upkeep.follow_pull_requests(server)
    assert len(fix_branches(accepted.repository)) == published
    assert list(follow_up(server).held.values()) == [accepted.id] * (3 - published)

    carry_out(server, fixing.resume(server, accepted.id))

    assert (len(fix_branches(accepted.repository)), follow_up(server).held) == (3, {})


@either_way
@pytest.mark.parametrize("failure", [None, CypherFixError("no node is left")])
def test_it_holds_while_the_campaign_starts(server, accepted, halt, failure):
    class Starting(ThreadExecutor):
        async def start(self):
            halt(server, accepted.id)
            if failure:
                raise failure

    try:
        carry_out(server, accepted.orders, Starting)
    except CypherFixError as error:
        if error is not failure:
            raise

    assert_held_until_resumed(server, accepted)


@either_way
def test_it_holds_though_the_campaign_never_hears_it(server, accepted, halt, monkeypatch):
    halt(server, accepted.id)
    with monkeypatch.context() as patch:
        patch.setattr(runs, "LEASE_SECONDS", 0)
        server.store.campaigns.renew(accepted.id)

    assert_held_until_resumed(server, accepted)


@either_way
def test_it_holds_between_two_pushes(server, accepted, halt):
    class Publishing(ThreadExecutor):
        async def publish(self, *arguments):
            halt(server, accepted.id)
            return await super().publish(*arguments)

    carry_out(server, accepted.orders, Publishing)

    assert_held_until_resumed(server, accepted, published=1)


@either_way
@pytest.mark.parametrize("state", [State.STOPPING, State.STOPPED])
def test_it_outlasts_a_shutdown(server, accepted, halt, state):
    server.store.campaigns.end(accepted.id, state, SHUT_DOWN)
    halt(server, accepted.id)
    if state.is_live:
        carry_out(server, accepted.orders)

    assert_held_until_resumed(server, accepted)


@either_way
def test_it_holds_while_a_server_takes_the_campaign_up(server, accepted, halt, monkeypatch):
    server.store.campaigns.end(accepted.id, State.STOPPED, SHUT_DOWN)
    with monkeypatch.context() as patch:
        patch.setattr(Context, "need_cluster", lambda _: halt(server, accepted.id))
        upkeep.resume_campaigns(server, Counter())

    assert_held_until_resumed(server, accepted)


def test_stop_of_one_fix_holds_its_change_alone(server, accepted):
    assert sessions.stop(server, accepted.orders.plan.remediation_ids[1])

    carry_out(server, accepted.orders)

    assert_held_until_resumed(server, accepted, published=2)


def test_stop_holds_while_a_follow_up_prepares_to_publish(server, accepted, monkeypatch):
    server.store.campaigns.end(accepted.id, State.FAILED, "no node is left")
    with monkeypatch.context() as patch:
        patch.setattr(Context, "need_cluster", lambda _: campaigns.stop(server, accepted.id))
        with pytest.raises(ConflictError):
            upkeep.follow_pull_requests(server)

    assert_held_until_resumed(server, accepted)


def test_stop_holds_changes_that_wait_for_room(user, server, github, clock, tmp_path, prefer):
    github.host(make_repository(tmp_path / "shop", THREE))
    prefer(pr_max_open=1)
    user.run(SLUG)
    (run,) = user.store.campaigns.latest()

    campaigns.stop(server, run.id)
    github.merge(github.pulls[0])
    summary = follow_up(server)

    assert (summary.ready, summary.waiting, len(summary.held)) == ({}, [], 2)
    carry_out(server, fixing.resume(server, run.id))
    assert (len(github.pulls), len(follow_up(server).waiting)) == (2, 1)


def test_stop_of_a_campaign_with_nothing_to_publish_changes_nothing(user, server, accepted):
    reviewed = user.store.campaigns.latest()[-1]

    campaigns.stop(server, reviewed.id)

    assert campaigns.find(server, reviewed.id) == reviewed


def test_held_change_that_is_made_again_goes_back_to_review(user, server, accepted):
    campaigns.stop(server, accepted.id)
    carry_out(server, accepted.orders)

    again = user.fix(user.store.remediations.all(), Mode.REVIEW)

    assert again.outcomes == [Outcome.AWAITING_REVIEW] * 3
    assert not fix_branches(accepted.repository)


def test_held_change_does_not_ride_out_on_its_neighbours_branch(user, server, tmp_path):
    repository = make_repository(tmp_path / "shop", {"client.py": CLIENT})
    first, second = user.triage(repository)
    user.fix([first])

    class Stopping(ThreadExecutor):
        async def fix(self, job):
            if job.beneath:
                campaigns.stop(server, user.store.campaigns.latest()[0].id)
            return await super().fix(job)

    user.fix([second], executor=Stopping)
    key = second.remediation.id
    user.store.changes.place(key, user.store.changes.all()[first.remediation.id].placement)
    again = user.fix([first])

    assert [fix.remediation_id for fix in again.values()] == [first.remediation.id]
    assert list(follow_up(server).held) == [key]


def test_accepting_a_change_starts_no_sandbox_or_session(user, server, tmp_path, monkeypatch):
    class OnlyPushing(ThreadExecutor):
        fix = try_merged = None

    repository = make_repository(tmp_path / "shop", THREE)
    user.run(repository, mode=Mode.REVIEW)
    monkeypatch.setattr(fixing, "prove_sandbox", None)

    for change in review.queue(server):
        fixing.publish(server, [change], lambda begun: carry_out(server, begun, OnlyPushing))

    assert len(fix_branches(repository)) == 3
