"""End dates, the backlog's history and resolved findings, as programs and people see them."""

from datetime import UTC, datetime, timedelta

import pytest

from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix_core.errors import InputError
from tests.api.rest import SHOP, got
from tests.cli.terminal import cypherfix
from tests.triage.history.project import Estate, dependency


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
