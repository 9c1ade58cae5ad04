from playwright.sync_api import expect

from tests.api.webapp.browser import barriers


def test_signing_out_and_in_again_leads_back_to_the_view(page, server):
    page.goto("/projects/misspelt/campaigns")
    expect(page.get_by_text("There is no project “misspelt” yet")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to CypherFix")).to_be_visible()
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
