from pathlib import Path

from playwright.sync_api import expect

from tests.api.rest import create
from tests.api.webapp.browser import barriers, press


def test_status_page_leads_from_a_figure_to_its_remediations(page, server):
    page.goto("/projects/weekly/status")
    expect(page.get_by_role("heading", name="Nothing to report yet")).to_be_visible()
    for title, status in (("Mended", "resolved"), ("Noise", "dismissed"), ("Left", "pending")):
        create(server.http, projectId="weekly", title=title, status=status)
    page.reload()

    page.get_by_label("Period").select_option("30d")
    with page.expect_download() as saved:
        press(page, "Markdown", "link")
    assert "3 new, 0 reopened, 1 resolved and 1 dismissed" in Path(saved.value.path()).read_text()
    assert barriers(page) == []

    page.get_by_role("region", name="Resolved").get_by_role("link").first.click()
    expect(page.get_by_role("button", name="Resolved since: 30d")).to_be_visible()
    expect(page.get_by_role("link", name="Mended")).to_be_visible()
    expect(page.get_by_role("link", name="Noise")).to_have_count(0)
