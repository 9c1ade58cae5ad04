"""The page of one remediation."""

from playwright.sync_api import expect

from cypherfix_core.records.findings import Location, Signal
from cypherfix_core.store import Store
from tests.api.webapp.browser import barriers
from tests.samples import finding
from triage.ranking import rank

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
    store.findings.save([exploited])
    store.remediations.replace_all([remediation])

    page.goto(f"/projects/explained/remediations/{remediation.id}")

    signals = page.get_by_role("region", name="Score").get_by_role("listitem")
    expect(signals).to_contain_text(["+1,200An attack chain exploited it", "Severity+40"])
    steps = page.get_by_role("region", name="Attack path").get_by_role("listitem")
    expect(steps).to_contain_text(["Get in", "curl", HOSTILE])
    expect(page.get_by_role("mark")).to_contain_text(f"return '{HOSTILE}'")
    expect(page.get_by_role("main").locator("img")).to_have_count(0)
    expect(page.get_by_text("it is tied to no repository")).to_be_visible()
    expect(page.get_by_role("button", name="Fix", exact=True)).to_have_count(0)
    assert barriers(page) == []

    page.goto("/projects/explained/remediations/unknown")
    expect(page.get_by_role("heading", name="There is no such remediation")).to_be_visible()
    assert barriers(page) == []
