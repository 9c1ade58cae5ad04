"""Each workdir starts from its own copy of the cache that the base's manifests left."""

from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp

import pytest

from codefix.packages.catalog import TOOLS
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests, Prefetch
from sandbox.interface import SCRATCH, SandboxSetup
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import toolchain_for
from tests.trees import MemoryTree

CACHE = SCRATCH / "cache"
SCRIPT = Manifests("script", ".", ("script",))
STAMP = "mkdir /tmp/cache; date +%s%N > /tmp/cache/stamp"


def run_script(workdir):
    workdir.run("sh", "-e", "script")


class ScriptTool:
    """Its one manifest is what fills its cache, so a repository decides all that is in there."""

    ecosystem = "Go"

    def find(self, folder):
        return SCRIPT

    def install(self, workdir):
        workdir.seed(CACHE, Prefetch(run_script))
        workdir.run("cp", "/tmp/cache/stamp", str(workdir.store))

    def setup_for(self, installed):
        return SandboxSetup(env={"stamp": (installed.store_on_host / "stamp").read_text()})


def tree_of(script):
    return MemoryTree({"script": script.encode()})


@pytest.fixture
def installs_on(tmp_path, bubblewrap, monkeypatch):
    monkeypatch.setitem(TOOLS, "script", ScriptTool())

    def offline(root, setup):
        return open_sandbox(bubblewrap, root, toolchain_for(None), setup=SandboxSetup(setup.mounts))

    return lambda base: Installs(
        tmp_path / "installs", "", offline, base=lambda: nullcontext(tree_of(base))
    )


@pytest.fixture
def session(tmp_path, installs_on):
    @contextmanager
    def workdir(base):
        (root := Path(mkdtemp(dir=tmp_path), "checkout")).mkdir()
        (root / "script").write_text("mkdir /tmp/cache; echo changed > /tmp/cache/stamp")
        with installs_on(base).workdir(root, SCRIPT) as opened:
            yield opened

    def run(line, base=STAMP, first="true", ages=False):
        with workdir(base) as opened:
            opened.run("sh", "-ec", first)
            opened.seed(CACHE, Prefetch(run_script, ages))
            return opened.run("sh", "-c", line).strip()

    return run


def test_cache_is_filled_once_from_the_base_and_no_session_alters_it(session):
    stamp = session("cat /tmp/cache/stamp; echo fake > /tmp/cache/stamp; touch /tmp/cache/more")

    assert stamp.isdigit()
    assert session("ls /tmp/cache; cat /tmp/cache/stamp").split() == ["stamp", stamp]
    assert session("cat /tmp/cache/stamp", base=f"{STAMP}\n") != stamp


@pytest.mark.parametrize("ages", [True, False])
def test_cache_that_ages_is_filled_again_the_next_day(session, monkeypatch, ages):
    stamp = session("cat /tmp/cache/stamp", ages=ages)
    monkeypatch.setattr("codefix.packages.installs._DAY", 1)

    assert (session("cat /tmp/cache/stamp", ages=ages) != stamp) is ages


def test_prefetch_that_fails_leaves_a_cold_start(session):
    assert session("test -e /tmp/cache || echo cold", base=f"{STAMP}; false") == "cold"


def test_no_link_leads_a_copy_out_of_the_sandbox(session, tmp_path):
    (host := tmp_path / "host").mkdir()
    (host / "secret").write_text("secret")
    link = f"ln -s {host} /tmp/cache"

    assert session("ls /tmp/cache", base=link) == ""
    assert session("ls /tmp/cache", first=link) == "stamp"
    assert [file.name for file in host.iterdir()] == ["secret"]


def test_install_seeded_from_one_base_never_serves_another(installs_on):
    honest, hostile = (f"mkdir /tmp/cache; printf {one} > /tmp/cache/stamp" for one in "ab")

    assert installs_on(hostile).setup(tree_of(honest), SCRIPT).env["stamp"] == "b"
    assert installs_on(honest).setup(tree_of(honest), SCRIPT).env["stamp"] == "a"
    assert installs_on(hostile).setup(tree_of(honest), SCRIPT).env["stamp"] == "a"
