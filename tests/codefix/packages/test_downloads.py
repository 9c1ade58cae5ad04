"""What one sandbox downloads, the next finds in place. Nothing else passes between them."""

import hashlib
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import pytest

from codefix.packages.catalog import manifests_owning
from codefix.packages.downloads import Download, Downloads
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests
from sandbox.interface import SCRATCH, SandboxSetup
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import toolchain_for
from tests.codefix.packages.kit import Project
from tests.components import require
from tests.trees import MemoryTree

NODE_PACKAGES = {"ms": "2.0.0", "@sindresorhus/is": "0.7.0"}
GO = {"go.mod": "module app\ngo 1.20\nrequire github.com/BurntSushi/toml v1.3.2\n"}
CARGO = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n[dependencies]\nitoa = "=1.0.1"\n',
    "src/lib.rs": "",
}


def download(text, path="a.tgz"):
    return Download(path, "sha256", hashlib.sha256(text.encode()).hexdigest())


@pytest.fixture
def session(tmp_path, bubblewrap):
    """Runs a line in the cache of a new workdir that wants these files."""

    def offline(root, setup):
        return open_sandbox(bubblewrap, root, toolchain_for(None), setup=SandboxSetup(setup.mounts))

    installs = Installs(tmp_path / "installs", "", offline)

    @contextmanager
    def workdir():
        (root := Path(mkdtemp(dir=tmp_path), "checkout")).mkdir()
        with installs.workdir(root, Manifests("go", ".", ())) as opened:
            yield opened

    def run(line, *wanted):
        with workdir() as opened:
            opened.share(SCRATCH / "cache", wanted)
            return opened.run("sh", "-ec", f"mkdir -p /tmp/cache; cd /tmp/cache; {line}").split()

    return run


def test_download_reaches_only_those_who_name_its_checksum(session):
    session("printf real > a.tgz", download("real"))

    assert session("cat in/b.tgz", download("real", "in/b.tgz")) == ["real"]
    assert session("ls", download("other")) == []


@pytest.mark.parametrize("line", ["printf fake > a.tgz", "printf real > b; ln -s b a.tgz"])
def test_file_that_is_not_what_its_checksum_says_is_not_kept(session, line):
    session(line, download("real"))

    assert session("ls", download("real")) == []


def test_writing_to_a_copy_changes_nothing_for_the_next(session):
    session("printf real > a.tgz", download("real"))
    session("printf fake > a.tgz", download("real"))

    assert session("cat a.tgz", download("real")) == ["real"]


def keep(downloads, folder, *texts):
    for text in texts:
        (folder / "a.tgz").write_text(text)
        downloads.take_from(folder, [download(text)])


def test_path_that_leaves_the_cache_gets_nothing(tmp_path):
    (cache := tmp_path / "cache").mkdir()
    keep(downloads := Downloads(tmp_path / "kept"), cache, "real")

    downloads.copy_to(cache, [download("real", path) for path in ("../out", f"{tmp_path}/out")])

    assert not (tmp_path / "out").exists()


def test_torn_file_and_the_least_recently_used_are_downloaded_again(tmp_path):
    downloads = Downloads(tmp_path / "kept", most_bytes=8)
    keep(downloads, tmp_path, "idle", "torn")
    os.utime(idle := tmp_path / "kept" / download("idle").key, (idle.stat().st_mtime - 9,) * 2)
    keep(downloads, tmp_path, "last")
    (tmp_path / "kept" / download("torn").key).write_text("to")

    lacking = downloads.copy_to(tmp_path, map(download, ["idle", "torn", "last"]))

    assert lacking == [download("idle"), download("torn")]


def node(tool):
    return {"package.json": json.dumps({"packageManager": tool, "dependencies": NODE_PACKAGES})}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "locking", "lockfile", "archives"),
    [
        (node("npm@11.0.0"), "npm i --package-lock-only", "package-lock.json", 2),
        (node("yarn@1.22.22"), "yarn install", "yarn.lock", 2),
        (node("yarn@4.9.4"), "yarn install --mode=update-lockfile", "yarn.lock", 2),
        (GO, "go mod download github.com/BurntSushi/toml", "go.sum", 2),
        (CARGO, "cargo generate-lockfile", "Cargo.lock", 1),
    ],
    ids=["npm", "classic", "berry", "go", "cargo"],
)
def test_each_tool_leaves_its_archives_for_the_next_install(
    tmp_path, files, locking, lockfile, archives
):
    require(shutil.which(locking.split()[0].replace("yarn", "npm")), "its tool is not installed")
    project, name = Project(tmp_path / "installs", files), next(iter(files))
    project.prepare(manifests_owning(project.tree, name), locking, lockfile)

    def kept_after_install():
        assert project.run("true").status == 0
        return {file.name: file.stat().st_ino for file in (tmp_path / "downloads").iterdir()}

    first = kept_after_install()
    project.tree = MemoryTree(project.tree.files | {name: project.tree.read(name) + b"\n"})

    assert len(first) == archives
    assert kept_after_install() == first
