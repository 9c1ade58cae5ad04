import pytest
from msgspec.structs import replace

from cypherfix_core.home import Home
from cypherfix_core.store import Store
from tests.samples import remediation


@pytest.fixture(params=["sqlite", "postgresql"])
def home(request, tmp_path):
    home = Home.at(tmp_path / "a folder? with 100% odd #name")
    if request.param == "sqlite":
        return home
    return replace(home, database_url=request.getfixturevalue("postgresql").new_database())


@pytest.fixture
def store(home):
    store = Store(home, "shop")
    store.remediations.replace_all([remediation(id="a")])
    return store
