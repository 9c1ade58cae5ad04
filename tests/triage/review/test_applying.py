import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypherfix_core.records.campaigns import Fix, Outcome, Status, Tracked
from cypherfix_core.records.findings import Asset, Kind, Severity, Signal
from cypherfix_core.records.remediations import Review
from tests.samples import rank
from tests.triage.review.project import Shop, code
from triage.ranking import Groups
from triage.review import limits
from triage.review.answers import MalformedError, read_answer
from triage.review.applying import apply_reviews, with_basis

KNOWN = "quiet-harbour-lantern"
CVE = "CVE-2021-41773"


@pytest.fixture
def shop():
    return Shop()


def answered(shop, *entries):
    batch = [one for one in shop.store.remediations.all() if one.status is Status.PENDING]
    reviews = read_answer(json.dumps(entries), batch, [KNOWN])
    return [with_basis(review, shop.groups(), "model") for review in reviews]


def merge(shop):
    return answered(shop, {"id": shop.id("a"), "title": "Both", "duplicates": [shop.id("b")]})


def test_a_merge_is_scored_by_our_code_and_not_by_the_model(shop):
    shop.triage(code("a", severity=Severity.LOW), code("b", signals=(Signal.DAST_CONFIRMED,)))
    a, b = shop.id("a"), shop.id("b")

    shop.keep(answered(shop, {"id": a, "duplicates": [b], "score": 1, "severity": "info"}))

    (merged,) = (tracked.remediation for tracked in shop.store.remediations.all())
    assert (merged.id, merged.merged, merged.files) == (a, (b,), ("a.py", "b.py"))
    assert (merged.score, merged.severity) == (190, Severity.HIGH)


def test_a_merge_keeps_the_remediation_that_can_be_fixed(shop):
    shop.triage(code("a", kind=Kind.HOST, location=None), code("b"))
    in_code = shop.id("b")
    shop.keep(merge(shop))
    merged = shop.holding("a").remediation
    assert (merged.id, merged.type, merged.title) == (in_code, "code_fix", "Both")


def test_a_review_and_a_dismissal_survive_a_rescan_in_which_lines_moved(shop):
    shop.triage(code("a", evidence="1 eval(x)"), code("b"))
    shop.keep(merge(shop))
    shop.store.remediations.set_status(key := shop.id("a"), Status.DISMISSED, "accepted")

    (tracked,) = shop.triage(code("a", line=90, evidence="90 eval(x)"), code("b"))

    assert (tracked.remediation.id, tracked.remediation.title) == (key, "Both")
    assert tracked.status is Status.DISMISSED
    assert "a.py:90" in tracked.remediation.evidence


@pytest.mark.parametrize(
    "news",
    [
        code("b", line=7, id="another in the same file"),
        code("b", severity=Severity.CRITICAL, advisories=(CVE,)),
        code("proof elsewhere", advisories=(CVE,), signals=(Signal.CISA_KEV,)),
    ],
)
def test_a_review_lapses_when_there_is_news_about_its_findings(shop, news):
    shop.triage(code("a"), code("b", advisories=(CVE,)))
    ids = shop.id("a"), shop.id("b")
    shop.keep(merge(shop))

    shop.triage(news)

    assert (shop.id("a"), shop.id("b")) == ids
    assert shop.holding("a").remediation.title != "Both"
    assert shop.store.reviews.all() == []


@pytest.mark.parametrize("name", ["a", "b"])
@pytest.mark.parametrize(
    "act",
    [
        lambda rows, key: rows.set_status(key, Status.DISMISSED, ""),
        lambda rows, key: rows.claim(key, "campaign", 60),
        lambda rows, key: rows.record(Fix(key, Outcome.FAILED, "tests failed")),
    ],
    ids=["dismissed", "being fixed", "tried"],
)
def test_what_a_person_acts_on_while_the_model_thinks_is_not_merged(shop, act, name):
    shop.triage(code("a"), code("b"))
    reviews = merge(shop)
    act(shop.store.remediations, shop.id(name))
    before = shop.store.remediations.all()

    shop.keep(reviews)

    assert shop.store.remediations.all() == before


def leak(name, **fields):
    return code(name, kind=Kind.SECRET, signals=(Signal.SECRET_EXPOSED,), **fields)


