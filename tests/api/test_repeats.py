"""A request that arrives twice."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from cypherfix.service.context import Context
from cypherfix.service.fixes import fixing
from cypherfix_core.events import FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome
from tests.api.rest import SHOP, got, refused, shop
from tests.samples import remediation


@pytest.fixture
def start(api, home, bubblewrap, monkeypatch):
    """Its campaigns stay as they are just after their start, with nothing claimed."""
    monkeypatch.setattr(Context, "need_cluster", lambda _: None)
    monkeypatch.setattr(fixing, "launch", lambda orders: orders.plan.id)
    shop(home).remediations.replace_all([remediation(id=key, key=key) for key in "ab"])
    return lambda ids, **more: api.post(f"{SHOP}/campaigns", json={"ids": list(ids), **more})


@pytest.mark.parametrize("dry_run", [False, True])
def test_starts_at_the_same_moment_make_one_campaign(api, start, dry_run):
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: start("ab", dryRun=dry_run), range(4)))

    assert sorted(answer.status_code for answer in answers) == [202, 409, 409, 409]
    (campaign,) = got(api.get(f"{SHOP}/campaigns"))
    assert campaign["campaignId"] in refused(start("a", dryRun=dry_run), 409)


def test_campaign_with_work_of_its_own_starts_beside_another(api, home, start):
    got(start("a", dryRun=True), 202)
    first = got(start("a"), 202)["campaignId"]

    shop(home).events.append(first, FixEnded(Fix("a", Outcome.FAILED, "its tests fail")))
    second = got(start("a"), 202)["campaignId"]
    got(api.post(f"{SHOP}/campaigns/{second}/stop"))
    got(start("a"), 202)
    got(start("ab"), 202)


def test_dismissals_at_the_same_moment_make_one_ruling(api, home):
    shop(home).remediations.replace_all([remediation(id="a", key="a")])
    asked = {"ids": ["a"], "reason": "next release", "until": "2099-03-04"}

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: got(api.post(f"{SHOP}/dismissals", json=asked)), range(4)))

    assert len(got(api.get(f"{SHOP}/rulings"))) == 1
