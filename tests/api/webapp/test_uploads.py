"""Uploading reports and triaging them, one scan after another."""

import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.api.rest import got
from tests.api.webapp.browser import barriers, choose_files, press
from tests.core.reports.samples import at, result, run, sarif
from tests.repositories import FEED, make_repository

UNSAFE = result("unsafe-load", "Unsafe load", locations=at("feed.py", startLine=5))
FOUND, CLEAN = sarif(run(UNSAFE)), sarif(run())  # which give no time and no repository


class Project:
    def __init__(self, page, server):
        self.id, self._page, self._server = f"uploads-{uuid4().hex[:8]}", page, server

    def add(self, name):
        folder = str(make_repository(self._server.folder / self.id / name, {"feed.py": FEED}))
        url = f"/api/projects/{self.id}/repositories"
        return got(self._server.http.post(url, json={"repository": folder}), 201)["name"]

    def open(self):
        self._page.goto(f"/projects/{self.id}/triage")
        self._page.get_by_role("radio", name="Reports").check()

    def triage(self):
        """The names of the reports that it read."""
        before = self._page.url
        press(self._page, "Start triage")
        self._page.wait_for_url(lambda url: url != before)
        read = self._page.get_by_role("list", name="What was read")
        expect(read).to_be_visible()
        expect(self._page.get_by_text("tick an earlier one")).to_be_visible()
        return sorted(read.locator("b").all_inner_texts())

    def rows(self):
        return got(self._server.http.get("/api/remediations", params={"projectId": self.id}))


@pytest.fixture
def project(page, server):
    return Project(page, server)


def box(page, name):
    return page.get_by_role("checkbox", name=f"Read {name}", exact=True)


def test_newer_report_resolves_and_an_old_one_does_not_reopen(page, project):
    project.add("shop")
    project.open()
    choose_files(page, ("monday.json", FOUND))
    assert project.triage() == ["monday.json"]

    choose_files(page, ("tuesday.json", CLEAN))
    expect(box(page, "tuesday.json")).to_be_checked()
    expect(box(page, "monday.json")).not_to_be_checked()
    assert project.triage() == ["tuesday.json"]
    expect(page.get_by_text("1 finding not seen, and still open")).to_be_visible()
    expect(page.get_by_role("list", name="Why they are still open")).to_contain_text("1 finding: ")
    assert [row["status"] for row in project.rows()] == ["pending"]
    assert barriers(page) == []

    box(page, "tuesday.json").check()
    page.get_by_label("These scans are complete").check()
    project.triage()
    expect(page.get_by_text("not seen")).to_have_count(0)
    page.get_by_text("1 gone remediation").click()
    gone = page.get_by_role("list", name="Gone").get_by_role("link")
    expect(gone).to_have_text(project.rows()[0]["title"])
    expect(page.get_by_label("These scans are complete")).not_to_be_checked()

    box(page, "monday.json").check()
    assert project.triage() == ["monday.json"]
    (row,) = project.rows()
    assert row["status"] == "resolved"
    page.goto(f"/projects/{project.id}/remediations/{row['id']}")
    expect(page.get_by_text(re.compile(r"\(tuesday\.json, "))).to_be_visible()


def test_choosing_a_repository_leaves_earlier_reports_where_they_are(page, server, project):
    shop, till = project.add("shop"), project.add("till")
    project.open()
    choose_files(page, ("results.json", FOUND))
    page.get_by_label("Repository of results.json").select_option(shop)
    project.triage()

    choose_files(page, ("results.json", sarif(run(UNSAFE, tool="Other"))))
    box(page, "results.json").check()
    page.get_by_label("Repository of the new reports").select_option(till)
    expect(page.get_by_label("Repository of results-2.json")).to_have_value(till)
    expect(page.get_by_label("Repository of results.json")).to_have_value(shop)
    assert barriers(page) == []

    assert project.triage() == ["results-2.json", "results.json"]
    details = f"/api/projects/{project.id}/remediations"
    findings = [
        (row["targetRepo"], len(got(server.http.get(f"{details}/{row['id']}"))["findings"]))
        for row in project.rows()
    ]
    assert sorted(findings) == [(shop, 1), (till, 1)]


def test_every_file_is_kept_and_the_triage_waits_for_the_last(page, project):
    project.open()
    choose_files(page, ("報告.json", FOUND), ("監査.json", FOUND), ("報告.json", CLEAN))
    expect(box(page, "報告-2.json")).to_be_checked()

    held = []
    page.route(re.compile("name=slow"), lambda route: held.append(route))
    choose_files(page, ("slow.json", FOUND))
    press(page, "Settings", "link")
    page.go_back()
    expect(page.get_by_text("Waiting for slow.json to upload.")).to_be_visible()
    expect(page.get_by_role("button", name="Start triage")).to_be_disabled()
    held.pop().continue_()

    assert project.triage() == ["slow.json", "報告-2.json", "報告.json", "監査.json"]


def test_refusal_that_comes_while_the_page_is_left_is_shown_on_return(page, project):
    project.open()
    held = []
    page.route(re.compile("name=broken"), lambda route: held.append(route), times=1)
    choose_files(page, ("broken.json", {"not": "a report"}), ("good.json", FOUND))
    press(page, "Settings", "link")
    expect(page.get_by_role("list", name="Reports")).to_have_count(0)
    with page.expect_response(re.compile("name=good")):
        held.pop().continue_()
    page.go_back()

    expect(page.get_by_role("alert")).to_contain_text("Refused: ")
    expect(page.get_by_role("button", name="Start triage")).to_be_enabled()
    press(page, "Clear broken.json")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_project_without_a_repository_is_told_why_nothing_was_resolved(page, project):
    project.open()
    choose_files(page, ("results.json", FOUND))
    project.triage()
    choose_files(page, ("results.json", CLEAN))

    assert project.triage() == ["results-2.json"]
    expect(page.get_by_role("list", name="Why they are still open")).to_contain_text(
        "no repository"
    )

    box(page, "results-2.json").check()
    page.get_by_label("These scans are complete").check()
    project.triage()
    assert [row["status"] for row in project.rows()] == ["resolved"]