@pytest.mark.parametrize(
    "findings",
    [
        [code("a"), code("b", repository="blog")],
        [code("a"), code("b", repository=None)],
        [code("a"), leak("b")],
        [leak(name, repository=None, assets=(Asset("repository", name),)) for name in "ab"],
    ],
    ids=["two repositories", "one untied", "code and a secret", "two foreign repositories"],
)
def test_a_refused_merge_takes_its_words_with_it(shop, findings):
    titles = [tracked.remediation.title for tracked in shop.triage(*findings)]
    shop.keep(merge(shop))
    assert [tracked.remediation.title for tracked in shop.store.remediations.all()] == titles


def test_what_the_model_writes_is_masked_bounded_and_visible(shop):
    shop.triage(code("a"))
    text = f"\x1b\u202eUse\n{KNOWN[:5]}\u200b{KNOWN[5:]} " + "word " * 5000
    texts = dict.fromkeys(["title", "description", "solution", "noise"], text)

    shop.keep(answered(shop, {"id": shop.id("a"), **texts}))

    kept = shop.holding("a").remediation
    assert [len(getattr(kept, name)) for name in texts] == [150, 3000, 3000, 500]
    assert kept.title.startswith("Use [MASKED] word")
    assert kept.solution.startswith("Use\n[MASKED] word")


@pytest.mark.parametrize(
    "form", ["{}", "See [1] and [2].\n```json\n{}\n```\nDone.", '{{"remediations": {}}}']
)
def test_an_answer_is_found_in_prose_and_fences(shop, form):
    batch = shop.triage(code("a"))
    array = json.dumps([{"id": shop.id("a"), "solution": "```\nx[0]\n```", "noise": False}])
    (opinion,) = read_answer(form.format(array), batch, [])
    assert (opinion.solution, opinion.noise) == ("```\nx[0]\n```", "")


@pytest.mark.parametrize(
    "text",
    ["", "I cannot [] help.", '[{"id": "ID"', '[{"id": "x"}]', '[{"id": "ID", "noise": true}]'],
)
def test_an_unusable_answer_is_not_taken_for_approval(shop, text):
    batch = shop.triage(code("a"))
    with pytest.raises(MalformedError):
        read_answer(text.replace("ID", shop.id("a")), batch, [])


FINDINGS = [
    code(
        f"f{n}", repository=["shop", "shop", "shop", "blog"][n % 4], severity=list(Severity)[n % 5]
    )
    for n in range(7)
]
COMPUTED = {remediation.id: remediation for remediation in rank("shop", FINDINGS)}
IDS = st.sampled_from(sorted(COMPUTED))
ENTRIES = st.fixed_dictionaries(
    {"id": IDS, "duplicates": st.lists(IDS | st.just("unknown"), max_size=3)},
    optional={name: st.text() for name in ("title", "noise", "severity", "score", "finding_ids")},
)


def tracked(remediation, status):
    blanks = dict.fromkeys(["last_fix", "branch", "pr_url", "campaign_id"])
    times = dict.fromkeys(["created_at", "updated_at"], datetime.now(UTC))
    return Tracked(remediation=remediation, status=status, notes="", **blanks, **times)


@given(
    answers=st.lists(st.lists(ENTRIES, max_size=5), max_size=3),
    unchecked=st.lists(st.lists(IDS, min_size=1, max_size=3), max_size=3),
    dismissed=st.sets(IDS, max_size=2),
)
def test_whatever_the_model_says_every_finding_stays_in_one_remediation(
    answers, unchecked, dismissed
):
    groups = Groups("shop", FINDINGS)
    batch = [tracked(one, Status.PENDING) for one in COMPUTED.values()]
    reviews = [Review(id=ids[0], merged=tuple(ids[1:])) for ids in unchecked]
    for answer in answers:  # as if from several triages at once
        reviews += read_answer(json.dumps(answer), batch, [])
    stored = {
        key: tracked(one, Status.DISMISSED if key in dismissed else Status.PENDING)
        for key, one in COMPUTED.items()
    }

    result = apply_reviews(groups, [with_basis(one, groups, "model") for one in reviews], stored)

    assert sorted(key for one in result for key in one.finding_ids) == [f.id for f in FINDINGS]
    for remediation in result:
        members = [COMPUTED[key] for key in (remediation.id, *remediation.merged)]
        assert {member.repository for member in members} == {remediation.repository}
        assert remediation.score == max(member.score for member in members)
        assert remediation.severity.rank == max(member.severity.rank for member in members)
        assert len(members) == 1 or dismissed.isdisjoint(member.id for member in members)
        assert 0 < len(remediation.title) <= limits.TITLE_CHARS
