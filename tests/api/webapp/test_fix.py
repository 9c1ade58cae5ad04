"""A live fix, steered from the browser."""

import re

from playwright.sync_api import expect

from tests.api.sockets.shop import Shop
from tests.api.webapp.browser import SECONDS, barriers
from tests.cli.terminal import until
from tests.codefix.agent.scenes import ATTACK, DONE, FIX, FIXED, PROVE, calls, read, write
from tests.repositories import git

REASON = "Leave <b>notes</b> out of the repository"
GUIDANCE = "Add a test that loads a hostile cart"
PLAN = '<fix_plan>{"approach": "Store carts as JSON", "files": [{"path": "carts.py"}]}</fix_plan>'
KEEP_SOCKETS = """window.sockets = [];
window.WebSocket = class extends WebSocket { kept = sockets.push(this) }"""
SCRIPT = [
    calls(read("carts.py"), read("test_carts.py"), text=f"Carts come from outside. {PLAN}"),
    calls(write("NOTES.md", "Pickle is gone.\n")),
    calls(ATTACK, FIX),
    calls(PROVE),
    DONE,
]


def test_fix_steered_across_a_reload_is_published_without_the_rejected_edit(
    page, server, bubblewrap
):
    shop = Shop(server)
    key = shop.triage_here()
    model = server.script(SCRIPT)
    asked = {"ids": [key], "model": server.model, "approval": "each_edit"}
    started = server.http.post(f"/api/projects/{shop.id}/campaigns", json=asked).json()
    page.goto(f"/projects/{shop.id}/campaigns/{started['campaignId']}/fixes/{key}")
    activity = page.get_by_role("region", name="Activity")
    notes, carts, proof = (
        activity.get_by_role("group", name=f"Edit to {path}")
        for path in ("NOTES.md", "carts.py", "test_untrusted.py")
    )
    guidance = page.get_by_role("textbox", name="Guidance")

    expect(notes).to_be_focused()
    expect(activity).to_contain_text(re.compile(r"With no answer in \d min.*the session ends"))
    notes.get_by_role("textbox", name="Reason").fill(REASON)
    page.keyboard.press("Enter")
    carts.get_by_role("textbox", name="Reason").fill("On second thou")
    assert REASON in model.seen[-1].last
    guidance.fill(GUIDANCE)

    page.add_init_script(KEEP_SOCKETS)
    page.reload()
    expect(guidance).to_have_value(GUIDANCE)
    expect(carts.get_by_role("textbox", name="Reason")).to_have_value("On second thou")
    page.evaluate("sockets[0].close()")
    until(lambda: page.evaluate("sockets[1]?.readyState === WebSocket.OPEN"), SECONDS)
    expect(activity.get_by_role("listitem")).to_contain_text(
        ["Carts come from outside.", "Read carts.py", "Rejected by admin", "json.loads"]
    )
    expect(carts.get_by_text("Python", exact=True)).to_be_visible()
    expect(carts.get_by_role("deletion").filter(has_text="pickle.loads")).to_be_visible()
    expect(carts.locator("ins [data-scope=keyword]").first).to_be_visible()
    for text in ("Carts come from outside.", "Store carts as JSON"):
        expect(activity.get_by_text(text)).to_have_count(1)
    expect(notes).to_contain_text("Rejected by admin")
    expect(notes).to_contain_text(REASON)
    activity.get_by_role("button", name="Read test_carts.py").click()
    expect(activity).to_contain_text("def test_round_trip")
    assert barriers(page) == []

    guidance.press("Enter")
    expect(guidance).to_have_value("")
    carts.get_by_role("button", name="Accept").click()
    expect(proof).to_be_visible()
    assert GUIDANCE in model.seen[-1].last
    expect(activity).to_contain_text("Passed to the model")
    proof.get_by_role("button", name="Accept").click()

    ending = page.get_by_role("region", name="Published on a branch")
    expect(ending.get_by_text("Verified", exact=True)).to_be_visible()
    expect(ending).to_contain_text("json.loads(blob)")
    expect(ending).not_to_contain_text("NOTES.md")
    branch = ending.get_by_text("cypherfix/").inner_text()
    changed = git(shop.folder, "diff", "--name-only", "HEAD", branch)
    assert changed.split() == ["carts.py", "test_untrusted.py"]
    assert git(shop.folder, "show", f"{branch}:carts.py") == FIXED.strip()
    assert barriers(page) == []
