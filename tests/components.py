"""Real components that tests depend on."""

import os

import pytest


def require(available, why):
    """A missing component is a failure in CI, and elsewhere a skip that says why."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(why)
