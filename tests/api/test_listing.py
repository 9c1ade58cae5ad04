"""Filtering, sorting and paging remediations."""

import codecs
import csv
import random

import pytest

from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Severity, Signal
from cypherfix_core.records.remediations import Complexity, Points, RemediationType, Tier
from cypherfix_core.store.listing import Sort
from tests.api.rest import ROWS, SHOP, got, listed, refused, shop
from tests.samples import remediation

RANKS = {
    "severity": list(reversed(Severity)).index,
    "status": list(Status).index,
    "fixComplexity": list(Complexity).index,
    "tier": list(Tier).index,
    "title": str.casefold,
    "cvssScore": lambda score: score or 0,
}


@pytest.fixture
def backlog(home):
    choice = random.Random(4).choice
    stored = shop(home).remediations
    stored.replace_all(
        [
            remediation(
                id=f"r{number:02}",
                title=choice(["Überlauf in feed", "100% of\0cases", "apply", "Zero"]),
                repository=choice(["acme/shop", "acme/till", None]),
                severity=choice(list(Severity)),
                type=choice(list(RemediationType)),
                complexity=choice(list(Complexity)),
                points=(Points(Signal.CVSS_SCORE, choice([10, 50]), ""),),
                risk=list(Tier)[number % 4].least_risk,
                epss=choice([None, 0.5]),
                cvss=choice([None, 5.0, 9.8]),
                cves=choice([(), ("CVE-2024-7",)]),
            )
            for number in range(40)
        ]
    )
    for key in ("r01", "r02"):
        stored.claim(key, "campaign", 60)
    stored.set_status("r02", Status.DISMISSED, "")
    return stored.all()


def test_usual_order_is_the_commands(api, backlog):
    assert [row["id"] for row in listed(api)] == [one.remediation.id for one in backlog]


def test_pages_of_every_order_make_up_the_sorted_whole(api, backlog):
    usual = listed(api)
    for sort in map(str, Sort):
        rank = RANKS.get(sort, lambda value: value)
        for order in ("asc", "desc"):
            pages = [listed(api, sort=sort, order=order, limit=25, offset=n) for n in (0, 25)]
            whole = sorted(usual, key=lambda row: rank(row[sort]), reverse=order == "desc")
            assert pages[0] + pages[1] == whole, (sort, order)


def test_filters_pass_what_they_name_and_the_header_counts_it(api, backlog):
    usual = listed(api)
    for query, passes in [
        ({"status": "in_progress"}, lambda row: row["id"] == "r01"),
        ({"status": "pending"}, lambda row: row["id"] not in ("r01", "r02")),
        ({"severity": ["low", "high"]}, lambda row: row["severity"] in ("low", "high")),
        ({"type": "code_fix"}, lambda row: row["remediationType"] == "code_fix"),
        ({"repository": ""}, lambda row: not row["targetRepo"]),
        ({"q": "%"}, lambda row: "%" in row["title"]),
        ({"q": "cve-2024 ÜBER"}, lambda row: row["cveIds"] and "feed" in row["title"]),
    ]:
        wanted = list(filter(passes, usual))
        page = api.get(ROWS, params={"projectId": "shop", "limit": 2, **query})
        assert wanted
        assert (page.json(), page.headers["X-Total-Count"]) == (wanted[:2], str(len(wanted)))


@pytest.mark.parametrize("offset", [0, 30, 40, 99])
def test_total_is_the_same_on_every_page(api, backlog, offset):
    page = api.get(ROWS, params={"projectId": "shop", "limit": 25, "offset": offset})

    assert (len(page.json()), page.headers["X-Total-Count"]) == (len(backlog[offset:][:25]), "40")


@pytest.mark.parametrize("query", [{"sort": "colour"}, {"limit": 0}, {"offset": 10**30}])
def test_bad_query_is_named(api, query):
    assert next(iter(query)) in refused(api.get(ROWS, params={"projectId": "shop", **query}))


def test_exports_and_matches_hold_what_the_list_does(api, backlog):
    query = {"severity": ["low", "high"], "sort": "title", "order": "desc"}
    wanted = listed(api, **query)
    ids = [row["id"] for row in wanted]

    def export(form):
        return api.get(f"{SHOP}/export", params={"format": form, **query})

    sheet = export("csv")
    lines = sheet.content.decode("utf-8-sig").splitlines()
    assert 2 < len(ids) < len(backlog)
    assert [row["id"] for row in csv.DictReader(lines)] == ids
    assert sheet.content.startswith(codecs.BOM_UTF8)
    assert sheet.headers["Content-Disposition"] == 'attachment; filename="remediations-shop.csv"'
    assert got(export("json")) == {"remediations": wanted}
    assert export("markdown").text.count("\n| ") == 1 + len(ids)
    assert got(export("sarif"))["version"] == "2.1.0"
    assert "format" in refused(export("pdf"))
    assert got(api.get(f"{SHOP}/matches", params=query | {"offset": 1, "limit": 2})) == [
        {"id": row["id"], "status": row["status"]} for row in wanted[1:3]
    ]


def test_list_campaigns_and_dismissals_read_one_filter(api, backlog):
    wanted = {"repository": "TILL", "status": "Pending", "newerThan": "1d", "q": "zero"}
    ids = [row["id"] for row in listed(api, **wanted)]

    def dismiss(**body):
        return api.post(f"{SHOP}/dismissals", json=body)

    estimate = got(api.post(f"{SHOP}/campaigns/estimate", json={"filter": wanted}))
    assert 0 < len(ids) == estimate["selected"]
    assert got(dismiss(filter=wanted, dryRun=True)) == listed(api, **wanted)
    assert [row["id"] for row in got(dismiss(filter=wanted))] == ids
    assert listed(api, **wanted) == []
    for body in ({}, {"filter": {}}, {"filter": {"rule": [], "q": " "}}):
        assert "say what" in refused(dismiss(**body))
    assert "acme/till" in refused(api.get(ROWS, params={"projectId": "shop", "repository": "til"}))
