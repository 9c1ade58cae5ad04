"""Each workdir starts from its own copy of the cache that the base's manifests left."""

import json
import shutil
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp

import pytest
from msgspec.structs import replace

from codefix.packages.catalog import TOOLS, manifests_owning
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests, Prefetch
from codefix.packages.upgrading import propose_upgrade
from sandbox.interface import SCRATCH, Network, SandboxSetup
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import toolchain_for
from tests.codefix.packages.kit import Project, advisory
from tests.components import require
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
def offline(bubblewrap):
    return lambda root, setup: open_sandbox(
        bubblewrap, root, toolchain_for(None), setup=replace(setup, network=Network())
    )


@pytest.fixture
def installs_on(tmp_path, offline, monkeypatch):
    monkeypatch.setitem(TOOLS, "script", ScriptTool())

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


PNPM = {
    "package.json": json.dumps({"packageManager": "pnpm@9.15.9", "dependencies": {"ms": "2.0.0"}})
}
UV = {
    "pyproject.toml": '[project]\nname = "a"\nversion = "1"\ndependencies = ["six==1.16.0"]\n',
    "uv.lock": 'version = 1\nrequires-python = ">=3.8"\n',
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    """A project whose base has the lockfile."""
    folder = tmp_path_factory.mktemp("node") / "installs"

    def lock(files, line, lockfile):
        require(shutil.which("npm"), "npm is not installed")
        project = Project(folder, files)
        project.prepare(manifests_owning(project.tree, next(iter(files))), line, lockfile)
        return Project(folder, project.tree.files)

    return lock


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "locking", "lockfile", "use"),
    [
        (PNPM, "pnpm i --lockfile-only", "pnpm-lock.yaml", "node -r ms -e 0"),
        (UV, "uv lock", "uv.lock", "python -c 'import six'"),
    ],
    ids=["pnpm", "uv"],
)
def test_changed_manifests_install_what_the_base_has_without_a_network(
    locked, offline, monkeypatch, files, locking, lockfile, use
):
    project, name = locked(files, locking, lockfile), next(iter(files))
    assert project.run(use).status == 0
    monkeypatch.setattr(project.installs, "_opener", offline)

    project.tree = MemoryTree(project.tree.files | {name: project.tree.read(name) + b"\n"})

    assert project.run(use).status == 0


@pytest.mark.slow
def test_pnpm_finds_a_fix_that_was_published_after_its_metadata_was_kept(locked):
    project = locked(PNPM, "pnpm i --lockfile-only", "pnpm-lock.yaml")
    forget = """
    const file = process.argv[1], kept = require(file);
    kept.versions = { "2.0.0": kept.versions["2.0.0"] };
    kept["dist-tags"] = { latest: "2.0.0" };
    fs.writeFileSync(file, JSON.stringify(kept));
    """
    finding = advisory("npm", "pnpm-lock.yaml", "ms", "2.0.0", "2.1.1")

    with project.workdir(manifests_owning(project.tree, "package.json")) as workdir:
        TOOLS["pnpm"].relock(workdir)
        workdir.run("node", "-e", forget, *workdir.run("find", "/tmp", "-name", "ms.json").split())
        proposal = propose_upgrade([finding], project.tree, lambda _: nullcontext(workdir))

    assert proposal.summary.startswith("Raised ms from 2.0.0 to 2.1.1")
    assert proposal.upgraded_to == "2.1.1"
