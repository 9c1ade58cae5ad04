import random
import sqlite3
from contextlib import closing
from itertools import permutations

import msgspec
import pytest

from cypherfix.service.context import Context
from cypherfix.service.triaging.threats import load
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.findings import Kind, Package, Severity, Signal
from cypherfix_core.records.threats import Feed, today
from tests.samples import finding, rank
from tests.threats_stand_in import CVE, GHSA, PYSEC, VECTOR, affected, days_ago, record, reviewed
from triage.threats.cache import LAYOUT, ThreatCache
from triage.threats.osv import Record, advisory_of

OTHER = "CVE-2021-44228"


def bare(name=PYSEC, **fields):
    """As pip-audit gives it, less even the fix."""
    plain = {
        "kind": Kind.DEPENDENCY,
        "severity": Severity.MEDIUM,
        "severity_assumed": True,
        "package": Package("PyPI", "pyyaml", "5.3"),
    }
    return finding(**{"rule": name, "advisories": (name,)} | plain | fields)


def hold(context, *records, age=0):
    advisories = (advisory_of(msgspec.convert(one, Record), days_ago(age)) for one in records)
    ThreatCache(context.home.threats).save_advisories(advisories)


def enriched(context, one, *feeds):
    return load(context, feeds).enrich([one])[0]


def scores(age, values):
    return Feed("epss", None if age is None else days_ago(age), values)


def test_everything_is_found_through_aliases_in_either_direction(context):
    hold(context, record(PYSEC, CVE), reviewed())
    one = enriched(context, bare(), Feed("kev", today(), {CVE: 1}), scores(0, {CVE: 0.25}))
    assert one.advisories == (PYSEC, CVE, GHSA)
    assert (one.severity, one.severity_assumed, one.cvss) == (Severity.CRITICAL, False, 9.8)
    assert (one.package.fixed_versions, one.epss) == (("5.4",), 0.25)
    assert one.signals == (Signal.CISA_KEV,)


def test_package_that_osv_calls_malicious_is_assumed_critical(context):
    hold(context, record("MAL-2030-1", GHSA))
    one = enriched(context, bare(GHSA))
    (remediation,) = rank("default", [one])
    assert (remediation.severity, one.severity_assumed) == (Severity.CRITICAL, True)
    assert "assumed" in remediation.points[0].reason


def test_what_the_scanner_said_stands(context):
    hold(context, reviewed())
    package = Package("PyPI", "pyyaml", "5.3", ("5.3.1",))
    said = bare(GHSA, advisories=(GHSA, CVE), severity_assumed=False, cvss=5.0, package=package)
    assert enriched(context, said) == said


def test_fixes_are_only_the_releases_of_that_package_in_that_ecosystem(context):
    others = [
        affected("9", name="other"),
        affected("8", ecosystem="npm"),
        affected("a" * 40, kind="GIT"),
        affected("--pre"),
    ]
    hold(context, reviewed(affected=[*others, affected("4.2"), affected("5.4")]))
    assert enriched(context, bare(CVE)).package.fixed_versions == ("4.2", "5.4")


def test_related_upstream_and_withdrawn_records_fill_nothing(context):
    hold(context, reviewed(), record(PYSEC, related=[GHSA], upstream=[CVE]))
    assert enriched(context, bare()) == bare()
    hold(context, reviewed(withdrawn="2024-01-01T00:00:00Z"))
    assert enriched(context, bare(CVE)) == bare(CVE)


def test_older_version_of_a_record_does_not_replace_the_later(context):
    hold(context, reviewed(), reviewed(modified="2020-01-01T00:00:00Z", affected=[affected("1")]))
    assert enriched(context, bare(CVE)).package.fixed_versions == ("5.4",)


def test_own_record_is_trusted_before_an_alias(context):
    own = record(PYSEC, CVE, affected=[affected("5.3.1")], database_specific={"severity": "LOW"})
    hold(context, own, reviewed())
    one = enriched(context, bare())
    assert (one.severity, one.package.fixed_versions) == (Severity.LOW, ("5.3.1",))


def test_bundle_of_problems_lends_no_aliases(context):
    names = [f"CVE-2020-{1000 + n}" for n in range(40)]
    hold(context, record("DSA-1", *names[:20]), record("DSA-2", *names[19:]))
    assert enriched(context, bare(names[0])).advisories == (names[0],)


def test_host_with_several_cves_is_rated_by_the_worst_and_keeps_its_names(context):
    mild = VECTOR.replace("C:H/I:H/A:H", "C:L/I:N/A:N")
    hold(context, reviewed(), record(OTHER, severity=[{"type": "CVSS_V3", "score": mild}]))
    host = bare(OTHER, kind=Kind.HOST, package=None, advisories=(OTHER, CVE))
    one = enriched(context, host, scores(0, {CVE: 0.1, OTHER: 0.9}))
    assert (one.advisories, one.cvss, one.epss) == ((OTHER, CVE), 9.8, 0.9)


