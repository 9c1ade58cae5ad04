"""A campaign's state in the moments before its actor has started."""

import time

import pytest

from codefix.campaign.ownership import owner_has_died
from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix_core.errors import ConflictError
from cypherfix_core.home import Home
from cypherfix_core.records.options import CampaignRequest, FixOptions, Mode
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import State
from cypherfix_core.store.runs import LEASE_SECONDS

REQUEST = CampaignRequest((), FixOptions(Mode.PUBLISH, sandbox="none"))


@pytest.fixture
def context():
    with Context(Home.from_environment(), Project("shop", "u"), caller="someone") as context:
        context.store.campaigns.create("a", REQUEST, "someone")
        yield context


def test_owner_has_longer_to_start_than_to_renew_its_lease(context, monkeypatch):
    campaigns, now = context.store.campaigns, [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def later():
        now[0] += 2 * LEASE_SECONDS
        return campaigns.get("a").state

    assert later() is State.RUNNING
    campaigns.renew("a")
    assert later() is State.INTERRUPTED
    assert campaigns.reopen("a", REQUEST)
    assert later() is State.RUNNING
    assert later() is State.INTERRUPTED


def test_killed_owners_lock_is_not_taken_for_that_of_the_next(context, monkeypatch):
    monkeypatch.setattr(Context, "need_cluster", lambda _: None)  # no actor is started
    (locks := context.home.root / "locks").mkdir()
    (locks / "campaign-a").touch()
    assert owner_has_died(context.home, "a")

    fixing.resume(context, "a")

    with pytest.raises(ConflictError, match="still running"):
        fixing.resume(context, "a")
