"""The review queue in the browser."""

import re

from playwright.sync_api import expect

from cypherfix_core.records.campaigns import Stage
from cypherfix_core.records.changes import Check, Harness, Result, Verdict
from cypherfix_core.records.findings import Severity
from tests.api.sockets.shop import Shop
from tests.api.webapp.browser import barriers
from tests.samples import change, remediation

MARKUP = "<img src=x onerror=alert(1)>"
DIFF = f"""diff --git a/feed.py b/feed.py
--- a/feed.py
+++ b/feed.py
@@ -1,2 +1,3 @@
 import yaml
-feed = yaml.load(text)
+feed = yaml.safe_load(text)
+role = "user\u202e"  # {MARKUP}
"""


def test_queue_is_walked_and_a_change_rejected_by_keyboard(page, server):
    shop = Shop(server)
    ids = ["first", "second", "third"]
    shop.store.remediations.replace_all(
        [remediation(id=key, key=key, title=f"The {key}", severity=Severity.HIGH) for key in ids]
    )

    def wait(key, **fields):
        shop.store.changes.save(
            change(remediation_id=key, diff=DIFF, **fields), Stage.AWAITING_REVIEW
        )

    def on_show(key):
        expect(page.get_by_role("heading", name=f"The {key}")).to_be_visible()
        expect(page).to_have_url(re.compile(f"id={key}$"))

    for key in ids:
        wait(key)
    page.goto(f"/projects/{shop.id}/review")
    on_show("first")
    for key, reached in [("j", "second"), ("j", "third"), ("k", "second")]:
        page.keyboard.press(key)
        on_show(reached)

    line = page.get_by_role("insertion").last
    expect(line.locator("[data-scope=comment]")).to_have_text(f"# {MARKUP}")
    expect(line).to_have_text(f'role = "userU+202E"  # {MARKUP}')
    expect(page.get_by_text("Hidden characters")).to_be_visible()
    assert barriers(page) == []

    page.keyboard.press("Alt+a")
    page.keyboard.press("r")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("   \n")
    expect(page.get_by_label("Reason")).to_have_js_property("validity.valid", False)
    page.keyboard.type("a jarring mark\n")
    on_show("third")
    expect(page.get_by_text("Rejected “The second”")).to_be_visible()
    row = server.http.get("/api/remediations/second", params={"projectId": shop.id}).json()
    assert row["agentNotes"] == "rejected in review: a jarring mark"

    page.keyboard.press("r")
    wait("third", summary="Redone behind the reader's back")
    page.get_by_label("Reason").fill("too wide")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("nothing was decided")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Show the new one").click()
    expect(page.get_by_text("Redone behind the reader's back")).to_be_visible()
    assert shop.store.changes.count(Stage.AWAITING_REVIEW) == 2


def test_each_assurance_has_its_own_badge_and_a_harness_is_shown_as_text(page, server):
    shop = Shop(server)
    shown = "7 of 19 payloads worked before, none after; 1 ordinary input behaves the same"
    harness = Harness("harness.py", f"import feed\nprint(feed.load(text))  # {MARKUP}\n", ("a: 1",))
    verdicts = {
        "Verified": Verdict((Check("attack", Result.PASSED, shown),), True, shown),
        "Regression-tested": Verdict((Check("proof", Result.PASSED, "it does"),), False, "a test"),
        "Not verified": Verdict((), False, "nothing ran"),
    }
    ids = dict(zip(("a1", "b2", "c3"), verdicts, strict=True))
    shop.store.remediations.replace_all([remediation(id=key, key=key, title=key) for key in ids])
    for key, label in ids.items():
        made = change(remediation_id=key, diff=DIFF, verdict=verdicts[label], harnesses=(harness,))
        shop.store.changes.save(made, Stage.AWAITING_REVIEW)

    for key, label in reversed(ids.items()):
        page.goto(f"/projects/{shop.id}/review?id={key}")
        expect(page.get_by_text(label, exact=True)).to_be_visible()
    page.get_by_text("Harness harness.py").click()

    expect(page.get_by_text(shown, exact=True)).to_be_visible()
    expect(page.get_by_text(f"print(feed.load(text))  # {MARKUP}")).to_be_visible()
    assert barriers(page) == []
