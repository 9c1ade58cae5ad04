"""A campaign in the browser, from the table to the branches."""

import re
import threading
from uuid import uuid4

from msgspec.structs import replace
from playwright.sync_api import expect

from cypherfix.service.context import Context
from cypherfix.service.setup import repositories
from cypherfix.service.triaging.triage import run_triage
from cypherfix_core.records.remediations import Tier
from cypherfix_core.records.repositories import Project
from tests import fleet
from tests.api.webapp.browser import SECONDS, barriers, press
from tests.providers import Fault
from tests.repositories import fix_branches


def fleet_project(server, fixes):
    project = f"fleet-{uuid4().hex[:8]}"
    folder = fleet.make_fleet_repository(server.folder / project, fixes)
    created = {"id": project, "cypherfixLlmModel": server.model}
    server.http.post("/api/projects", json=created).raise_for_status()
    with Context(server.home, Project(project, "default")) as context:
        repositories.add(context, str(folder))
        run_triage(context, [])
    return project, folder


def test_campaign_is_started_paused_resumed_and_published(page, server):
    (project, folder), paused = fleet_project(server, 3), threading.Event()

    def answer_once_paused(seen):
        paused.wait(SECONDS)
        return fleet.model(calls_a_turn=9)(seen)

    server.script(answer_once_paused)
    page.goto(f"/projects/{project}/?severity=medium")
    page.get_by_role("checkbox", name="Select all that match").check()
    press(page, "Fix")
    estimate = page.get_by_role("region", name="Estimate")
    expect(estimate.get_by_role("definition")).to_have_text(["0", "3", "0", "$9.00"])
    expect(page.get_by_role("radio", name="Review before publishing")).to_be_checked()
    page.get_by_label("Budget, in dollars").fill("5")
    page.get_by_text("Further options").click()
    page.get_by_label("Sessions at once").fill("2")
    expect(estimate).to_contain_text("$5.00")
    assert barriers(page) == []
    press(page, "Start 3 fixes")

    sessions = page.get_by_role("list", name="Sessions").get_by_role("listitem")
    progress = page.get_by_role("region", name="Progress")
    expect(sessions).to_contain_text(["Fixing", "Fixing", "Not started"])
    press(page, "Pause")
    expect(page.get_by_text("Paused by admin")).to_be_visible()
    paused.set()
    assert barriers(page) == []
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    expect(progress).to_contain_text("2 of 3 finished")
    press(page, "The campaign was paused 1")
    expect(sessions).to_contain_text(["Not started"])
    expect(sessions).to_have_count(1)

    press(page, "Resume")
    page.get_by_label("Budget, in dollars").fill("8")
    press(page, "Resume campaign")
    expect(progress).to_contain_text("3 verified")
    expect(sessions).to_contain_text(["Sent to review"] * 3)
    expect(page.get_by_role("region", name="Spending")).to_contain_text("of $8.00")

    first_campaign = page.url
    page.get_by_role("link", name="Review queue").click()
    expect(page.get_by_text("3 changes waiting")).to_be_visible()
    press(page, "Accept all verified")
    press(page, "Accept 3 changes")
    page.get_by_role("link", name="Follow the publishing").click()
    expect(page.get_by_role("region", name="Branches merged")).to_contain_text("Tests passed")
    branches = fix_branches(folder)
    assert len(branches) == 3
    for branch in branches:
        expect(sessions.filter(has_text=branch)).to_have_count(1)

    page.get_by_role("main").get_by_role("link", name="Campaigns").click()
    expect(page.get_by_role("main").get_by_role("listitem")).to_contain_text(
        ["3 fixes on 3 branches", "3 sent to review"]
    )
    assert barriers(page) == []
    press(page, "Fix everything open")
    expect(estimate).to_contain_text("Left out: already on branch3")

    page.goto(first_campaign)
    expect(sessions).to_contain_text(["Now on a branch"] * 3)
    expect(page.get_by_role("region", name="As of now")).to_contain_text("On a branch 3")


def test_rows_of_the_track_tier_get_the_model_only_when_asked(page, server):
    project, _ = fleet_project(server, 3)
    with Context(server.home, Project(project, "default")) as context:
        stored = context.store.remediations
        medium = [one.remediation for one in stored.all() if one.remediation.severity == "medium"]
        stored.rewrite([replace(medium[0], risk=Tier.TRACK.least_risk)])
    page.goto(f"/projects/{project}/?severity=medium")
    page.get_by_role("checkbox", name="Select all that match").check()
    press(page, "Fix")

    figures = page.get_by_role("region", name="Estimate").get_by_role("definition")
    expect(figures).to_have_text(["0", "2", "1", "$6.00"])
    page.get_by_label("Use the model for the Track tier too").check()
    expect(figures).to_have_text(["0", "3", "0", "$9.00"])


def test_campaign_says_what_it_waits_for_and_what_budget_it_needs(page, server):
    project, _ = fleet_project(server, 1)
    server.script(lambda _: Fault(429, retry_after=200))
    page.goto(f"/projects/{project}/?severity=medium")
    page.get_by_role("checkbox", name="Select all that match").check()
    press(page, "Fix")
    press(page, "Start fix")

    wait = "Waiting for the model's rate limit"
    expect(page.get_by_role("region", name="Activity")).to_contain_text(wait)
    page.get_by_role("link", name="Its campaign").click()
    session = page.get_by_role("list", name="Sessions").get_by_role("listitem")
    expect(session).to_contain_text(wait)
    press(page, "Stop")
    press(page, "Stop campaign")
    expect(session).not_to_contain_text(wait)

    server.script(fleet.model(calls_a_turn=9))
    for_each = page.get_by_label("Budget for each fix, in dollars")
    press(page, "Resume")
    for_each.fill("0")
    press(page, "Resume campaign")
    expect(session).to_contain_text("raise the budget for each fix to $0.01 or more")
    press(page, "Retry failed")
    expect(for_each).to_have_value("0.01")


def test_main_button_of_the_demo_can_start_something(page, server):
    project = f"demo-{uuid4().hex[:8]}"
    page.goto(f"/projects/{project}/")
    press(page, "Load the demo")
    press(page, "See the remediations", "link")
    start = page.get_by_role("button", name=re.compile(r"Start \d+ fixes"))

    press(page, "Fix everything open")
    expect(start).to_be_enabled()
    press(page, "Cancel")

    press(page, "Fix all critical 2")
    expect(page.get_by_role("link", name="Add a model")).to_be_visible()
    press(page.get_by_role("dialog"), "Fix everything open")
    expect(start).to_be_enabled()
