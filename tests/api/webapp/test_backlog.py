"""The table of remediations, in a browser."""

import csv
import re
from uuid import uuid4

from playwright.sync_api import expect

from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Severity, Signal
from cypherfix_core.records.remediations import Points, RemediationType
from cypherfix_core.store import Store
from tests.api.webapp.browser import barriers
from tests.samples import remediation

ROWS = 10_000
MARKUP = '<img src=x onerror="document.title=1">'


def seeded(home):
    """By score they are in the order of their numbers, and every hundredth is critical."""
    project_id = f"backlog-{uuid4().hex[:8]}"
    Store(home, project_id).remediations.replace_all(
        [
            remediation(
                id=f"r{number:05}",
                title=MARKUP if number == 1 else f"Flaw {number:05}",
                severity=Severity.LOW if number % 100 else Severity.CRITICAL,
                points=(Points(Signal.CVSS_SCORE, (ROWS - number) // 100, ""),),
            )
            for number in range(1, ROWS + 1)
        ]
    )
    return project_id


def test_row_says_what_it_is_and_is_found_by_type_and_order(page, server):
    project = f"kinds-{uuid4().hex[:8]}"
    secret = {"type": RemediationType.SECRET_ROTATION, "severity": Severity.CRITICAL}
    stored = Store(server.home, project).remediations
    stored.replace_all(
        [
            remediation(id="a", key="a", title="A flaw", severity=Severity.LOW),
            remediation(id="b", key="b", title="B key", risk=90, **secret),
        ]
    )
    stored.set_status("b", Status.NO_FIX, "")
    rows = page.get_by_role("table", name="Remediations").locator("tbody tr")

    page.goto(f"/projects/{project}")
    expect(rows).to_contain_text([re.compile("Act now90.0.*B key"), re.compile("Plan.*A flaw")])
    page.get_by_role("columnheader").get_by_role("button", name="Tier").click()
    expect(rows).to_contain_text(["A flaw", "B key"])
    page.get_by_role("columnheader").get_by_role("button", name="Severity").click()
    expect(rows).to_contain_text([re.compile("Critical.*No fix"), re.compile("Low.*Open")])
    expect(rows.first.get_by_role("img", name="Secret")).to_be_visible()
    expect(rows.last.get_by_role("img", name="Code fix")).to_be_visible()
    colours = rows.get_by_text(re.compile("^(Critical|Low)$")).evaluate_all(
        "badges => badges.map(badge => getComputedStyle(badge).color)"
    )
    assert len(set(colours)) == 2

    page.get_by_role("search").get_by_role("button", name="Type").click()
    page.get_by_role("checkbox", name="Secret").click()
    expect(rows).to_have_text([re.compile("B key")])

    page.goto(f"/projects/{project}?olderThan=30d")
    expect(page.get_by_text("No remediation matches")).to_be_visible()
    page.get_by_role("button", name="Older than: 30d").click()
    expect(rows).to_have_count(2)
    page.get_by_role("search").get_by_role("button", name="Tier").click()
    page.get_by_role("checkbox", name="Act now").click()
    expect(rows).to_have_text([re.compile("B key")])

    page.goto("/")
    expect(page).to_have_url(re.compile(f"/projects/{project}$"))


def test_dismissal_made_meanwhile_is_shown_and_kept(page, server):
    project = f"twice-{uuid4().hex[:8]}"
    stored = Store(server.home, project).remediations
    stored.replace_all([remediation(id="a")])
    page.goto(f"/projects/{project}")
    page.get_by_role("checkbox", name="Select all that match").click()
    page.get_by_role("button", name="Dismiss").click()
    page.get_by_label("Reason").fill("Noise")

    first = {"ids": ["a"], "reason": "Next release", "until": "2099-03-04"}
    server.http.post(f"/api/projects/{project}/dismissals", json=first).raise_for_status()
    page.keyboard.press("Enter")

    expect(page.get_by_role("dialog")).to_contain_text("by admin until 2099-03-04 (Next release)")
    assert stored.get(["a"])[0].notes == "Next release"


def test_large_backlog_is_scrolled_filtered_and_dismissed(page, server):
    table = page.get_by_role("table", name="Remediations")
    selection = page.get_by_role("region", name="Selection")

    def link(number):
        return table.get_by_role("link", name=f"Flaw {number:05}")

    def tick(number, **how):
        table.get_by_role("checkbox", name=f"Select Flaw {number:05}").click(**how)

    def expect_results(count):
        expect(page.get_by_role("search").get_by_role("status")).to_have_text(count)

    page.goto(f"/projects/{seeded(server.home)}")
    expect(table.get_by_role("link", name=MARKUP)).to_be_in_viewport()
    expect(table.locator("img")).to_have_count(0)
    expect(page.get_by_role("button", name="Fix all critical 100")).to_be_enabled()

    # A range may span rows that were never drawn.
    tick(3)
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(link(ROWS)).to_be_in_viewport()
    assert table.get_by_role("row").count() < 60
    tick(ROWS, modifiers=["Shift"])
    expect(selection).to_contain_text("9,998 selected")

    page.get_by_role("button", name="Critical 100", exact=True).click()
    page.keyboard.press("/")
    page.keyboard.type("flaw")
    page.wait_for_url("**?q=flaw&severity=critical")
    expect(selection).to_be_hidden()
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("flaw")
    expect_results("100 results")

    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    link(9900).click()
    page.get_by_role("main").get_by_role("link", name="Remediations").click()
    expect(link(9900)).to_be_focused()
    expect(link(ROWS)).to_be_in_viewport()

    for key in ("x", "j", "x"):
        page.keyboard.press(key)
    expect(selection).to_contain_text("2 selected")
    assert barriers(page) == []
    selection.get_by_role("button", name="Dismiss").click()
    page.get_by_label("Reason").fill("Test code")
    page.keyboard.press("Enter")
    expect_results("98 results")

    page.context.set_offline(True)
    page.get_by_role("button", name="Status: Not closed").click()
    page.get_by_role("checkbox", name="Dismissed").click()
    expect(page.get_by_text("Connection lost")).to_be_visible()
    page.context.set_offline(False)
    expect_results("2 results")
    expect(page.get_by_text("Connection lost")).to_be_hidden()

    page.get_by_role("button", name="Export").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="CSV").click()
    sheet = csv.DictReader(saved.value.path().read_text("utf-8-sig").splitlines())
    assert [row["id"] for row in sheet] == ["r09900", "r10000"]

    table.get_by_role("checkbox", name="Select all that match").click()
    selection.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("heading", name="No remediation matches")).to_be_visible()
