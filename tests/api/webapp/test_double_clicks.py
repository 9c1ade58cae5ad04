"""A button that is pressed twice sends one request."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.api.rest import got, sarif
from tests.api.webapp.browser import press
from tests.repositories import FEED, make_repository


@pytest.fixture
def project(server):
    name = f"twice-{uuid4().hex[:8]}"
    folder = str(make_repository(server.folder / name, {"feed.py": FEED}))
    got(server.http.post(f"/api/projects/{name}/repositories", json={"repository": folder}), 201)
    return name


@pytest.mark.parametrize(
    ("opens", "submits", "route"),
    [("Fix", "Start fix", "/campaigns"), ("Dismiss", "Dismiss", "/dismissals")],
)
def test_form_that_is_submitted_twice_at_once_is_sent_once(
    page, server, project, opens, submits, route
):
    (repository,) = got(server.http.get(f"/api/projects/{project}/repositories"))
    got(server.http.put(f"/api/projects/{project}", json={"cypherfixLlmModel": server.model}))
    row = {"projectId": project, "title": "Escape", "description": "It is not."}
    row = got(
        server.http.post("/api/remediations", json=row | {"targetRepo": repository["name"]}), 201
    )
    held = []
    page.route(
        f"**{route}", lambda it: held.append(it) if it.request.method == "POST" else it.continue_()
    )
    page.goto(f"/projects/{project}/remediations/{row['id']}")
    press(page, opens)
    button = page.get_by_role("dialog").get_by_role("button", name=submits)
    expect(button).to_be_enabled()

    button.evaluate("button => { button.click(); button.click() }")
    expect(button).to_have_attribute("aria-disabled", "true")
    page.evaluate("fetch('/health')")  # by whose answer, what was sent before it has been seen

    assert len(held) == 1
    held[0].abort()


def test_second_half_of_a_double_click_spares_the_button_that_took_the_firsts_place(
    page, server, project
):
    reports = f"/api/projects/{project}/reports"
    for name in ("older", "newer"):
        got(server.http.post(reports, params={"name": name}, content=sarif()), 201)
    page.goto(f"/projects/{project}/triage")

    press(page, "Delete newer")
    expect(page.get_by_role("list", name="Reports").get_by_role("listitem")).to_have_count(1)
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.evaluate("fetch('/health')")

    expect(page.get_by_role("button", name="Delete older")).to_be_focused()
    assert [one["name"] for one in got(server.http.get(reports))] == ["older"]
