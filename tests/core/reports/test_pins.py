import pytest

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.pins import Fit, Pin, Pins
from cypherfix_core.reports.sources import Sources
from tests.trees import MemoryTree


@pytest.mark.parametrize("path", ["uv.lock", "api/poetry.lock"])
def test_audited_package_is_found_in_a_lockfile(path):
    lock = '# made by a tool\r\n[[package]]\r\nname = "Jinja2"\r\nversion = "2.10"\r\n'
    pins = Pins(Sources(MemoryTree({path: lock, "requirements.txt": "jinja2>=2\n"})))
    assert pins.find(Package("PyPI", "jinja2", "2.10", ())) == [Pin(path, 3, Fit.PINNED)]
