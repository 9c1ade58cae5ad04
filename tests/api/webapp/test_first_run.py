"""From an empty project to a branch, and a project's settings."""

import threading
from uuid import uuid4

from playwright.sync_api import expect

from tests.api.webapp.browser import SECONDS, barriers, choose_files, press
from tests.cli.terminal import until
from tests.core.reports.samples import bandit, bandit_result
from tests.providers import Turn
from tests.repositories import FEED, FEED_TEST, fix_branches, git, make_repository

SECRET = "plainly-fake-graph-password"


def set_up(page, server, folder):
    page.get_by_role("radio", name="Local path").check()
    page.get_by_label("Path on the server").fill(str(folder))
    press(page, "Add repository")
    expect(page.get_by_role("list", name="Repositories")).to_contain_text("main")

    unsafe = bandit_result("feed.py", 5, FEED.splitlines()[4], "B506", issue_cwe={"id": 20})
    choose_files(page, ("bandit.json", bandit(unsafe)), ("other.json", {"a": 1}))
    reports = page.get_by_role("list", name="Reports")
    expect(reports.get_by_role("alert")).to_contain_text("not a report")
    expect(reports.get_by_role("checkbox", name="Read bandit.json")).to_be_checked()

    model = page.get_by_role("region", name="Add a model")
    model.get_by_label("Provider").select_option("compatible")
    model.get_by_label("Model name").fill(server.model)
    model.get_by_label("Base URL").fill(server.provider.environment["OPENAI_COMPAT_BASE_URL"])
    model.get_by_label("API key").fill(server.provider.key)
    press(model, "Save and test")
    expect(model.get_by_text("answers, and takes tools")).to_be_visible()


def test_first_run_leads_to_a_published_fix(page, server, bubblewrap):
    name = f"first-{uuid4().hex[:8]}"
    folder = make_repository(server.folder / name, {"feed.py": FEED, "test_feed.py": FEED_TEST})
    reloaded = threading.Event()
    server.script(lambda _: reloaded.wait(SECONDS) and Turn("[]"))
    page.goto(f"/projects/{name}")
    set_up(page, server, folder)
    assert barriers(page) == []

    press(page, "Start triage")
    expect(page.get_by_role("progressbar", name="Triage")).to_be_visible()
    page.reload()
    expect(page.get_by_role("progressbar", name="Triage")).to_have_attribute("value", "70")
    expect(page.get_by_text("Correlating and ranking the findings")).to_be_visible()
    reloaded.set()
    expect(page.get_by_role("list", name="What was read")).to_contain_text("bandit.json")
    expect(page.get_by_text(f"{server.model} reviewed")).to_be_visible()
    page.get_by_text("What the model did").click()  # which only the socket tells
    expect(page.get_by_role("list", name="What the model did")).to_contain_text("[]")
    assert barriers(page) == []
    assert len(server.http.get(f"/api/projects/{name}/triages").json()) == 1

    (row,) = server.http.get("/api/remediations", params={"projectId": name}).json()
    press(page, "See the remediations", "link")
    press(page, row["title"], "link")
    press(page, "Fix")
    press(page, "Start fix")
    press(page, "Open the review queue", "link")
    assert fix_branches(folder) == []
    press(page, "Accept")
    expect(page.get_by_role("link", name="Follow the publishing")).to_be_visible()

    until(lambda: fix_branches(folder), SECONDS)
    (branch,) = fix_branches(folder)
    assert "yaml.safe_load(text)" in git(folder, "show", f"{branch}:feed.py")


def test_setting_is_saved_or_knowingly_dropped_and_its_secret_never_comes_back(page, server):
    name = f"settings-{uuid4().hex[:8]}"
    page.goto(f"/projects/{name}/settings/neo4j")
    page.get_by_label("Neo4j address").fill("bolt://127.0.0.1:9")
    page.get_by_label("Password", exact=True).fill(SECRET)
    expect(page.get_by_text("Unsaved changes")).to_be_visible()
    press(page, "Model", "link")
    expect(page.get_by_role("dialog", name="Leave without saving?")).to_be_visible()
    press(page, "Cancel")
    press(page, "Save")
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()

    page.reload()
    expect(page.get_by_label("Neo4j address")).to_have_value("bolt://127.0.0.1:9")
    expect(page.get_by_label("Password", exact=True)).to_have_value("")
    expect(page.get_by_text("Set", exact=True)).to_be_visible()
    assert SECRET not in page.content() + server.http.get("/api/projects").text
    assert barriers(page) == []

    page.get_by_label("User", exact=True).fill("someone")
    press(page, "Model", "link")
    press(page, "Discard and leave")
    expect(page.get_by_label("Provider")).to_be_visible()
    press(page, "Neo4j", "link")
    expect(page.get_by_label("User", exact=True)).not_to_have_value("someone")

    page.get_by_label("User", exact=True).fill("someone")
    page.evaluate("history.back()")
    press(page, "Cancel")
    expect(page.get_by_label("User", exact=True)).to_have_value("someone")
    assert page.url.endswith("/neo4j")
    page.evaluate("history.back()")
    press(page, "Discard and leave")

    model = page.get_by_role("region", name="Model", exact=True)
    model.get_by_label("Provider").select_option("anthropic")
    press(model, "Save")
    expect(model.get_by_role("alert")).to_contain_text("Enter the model's name")
    model.get_by_label("Model name").fill("sonnet-4")
    press(model, "Save")
    expect(model.get_by_role("alert")).to_contain_text("starts with claude-")
    assert server.http.get(f"/api/projects/{name}").json()["cypherfixLlmModel"] == ""
