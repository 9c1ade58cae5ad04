"""End dates, the backlog's history and resolved findings, as programs and people see them."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix_core.errors import InputError
from tests.api.rest import SHOP, got
from tests.cli.terminal import cypherfix
from tests.triage.history.project import Estate, day, dependency


@pytest.mark.parametrize(
    "text", ["03/04/2099", "1m", "20990304", "2099-02-30", "2001-01-01", "0d", "", "9999-12-31"]
)
def test_end_date_that_is_unclear_or_past_is_refused(text):
    with pytest.raises(InputError, match="until"):
        end_of_dismissal(text)


def test_end_date_may_be_a_span():
    expected = datetime.now(UTC) + timedelta(days=42)

    assert abs(end_of_dismissal("6w") - expected) < timedelta(hours=1)


def test_api_tells_of_end_dates_the_backlog_and_resolved_findings(api):
    estate = Estate()
    (key,) = estate.triage(dependency("flask", advisories=("CVE-2020-1",), epss=0.5)).new
    assert got(api.get(f"{SHOP}/backlog"))[-1]["openBySeverity"]["medium"] == 1

    (row,) = api.post(f"{SHOP}/dismissals", json={"ids": [key], "until": "2099-03-04"}).json()
    assert (row["dismissedUntil"], row["epss"]) == ("2099-03-04T00:00:00Z", 0.5)
    assert got(api.get(f"{SHOP}/backlog"))[-1]["openBySeverity"]["medium"] == 0
    assert api.post(f"{SHOP}/dismissals", json={"ids": [key], "until": "3/4"}).status_code == 400

    estate.triage(tool="pip-audit")
    (finding,) = got(api.get(f"{SHOP}/remediations/{key}"))["findings"]
    assert (finding["resolved"], finding["advisories"]) == (True, ["CVE-2020-1"])
    assert finding["package"]["name"] == "flask"


def test_list_hides_closed_remediations_and_says_so():
    shop = ("--project", "shop")
    dismissed, pending = Estate().triage("a.py", "b.py").new

    said = cypherfix("dismiss", dismissed, "--until", "2099-03-04", *shop).stdout

    table = cypherfix("list", *shop).stdout
    assert "until 2099-03-04" in said
    assert (dismissed in table, pending in table, "1 dismissed" in table) == (False, True, True)


@pytest.mark.parametrize("next_scan", [day(2), day(3)], ids=["the same", "a newer one"])
def test_reopening_what_a_scan_resolved_reopens_its_findings_until_the_next_scan(api, next_scan):
    estate = Estate()
    (key,) = estate.triage("a.py", at=day(1)).new
    estate.triage(at=day(2))

    got(api.post(f"{SHOP}/dismissals", json={"ids": [key], "undo": True}))

    detail = got(api.get(f"{SHOP}/remediations/{key}"))
    assert (detail["status"], detail["findings"][0]["resolved"]) == ("pending", False)
    assert estate.triage(at=next_scan).gone == (key,)
    assert estate.only().status == "resolved"


def test_remediation_says_who_dismissed_it_for_as_long_as_it_is_dismissed(api):
    estate = Estate()
    (key,) = estate.triage("a.py", at=day(1)).new

    def who():
        return got(api.get(f"{SHOP}/remediations/{key}"))["dismissedBy"]

    assert who() is None
    got(api.post(f"{SHOP}/dismissals", json={"ids": [key]}))
    assert who() == "tester"
    assert "tester" in cypherfix("show", key, "--project", "shop").stdout
    estate.triage(at=day(2))
    assert who() is None
    estate.triage("a.py", at=day(3))
    assert who() == "tester"


def test_sarif_has_resolved_remediations_as_passes_only_where_they_are_asked_for(api):
    estate = Estate()
    estate.triage("a.py", "b.py", at=day(1))
    estate.triage("a.py", at=day(2))

    def kinds(*status):
        log = got(api.get(f"{SHOP}/export", params={"format": "sarif", "status": status}))
        options = [f"--status={one}" for one in status]
        printed = cypherfix("list", "--project=shop", "--format=sarif", *options).stdout
        (run,) = log["runs"]
        assert len(json.loads(printed)["runs"][0]["results"]) == len(run["results"])
        return sorted((one.get("kind", "fail"), one["level"]) for one in run["results"])

    assert kinds() == [("fail", "error")]
    assert kinds("pending", "resolved") == [("fail", "error"), ("pass", "none")]
