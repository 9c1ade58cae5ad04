"""The status report's figures, on both databases, and what became of a campaign's fixes."""

import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from codefix.publishing import tracking
from cypherfix.service.exports.status import markdown, sections
from cypherfix.service.fixes.progress import progress
from cypherfix.service.remediations import editing, standing_rules
from cypherfix.service.remediations.status import DAY, status_report
from cypherfix_core.errors import InputError
from cypherfix_core.events import FixEnded
from cypherfix_core.records.campaigns import Fix, Outcome, Stage, Status
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.forges import CiStatus, PullStatus
from cypherfix_core.records.remediations import Tier
from cypherfix_core.store.listing import RemediationQuery
from tests.samples import change, remediation
from tests.triage.history.project import Estate, day

URL = "https://forge.example/acme/shop/pull/1"


@pytest.fixture(params=["sqlite", "postgresql"])
def estate(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgresql").new_database())
    return Estate()


@pytest.fixture
def days_ago(monkeypatch):
    """Sets the clock by which the store dates what it writes."""
    real = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: real() - days * DAY)


def week(estate, since="7d"):
    """Open, new, reopened, resolved and dismissed. The list's filters must agree."""
    total = status_report(estate.context, since).total
    changes = total.new, total.reopened, total.resolved, total.dismissed
    names = "newer_than", "reopened_since", "resolved_since", "dismissed_since"
    queries = (RemediationQuery(filter=Filter.parse(**{name: since})) for name in names)
    assert tuple(estate.store.remediations.page(query)[1] for query in queries) == changes
    return total.open, *changes


def publish(estate, key, url=URL):
    fix = Fix(key, Outcome.PR_CREATED, "verified", branch="fix", pr_url=url)
    estate.store.remediations.record(fix)
    estate.store.events.append("campaign", FixEnded(fix))


def end_pull(estate, key, status, merged_at=None):
    pull = SimpleNamespace(html_url=URL, status=status, merged_at=merged_at, was_withdrawn=False)
    (tracked,) = estate.store.remediations.get([key])
    tracking.note_pull(estate.store, tracked, pull, CiStatus.NONE, None)


def test_period_holds_what_came_and_went_in_it(estate, days_ago):
    days_ago(40)
    estate.triage("a.py", "b.py", "c.py")
    days_ago(20)
    estate.triage("a.py", "b.py")
    days_ago(2)
    estate.triage("a.py", "api/views/d.py")
    days_ago(0)

    total = status_report(estate.context, "7d").total

    assert (week(estate), week(estate, "4w")) == ((2, 1, 0, 1, 0), (2, 1, 0, 2, 0))
    assert [*total.open_by_age.values()] == [1, 0, 1, 0]
    assert (round(total.median_days_to_fix), round(total.oldest_days)) == (38, 40)


def test_dismissed_is_not_fixed_even_when_its_code_goes(estate):
    estate.triage("a.py")
    estate.rule(Status.DISMISSED)
    assert week(estate) == (0, 1, 0, 0, 1)

    estate.triage()
    assert week(estate) == (0, 1, 0, 0, 1)
    assert status_report(estate.context, "7d").total.median_days_to_fix is None

    estate.triage("a.py")
    assert week(estate) == (0, 1, 0, 0, 1)


def test_what_a_standing_rule_takes_is_dismissed_until_the_rule_is_undone(estate, days_ago):
    days_ago(30)
    estate.triage("a.py", "b.py")
    days_ago(0)
    added = standing_rules.add(
        estate.context, rules=["R1"], paths=[], repository=None, reason="noise", until=None
    )
    assert week(estate) == (0, 0, 0, 0, 2)

    estate.triage("a.py")
    assert week(estate) == (0, 0, 0, 0, 2)

    standing_rules.undo(estate.context, added.rule.id)
    assert week(estate) == (1, 0, 1, 1, 0)  # b.py has gone, and no rule holds it any more


def test_what_went_under_an_ended_rule_is_resolved_as_of_its_scan(days_ago):
    estate = Estate()
    days_ago(30)
    estate.triage("a.py")
    added = standing_rules.add(
        estate.context, rules=["R1"], paths=[], repository=None, reason="noise", until=None
    )
    days_ago(10)
    estate.triage()
    days_ago(0)

    standing_rules.undo(estate.context, added.rule.id)

    assert (week(estate), week(estate, "2w")) == ((0, 0, 0, 0, 0), (0, 0, 0, 1, 0))
    assert round(status_report(estate.context, "2w").total.median_days_to_fix) == 20


def test_one_that_came_back_is_neither_new_nor_resolved_until_it_goes_again(estate, days_ago):
    days_ago(30)
    estate.triage("a.py")
    days_ago(3)
    estate.triage()
    days_ago(2)
    estate.triage("a.py")
    assert week(estate) == (1, 0, 1, 0, 0)

    days_ago(1)
    estate.triage()
    assert week(estate) == (0, 0, 0, 1, 0)


def test_dismissal_ends_on_its_date_whenever_that_is_noticed(estate, days_ago):
    days_ago(30)
    estate.triage("a.py")
    estate.rule(Status.DISMISSED, until=datetime.now(UTC) - timedelta(days=10))
    days_ago(0)

    assert (week(estate), week(estate, "2w")) == ((1, 0, 0, 0, 0), (1, 0, 1, 0, 0))


