"""Pausing, stopping and admitting sessions, and the report."""

import asyncio
import csv
import io
import threading

import pytest
from msgspec.structs import replace

from codefix.campaign.scheduler import Scheduler
from codefix.workspace.slots import SLOTS, SPARE_SLOTS, slot
from cypherfix.service.exports.campaign import write_report
from cypherfix.service.exports.formats import Format
from cypherfix.service.fixes import campaigns, sessions
from cypherfix_core.events import CampaignStarted
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import Budget, Usage
from tests.cli.terminal import until
from tests.codefix.campaigns import ThreadExecutor
from tests.repositories import CLIENT, FEED, ORDER, fix_branches, make_repository

THREE = {"a.py": FEED, "b.py": FEED, "c.py": FEED}


def meddling(user, act):
    """An executor in whose first session a person does something, and is given time to be heard."""
    done = []

    class Meddling(ThreadExecutor):
        async def fix(self, job):
            if not done:
                with user.context() as context:
                    done.append(act(context, user.store.campaigns.latest()[0].id, job))
                await asyncio.sleep(1)
            return await super().fix(job)

    return Meddling


def test_sessions_start_by_priority_across_repositories(user, tmp_path):
    user.triage(make_repository(tmp_path / "one", {"a.py": ORDER, "b.py": CLIENT}))
    user.triage(make_repository(tmp_path / "two", {"a.py": FEED, "b.py": CLIENT}))
    started = []

    class Noting(ThreadExecutor):
        async def fix(self, job):
            started.extend([] if job.beneath else [job.remediation.id])
            return await super().fix(job)

    user.fix(executor=Noting, concurrency=1)

    assert started == [one.remediation.id for one in user.store.remediations.all()]


def test_pause_lets_the_session_at_work_finish_and_starts_no_other(user, tmp_path):
    repository = make_repository(tmp_path / "shop", THREE)
    executor = meddling(user, lambda context, key, _: campaigns.pause(context, key))

    fixes = user.run(repository, executor=executor, concurrency=1)

    assert fixes.outcomes == [Outcome.BRANCH_CREATED, Outcome.STOPPED, Outcome.STOPPED]
    (run,) = user.store.campaigns.latest()
    assert (run.state, run.reason) == (State.PAUSED, "paused by the operator")
    assert not any(one.campaign_id for one in user.store.remediations.all())
    with user.context() as context:
        report = write_report(context, campaigns.standing(context, run.id), Format.MARKDOWN)
    assert "Paused, with 1 of 3 finished" in report
    assert "2 not started, 1 fix on 1 branch" in report


def test_pause_during_the_last_session_leaves_the_campaign_done(user, tmp_path):
    executor = meddling(user, lambda context, key, _: campaigns.pause(context, key))

    fixes = user.run(make_repository(tmp_path / "shop", {"a.py": FEED}), executor=executor)

    (run,) = user.store.campaigns.latest()
    assert (fixes.outcomes, run.state, run.reason) == ([Outcome.BRANCH_CREATED], State.DONE, "")


def test_stopping_one_session_leaves_the_others(user, tmp_path):
    executor = meddling(user, lambda context, _, job: sessions.stop(context, job.remediation.id))

    fixes = user.run(make_repository(tmp_path / "shop", THREE), executor=executor)

    assert fixes.outcomes == [Outcome.BRANCH_CREATED, Outcome.BRANCH_CREATED, Outcome.STOPPED]
    assert not any(fix.never_began for fix in fixes.values())


def test_owner_that_was_taken_for_dead_gives_way_to_its_successor(user, tmp_path):
    repository = make_repository(tmp_path / "shop", THREE)
    executor = meddling(
        user, lambda context, key, _: context.store.events.append(key, CampaignStarted(()))
    )

    assert user.run(repository, executor=executor, concurrency=1) == {}

    assert not fix_branches(repository)
    assert user.store.campaigns.latest()[0].state is State.RUNNING


def test_no_more_sessions_run_than_the_budget_is_likely_to_see_through():
    spent, running, most = {}, set(), []
    scheduler = Scheduler(8, Budget(usd=4), spent)

    async def session(key):
        async with scheduler.turn(key, "shop"):
            running.add(key)
            most.append(len(running))
            await asyncio.sleep(0)
            spent[key] = Usage(cost_usd=1)
            running.remove(key)

    async def campaign():
        await session("first")
        await asyncio.gather(*map(session, "abcdef"))

    asyncio.run(campaign())

    assert most == [1, 1, 2, 3, 1, 1, 1]


@pytest.mark.parametrize(("repository", "most"), [("shop", SLOTS), ("shop{}", SLOTS + SPARE_SLOTS)])
def test_no_more_commands_run_than_there_are_slots(tmp_path, repository, most):
    inside, leave = [], threading.Semaphore(0)

    def command(number):
        with slot(tmp_path, repository.format(number)):
            inside.append(1)
            leave.acquire()

    threads = [threading.Thread(target=command, args=[n], daemon=True) for n in range(most + 1)]
    for thread in threads:
        thread.start()
    until(lambda: len(inside) >= most)
    threads[-1].join(0.2)
    assert len(inside) == most

    leave.release(most + 1)
    until(lambda: len(inside) == most + 1)


def test_report_keeps_outside_text_as_text(user, tmp_path):
    user.run(make_repository(tmp_path / "shop", {"a|<b>.py": FEED}))
    with user.context() as context:
        key = user.store.campaigns.latest()[0].id
        campaign = campaigns.standing(context, key)
        campaign.fixes[0] = replace(campaign.fixes[0], reason="=HYPERLINK(1)")
        markdown, table = (
            write_report(context, campaign, f) for f in (Format.MARKDOWN, Format.CSV)
        )

    (row,) = csv.DictReader(io.StringIO(table))
    assert (row["outcome"], row["reason"]) == ("branch_created", "'=HYPERLINK(1)")
    assert markdown.splitlines()[-1].count("|") == 8
    assert "<b>" not in markdown
