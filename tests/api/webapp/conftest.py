import shutil

import pytest

from cypherfix.api.pages import STATIC
from tests.api.webapp.browser import AXE, chromium, signed_in
from tests.components import require


@pytest.fixture(scope="module")
def browser():
    """For one module, as Playwright's event loop would be in the way of other tests."""
    require(shutil.which("chromium"), "Chromium is not installed")
    require(STATIC.exists() and AXE.exists(), "the web app is not built: run `make webapp`")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, server):
    with signed_in(browser, server.url, server.token) as opened:
        yield opened
