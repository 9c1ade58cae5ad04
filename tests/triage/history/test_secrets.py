"""Masked secrets may look alike, and a live one must never inherit a dismissal."""

from itertools import count

import pytest
from msgspec.structs import replace

from cypherfix.service.remediations import review
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Kind
from cypherfix_core.reports.interface import Place
from tests.trees import MemoryTree
from tests.triage.history.project import Estate, code

FAKE, LIVE = "k9vvq2ex", "w4tt7hna"
FAKE_TOKEN, LIVE_TOKEN = "zq81kfh277xa90bb31lmq4w7", "pv55rrd102ne48cc77hjt6y2"


def scan(estate, *functions, above=0, **fields):
    """Each function is its name and the password on its only line."""
    text = "\n" * above + "".join(f'def {n}():\n    password = "{v}"\n\n' for n, v in functions)
    estate.trees["acme/shop"] = MemoryTree({"a.py": text})
    tool = fields.setdefault("tool", "lint")
    seen = []
    for line, (_, value) in zip(count(above + 2, 3), functions, strict=False):
        one = code("a.py", kind=Kind.SECRET, secret=value, **fields)
        seen.append(replace(one, place=Place(path="a.py", line=line, end_line=line)))
    return estate.triage(*seen, tool=tool)


def with_first_dismissed(*functions, **fields):
    estate = Estate()
    scan(estate, *functions, **fields)
    (first,) = [one for one in estate.store.remediations.all() if one.remediation.key[-1] == "1"]
    review.set_status(estate.context, first, Status.DISMISSED, "test data")
    return estate


def dismissed(estate):
    return [one for one in estate.store.remediations.all() if one.status is Status.DISMISSED]


STORIES = {
    "the dismissed one goes": [[("fake", FAKE), ("live", LIVE)], [("live", LIVE)]],
    "another comes above": [[("fake", FAKE)], [("live", LIVE), ("fake", FAKE)]],
    "they swap": [[("fake", FAKE), ("live", LIVE)], [("live", LIVE), ("fake", FAKE)]],
    "another comes later": [[("fake", FAKE)], [], [("fake", LIVE)]],
    "a token is replaced in place": [[("fake", FAKE_TOKEN)], [("fake", LIVE_TOKEN)]],
    "a password is replaced in place": [[("fake", FAKE)], [("fake", LIVE)]],
    "a short one is replaced in place": [[("fake", "abc")], [("fake", "abd")]],
}


@pytest.mark.parametrize("story", STORIES.values(), ids=STORIES)
def test_secret_that_takes_the_place_of_a_dismissed_one_is_open(story):
    estate = with_first_dismissed(*story[0])
    for functions in story[1:]:
        changes = scan(estate, *functions)
    (reopened,) = estate.store.remediations.get(changes.reopened)
    assert "another secret" in reopened.notes
    assert not dismissed(estate)


def test_dismissal_outlasts_a_move_a_look_alike_below_and_a_second_scanner():
    estate = with_first_dismissed(("fake", FAKE))
    scan(estate, ("renamed", FAKE), above=3)
    scan(estate, ("renamed", FAKE), ("live", LIVE), above=5)
    scan(estate, ("renamed", FAKE), ("live", LIVE), above=5, tool="other")
    (kept,) = dismissed(estate)
    assert len(kept.remediation.finding_ids) == 2


def test_dismissal_outlasts_an_absence_when_the_value_is_known_to_be_the_same():
    estate = with_first_dismissed(("fake", FAKE_TOKEN), secret_mark="abc123")
    scan(estate)
    scan(estate, ("fake", FAKE_TOKEN), secret_mark="abc123")
    assert dismissed(estate)


def test_dismissal_outlasts_the_absence_of_the_same_short_password():
    estate = with_first_dismissed(("fake", FAKE))
    estate.trees["acme/shop"] = MemoryTree({"a.py": "pass\n"})
    assert estate.triage().gone
    scan(estate, ("fake", FAKE))
    assert dismissed(estate)


def test_hash_of_a_password_depends_on_a_key_whose_loss_ends_no_dismissal():
    estate = with_first_dismissed(("fake", FAKE))
    (before,) = estate.store.findings.open()
    (estate.context.home.root / "encryption.key").unlink()

    scan(estate := Estate(), ("fake", FAKE))

    (after,) = estate.store.findings.open()
    assert before.secret_digest.split(":")[1] != after.secret_digest.split(":")[1]
    assert dismissed(estate)
