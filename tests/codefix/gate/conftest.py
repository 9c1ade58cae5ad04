import shutil
import venv

import pytest

from tests.components import require


@pytest.fixture
def _bubblewrap():
    require(shutil.which("bwrap"), "bubblewrap is not installed")


@pytest.fixture
def bare_venv(tmp_path):
    """A Python environment with nothing installed."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv"


@pytest.fixture
def site_packages(bare_venv):
    return next(bare_venv.glob("lib/python*/site-packages"))
