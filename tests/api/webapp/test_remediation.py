"""The page of one remediation."""

import pytest
from playwright.sync_api import expect

from cypherfix_core.records.campaigns import Fix, Outcome
from cypherfix_core.records.findings import Location, Signal
from cypherfix_core.records.remediations import MAX_SCORE
from cypherfix_core.store import Store
from tests.api.webapp.browser import barriers, press
from tests.samples import add_findings, finding, rank

HOSTILE = '<img src="x" onerror="document.title=1">'


def test_remediation_is_explained_as_text_and_an_unknown_one_is_not_found(page, server):
    exploited = finding(
        weakness="xss",
        location=Location("shop.py", 7),
        evidence=f"6 def greet():\n7     return '{HOSTILE}'",
        attack_path=f"Chain: Get in -> Tool: curl -> Finding: {HOSTILE}",
        signals=(Signal.CHAIN_EXPLOIT_SUCCESS,),
    )
    store = Store(server.home, "explained")
    (remediation,) = rank("explained", [exploited])
    add_findings(store, [exploited])
    store.remediations.replace_all([remediation])
    store.remediations.record(Fix(remediation.id, Outcome.SKIPPED, "unsure", hint=f"+{HOSTILE}"))

    page.clock.install()
    page.goto(f"/projects/explained/remediations/{remediation.id}")

    score = page.get_by_role("region", name="Score")
    signals = score.get_by_role("listitem")
    expect(signals).to_contain_text(["+1,200An attack chain exploited it", "Severity+40"])
    expect(score).to_contain_text(f"1,240 of {MAX_SCORE:,} points")
    share = score.get_by_title("Exploited by a chain").evaluate(
        "part => part.offsetWidth / part.parentElement.offsetWidth"
    )
    assert share == pytest.approx(1200 / MAX_SCORE, abs=0.01)
    risk = page.get_by_role("heading", name=f"Risk: {remediation.risk} of 100").locator("..")
    expect(risk).to_contain_text(remediation.rank_reason)
    solution = page.get_by_role("heading", name="Solution").locator("..")
    expect(solution).to_contain_text(remediation.solution[:20])
    steps = page.get_by_role("region", name="Attack path").get_by_role("listitem")
    expect(steps).to_contain_text(["Get in", "curl", HOSTILE])
    expect(page.get_by_role("mark")).to_contain_text(f"return '{HOSTILE}'")
    expect(page.get_by_role("region", name="A possible rewrite")).to_contain_text(f"+{HOSTILE}")
    expect(page.get_by_role("main").locator("img")).to_have_count(0)
    expect(page.get_by_text("it is tied to no repository")).to_be_visible()
    expect(page.get_by_role("button", name="Fix", exact=True)).to_have_count(0)
    assert barriers(page) == []

    created = page.get_by_role("complementary", name="Facts").locator("time").first
    page.clock.fast_forward("02:30:00")
    expect(created).to_have_text("2 hours ago")

    press(page, "Dismiss")
    page.get_by_label("Until").fill("2099-01-15")
    press(page.get_by_role("dialog"), "Dismiss")
    expect(page.get_by_text("Dismissed by admin until January 15, 2099, 00:00 UTC")).to_be_visible()

    page.goto("/projects/explained/remediations/unknown")
    expect(page.get_by_role("heading", name="There is no such remediation")).to_be_visible()
    assert barriers(page) == []
