"""The list of standing rules in a project's settings."""

from playwright.sync_api import expect

from cypherfix.service.context import Context
from cypherfix.service.remediations import standing_rules
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Location
from cypherfix_core.records.repositories import Project
from tests.api.webapp.browser import barriers
from tests.samples import add_findings, finding


def test_standing_rule_is_listed_and_undone(page, server):
    context = Context(server.home, Project("ruled", "dana"))
    add_findings(context.store, [finding(location=Location("tests/shop.py", 7))])
    given = {"rules": (), "repository": None, "reason": "<b>fixtures</b>", "until": "2099-01-15"}
    standing_rules.add(context, paths=["tests/"], **given)

    page.goto("/projects/ruled/settings/rules")

    rule = page.get_by_role("list", name="Standing rules").get_by_role("listitem")
    expect(rule).to_contain_text("<b>fixtures</b>1 finding set aside · by dana · until January 15")
    assert barriers(page) == []
    rule.get_by_role("button", name="Undo Every rule in tests/").click()
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("No standing rule")).to_be_visible()
    assert [one.status for one in context.store.remediations.all()] == [Status.PENDING]