def test_edit_of_an_old_resolved_one_is_no_news(estate, days_ago):
    days_ago(30)
    (key,) = estate.triage("a.py").new
    estate.triage()
    days_ago(0)
    editing.update(estate.context, key, {"agentNotes": "looked at"})

    assert week(estate) == (0, 0, 0, 0, 0)


def test_regrouped_remediation_keeps_its_age(days_ago):
    estate = Estate(shop={"a.py": "x\n"}, blog={"a.py": "x\n"})
    days_ago(30)
    (untied,) = estate.triage("a.py", repo=None).new
    days_ago(0)
    estate.triage("a.py")

    assert estate.only().remediation.id != untied
    assert week(estate) == (1, 0, 0, 0, 0)


@pytest.mark.parametrize("is_merged_first", [True, False])
def test_merged_remediation_that_is_regrouped_counts_once(estate, is_merged_first):
    estate.trees["acme/blog"] = estate.trees["acme/shop"]
    (old,) = estate.triage("a.py", repo=None, at=day(1)).new
    publish(estate, old)
    if is_merged_first:
        end_pull(estate, old, PullStatus.MERGED)
    estate.triage("a.py", at=day(2))
    assert len(estate.store.remediations.all()) == 2  # the old row keeps its pull request
    if is_merged_first:
        assert week(estate) == (0, 1, 0, 1, 0)
    else:
        end_pull(estate, old, PullStatus.MERGED)

    estate.triage(at=day(3))

    assert week(estate) == (0, 1, 0, 1, 0)


def test_shared_pull_request_waits_once_and_a_merge_counts_from_the_forges_time(estate, days_ago):
    days_ago(20)
    keys = estate.triage("a.py", "b.py").new
    for days, key in zip((15, 12), keys, strict=True):
        days_ago(days)
        publish(estate, key)
    days_ago(0)
    (pull,) = status_report(estate.context, "7d").pull_requests
    assert (pull.url, round(pull.days_open), len(pull.remediation_ids)) == (URL, 15, 2)

    for key in keys:
        end_pull(estate, key, PullStatus.MERGED, datetime.now(UTC) - timedelta(days=9))

    report = status_report(estate.context, "2w")
    assert (report.pull_requests, round(report.total.median_days_to_fix)) == ([], 11)
    assert (report.total.resolved, week(estate)) == (2, (0, 0, 0, 0, 0))


def test_tiers_and_repositories_add_up_and_the_most_urgent_is_first(estate):
    rows = [("a", Tier.PLAN), ("a", Tier.PLAN), ("b", Tier.ACT_NOW), (None, Tier.SOON)]
    estate.store.remediations.replace_all(
        [
            remediation(id=str(number), repository=name, risk=tier.least_risk)
            for number, (name, tier) in enumerate(rows)
        ]
    )

    report = status_report(estate.context, "7d")

    assert [(one.name, one.open) for one in report.repositories] == [("b", 1), (None, 1), ("a", 2)]
    assert [one.open for one in report.tiers.values()] == [1, 1, 2, 0]


def test_folders_are_named_by_their_last_part_where_that_tells_them_apart():
    estate, names = Estate(), ["/a/shop", "/b/shop", "/c/blog", "acme/wiki"]
    estate.store.remediations.replace_all([remediation(id=one, repository=one) for one in names])

    *_, by_repository = sections(status_report(estate.context, "7d"))

    assert [row[0] for row in by_repository.rows] == ["/a/shop", "/b/shop", "blog", "acme/wiki"]


def test_markdown_keeps_outside_text_as_text():
    estate, text = Estate(), "x> <img src=x> | [a](b) @team\n# big"
    estate.store.remediations.replace_all([remediation(id="a", title=text, repository=text)])
    publish(estate, "a", f"https://forge.example/{text}")

    written = markdown(status_report(estate.context, "7d"))

    assert written.count(r"x\> \<img src=x\> ¦ \[a\](b) @" + "\u200bteam # big") == 3


@pytest.mark.parametrize("since", ["", "last week", "03/04/2020", "2999-01-01"])
def test_period_that_is_unclear_or_yet_to_come_is_refused(since):
    with pytest.raises(InputError, match="since"):
        status_report(Estate().context, since)


def test_progress_follows_a_change_from_review_to_its_merge():
    estate = Estate()
    key, other = estate.triage("a.py", "b.py").new

    def state(of=key):
        return progress(estate.context, [of])[of].state

    seen = [state()]
    for stage in (Stage.AWAITING_REVIEW, Stage.ACCEPTED, Stage.PUBLISHED):
        estate.store.changes.save(change(remediation_id=key), stage)
        if stage is Stage.PUBLISHED:
            publish(estate, key)
        seen.append(state())
    end_pull(estate, key, PullStatus.MERGED)
    end_pull(estate, other, PullStatus.CLOSED)
    assert seen == ["open", "awaiting_review", "accepted", "in_pull_request"]
    assert (state(), state(other), state("gone")) == ("merged", "closed_unmerged", "removed")

    estate.triage("a.py", "b.py", path="later.json")
    assert state() == "merged_but_open"
