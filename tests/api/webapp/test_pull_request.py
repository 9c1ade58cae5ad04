"""From a repository on GitHub to a pull request there."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.api.webapp.browser import barriers, press
from tests.github_stand_in import SLUG, serving
from tests.repositories import PIN, PIN_TEST, make_repository


@pytest.fixture
def github(tmp_path):
    with serving(tmp_path / "github") as hub:
        hub.host(make_repository(tmp_path / "shop", {"pin.py": PIN, "test_pin.py": PIN_TEST}))
        hub.add_repository(SLUG)
        hub.add_repository("example/old", archived=True)
        yield hub


@pytest.mark.slow
def test_repository_on_github_is_added_and_gets_a_pull_request(page, server, github, bubblewrap):
    page.goto(f"/projects/hosted-{uuid4().hex[:8]}")
    page.get_by_label("Repository", exact=True).fill(SLUG)
    page.get_by_label("Token", exact=True).fill(github.token)
    page.get_by_text("GitHub Enterprise, Gitea or a GitHub App").click()
    page.get_by_label("API address").fill(github.api_url)
    press(page, "Add repository")
    expect(page.get_by_role("list", name="Repositories")).to_contain_text(SLUG)

    page.get_by_text("Add another").click()
    page.get_by_role("radio", name="Organisation").check()
    page.get_by_label("Owner", exact=True).fill("example")
    press(page, "Add repositories")
    expect(page.get_by_text("Here already: 1. Left out: 1 archived.")).to_be_visible()

    page.get_by_role("radio", name="Built-in scan").check()
    press(page, "Start triage")
    press(page, "See the remediations", "link")
    page.get_by_role("link", name="Predictable random").click()
    press(page, "Fix")
    page.get_by_role("radio", name="Publish", exact=True).check()
    press(page, "Start fix")

    ending = page.get_by_role("region", name="Published as a pull request")
    expect(ending.get_by_text("Verified", exact=True)).to_be_visible()
    (pull,) = github.pulls
    expect(ending.get_by_role("link")).to_have_attribute("href", pull["html_url"])
    assert barriers(page) == []
    press(page, "Remediation", "link")
    expect(page.get_by_role("region", name="Last fix")).to_contain_text(re.compile("#1.*Open"))