def test_enriching_is_idempotent_and_no_finding_affects_another(context):
    chance = random.Random(7)
    names = [f"{prefix}-2020-{1000 + n}" for prefix in ("CVE", "GHSA", "GO") for n in range(60)]
    ratings = [{}, {"database_specific": {"severity": "LOW"}}, {"affected": [affected("6")]}]
    picked = chance.sample(names, 90)
    hold(context, *(record(n, chance.choice(names), **chance.choice(ratings)) for n in picked))
    threats = load(context, [scores(0, {name: chance.random() for name in names[:60]})])
    findings = [bare(name) for name in names]
    once = threats.enrich(findings)
    assert once != findings
    assert threats.enrich(once) == once
    assert [threats.enrich([one])[0] for one in findings[::6]] == once[::6]


def test_newest_score_wins_in_any_order_and_an_older_feed_fills_gaps(context):
    feeds = [scores(3, {CVE: 0.3, OTHER: 0.3}), scores(1, {CVE: 0.1}), scores(2, {CVE: 0.2})]
    for order in permutations(feeds):
        both = load(context, order).enrich([bare(CVE, epss=0.9), bare(OTHER)])
        assert [one.epss for one in both] == [0.1, 0.3]


def test_feed_among_the_inputs_is_cached_only_if_newer(context):
    for age, score in [(3, 0.3), (1, 0.1), (2, 0.2)]:
        load(context, [scores(age, {CVE: score})])
    assert enriched(context, bare(CVE), scores(None, {CVE: 0.7})).epss == 0.7
    assert enriched(context, bare(CVE)).epss == 0.1


def test_whole_catalog_drops_a_cve_and_an_excerpt_drops_none(context):
    many = {f"CVE-2020-{1000 + n}": 1 for n in range(20)}
    load(context, [Feed("kev", days_ago(20), many | {OTHER: 1})])
    load(context, [Feed("kev", days_ago(10), many)])
    threats = load(context, [Feed("kev", today(), {CVE: 1})])
    found = load(context).enrich([bare(OTHER), bare("CVE-2020-1000"), bare(CVE)])
    assert [bool(one.signals) for one in found] == [False, True, True]
    assert threats.row()["kev"]["asOf"] == days_ago(10)


def test_uploaded_feed_is_used_and_reaches_no_other_project(context):
    with Context(context.home, context.project, caller="a token") as served:
        assert enriched(served, bare(CVE), scores(0, {CVE: 0.5})).epss == 0.5
    assert enriched(context, bare(CVE)).epss is None


def test_stale_cache_does_not_replace_a_scanners_score(context):
    load(context, [scores(30, {CVE: 0.3})])
    assert enriched(context, bare(CVE, epss=0.9)).epss == 0.9
    assert enriched(context, bare(CVE)).epss == 0.3


def test_notes_give_each_age_and_what_an_update_would_fill_in(context):
    hold(context, reviewed(), age=8)
    hold(context, record("GO-2020-0001"))
    threats = load(context, [scores(1, {CVE: 0.3})])
    threats.enrich([bare(CVE), bare(OTHER)])
    run = "run `cypherfix threats update`"
    assert threats.notes == [
        f"CISA KEV: none held, so exploited CVEs may rank too low; {run}",
        f"EPSS: 1 score of {days_ago(1)} (1 day old)",
        f"OSV: 2 records of {days_ago(8)} (8 days old), which is stale; {run}",
        f"OSV may fill in the severity, CVE or fix of 1 finding; {run}",
    ]


def test_triage_without_advisories_hears_of_no_missing_data(context):
    threats = load(context)
    assert threats.enrich([finding()]) == [finding()]
    assert threats.notes == []
    assert not context.home.threats.exists()


def test_damaged_cache_is_an_error_and_not_an_empty_one(context):
    context.home.root.mkdir()
    context.home.threats.write_bytes(b"not a database" * 100)
    with pytest.raises(CypherFixError, match="delete it and run"):
        load(context)


@pytest.mark.parametrize(
    "change",
    [
        f"PRAGMA user_version = {LAYOUT + 1}",
        f"PRAGMA user_version = {LAYOUT - 1}",
        "UPDATE held SET record = '[]'",
        "UPDATE advisories SET record = '{'",
    ],
)
def test_cache_of_another_layout_is_refused_and_not_misread(context, change):
    hold(context, reviewed())
    with closing(sqlite3.connect(context.home.threats)) as database:
        database.executescript(change)
    with pytest.raises(CypherFixError, match="delete it and run"):
        enriched(context, bare(CVE))


def test_cache_of_a_later_release_is_not_written_to(context):
    hold(context, reviewed())
    with closing(sqlite3.connect(context.home.threats)) as database:
        database.execute(f"PRAGMA user_version = {LAYOUT + 1}")
    before = context.home.threats.read_bytes()
    with pytest.raises(CypherFixError, match="another release"):
        hold(context, record(PYSEC))
    assert context.home.threats.read_bytes() == before


def test_one_line_says_that_nothing_is_held(context):
    threats = load(context)
    threats.enrich([bare(CVE)])
    (note,) = threats.notes
    assert note.startswith("No threat data is held")
