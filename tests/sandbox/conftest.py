import pytest

from sandbox.toolchain import find_toolchain
from tests.sandbox.bench import Bench, require_bubblewrap


@pytest.fixture(scope="session")
def toolchain():
    return find_toolchain()


@pytest.fixture
def bench(tmp_path, toolchain):
    require_bubblewrap()
    return Bench(tmp_path, toolchain=toolchain)
