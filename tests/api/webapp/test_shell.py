import re

from playwright.sync_api import expect

from cypherfix.service.server import tokens
from tests.api.webapp.browser import barriers, press


def test_signing_out_and_in_again_leads_back_to_the_view(page, server):
    page.goto("/projects/misspelt/campaigns")
    expect(page.get_by_text("There is no project “misspelt” yet")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to CypherFix")).to_be_visible()
    page.goto("/sign-in?token=cfx_wrong")
    expect(page.get_by_role("alert")).to_contain_text("That link is not valid")
    page.goto("/projects/misspelt/review")

    token = page.get_by_label("Token")
    token.fill("cfx_wrong")
    token.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That token was not accepted.")
    expect(token).to_have_value("cfx_wrong")
    assert barriers(page) == []

    token.fill(server.token)
    token.press("Enter")
    expect(page.get_by_role("heading", name="Review", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="New project")).to_be_visible()


def test_token_of_one_project_is_led_there_and_offered_no_other(page, server):
    server.http.post("/api/projects", json={"id": "own"})
    page.goto(f"/sign-in?token={tokens.create(server.home, 'limited', 'own')}")
    page.wait_for_url("**/projects/own")

    page.goto("/projects/another")
    page.wait_for_url("**/projects/own")
    press(page, "Settings", "link")

    expect(page.get_by_label("Branch prefix")).to_be_visible()
    expect(page.get_by_role("button", name=re.compile("(New|Delete) project"))).to_have_count(0)
