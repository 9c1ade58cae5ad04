"""Real Chromium, which notes whatever a page must never do."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

AXE = Path(__file__).parents[3] / "webapp/node_modules/axe-core/axe.min.js"
SECONDS = 120

_SERIOUS = """async () => (await axe.run({resultTypes: ["violations"]})).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html).join(" ")}`)"""

expect.set_options(timeout=SECONDS * 1000)


@contextmanager
def chromium():
    # No name resolves, so neither a page nor the browser itself gets beyond loopback.
    arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)


@contextmanager
def signed_in(browser, url, token, **options):
    """Fails on a script's error, a breach of the content security policy or another site."""
    faults = []
    options = {"viewport": {"width": 1360, "height": 900}, "reduced_motion": "reduce", **options}
    with browser.new_context(base_url=url, **options) as context:
        context.set_default_timeout(SECONDS * 1000)
        with context.new_page() as entrance:
            entrance.goto(f"/sign-in?token={token}")
            entrance.wait_for_url(lambda address: "#" not in address)
        context.on("weberror", lambda error: faults.append(error.error.message))
        context.on("request", lambda it: it.url.startswith(url) or faults.append(it.url))
        context.on("console", lambda it: "Content Security" in it.text and faults.append(it.text))
        yield context.new_page()
    assert not faults, faults


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def choose_files(page, *files):
    """Each is a name and what it holds as JSON."""
    with page.expect_file_chooser() as chooser:
        press(page, "Choose files")
    chooser.value.set_files(
        [
            {"name": name, "mimeType": "application/json", "buffer": json.dumps(content).encode()}
            for name, content in files
        ]
    )


def barriers(page):
    """What axe calls serious in either theme, and whether a narrow window scrolls sideways."""
    page.evaluate(AXE.read_text())
    found = []
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        found += [f"{scheme}: {one}" for one in page.evaluate(_SERIOUS)]
    size = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("wider than a narrow window")
    page.set_viewport_size(size)
    return found
