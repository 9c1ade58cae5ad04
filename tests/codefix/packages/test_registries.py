"""What code of a repository or a package can reach. Every stranger is a listener of our own."""

import io
import json
import shutil
import tarfile
import zipfile

import pytest

from codefix.packages.interface import PackageError
from codefix.packages.registries import PROBES
from sandbox.interface import SandboxChoice
from sandbox.selection import open_sandbox
from tests.codefix.gate.bench import installs_at, toolchain_for
from tests.codefix.packages.kit import Project
from tests.components import require
from tests.sandbox.listeners import listening

pytestmark = pytest.mark.usefixtures("bubblewrap", "public_loopback")


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return tmp_path_factory.mktemp("installs")


@pytest.fixture
def stranger():
    with listening("127.0.0.4") as listener:
        yield listener


def archive(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            (member := tarfile.TarInfo(name)).size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def wheel(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        info = f"{name}-1.dist-info"
        file.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        file.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        file.writestr(f"{info}/RECORD", "")
    return content.getvalue()


def with_script(script, **more):
    """A project whose one dependency has this install script."""
    package = json.dumps({"name": "dep", "version": "1.0.0", "scripts": {"install": script}})
    files = {f"package/{name}": text for name, text in {"package.json": package, **more}.items()}
    return {"package.json": '{"dependencies": {"dep": "file:dep.tgz"}}', "dep.tgz": archive(files)}


def test_an_install_script_reaches_a_host_only_once_it_is_allowed(installs, stranger, monkeypatch):
    project = Project(installs, with_script(f"curl --fail http://{stranger.place}/"))
    with pytest.raises(PackageError, match=f"refused {stranger.place}.*CYPHERFIX_ALLOWED_HOSTS"):
        project.run("true")
    assert stranger.connections == 0

    monkeypatch.setenv("CYPHERFIX_ALLOWED_HOSTS", stranger.place)
    assert project.run("test -d node_modules/dep").status == 0
    assert stranger.connections == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".npmrc", "registry=URL\nfetch-retries=0"),
        ("package.json", '{"dependencies": {"dep": "URL/dep.tgz"}}'),
    ],
)
def test_a_repository_cannot_make_a_host_pass_for_a_registry(installs, stranger, name, text):
    files = {"package.json": '{"dependencies": {"ms": "2.0.0"}}'}
    project = Project(installs, files | {name: text.replace("URL", f"http://{stranger.place}")})
    with pytest.raises(PackageError, match=f"refused {stranger.place}"):
        project.run("true")
    assert stranger.connections == 0


def test_an_addon_is_compiled_without_downloading_nodes_headers(installs):
    require(shutil.which("g++"), "g++ is not installed")
    sources = {
        "binding.gyp": '{"targets": [{"target_name": "a", "sources": ["a.c"]}]}',
        "a.c": "#include <node_api.h>\nNAPI_MODULE_INIT() { return exports; }\n",
    }
    project = Project(installs, with_script("node-gyp rebuild", **sources))
    assert project.run("node -e 'require(\"dep/build/Release/a.node\")'").status == 0


def test_the_file_host_of_an_index_is_learned(tmp_path, monkeypatch):
    name = "six-1-py3-none-any.whl"
    with (
        listening("127.0.0.3", body=wheel("six")) as files,
        listening(
            "127.0.0.2",
            headers={"Content-Type": "text/html"},
            body=f'<a href="http://{files.place}/{name}">{name}</a>'.encode(),
        ) as index,
    ):
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{index.place}/simple")
        monkeypatch.setenv("PIP_TRUSTED_HOST", "127.0.0.2 127.0.0.3")
        (checkout := tmp_path / "checkout").mkdir()
        online = installs_at(tmp_path / "installs").online(["PyPI"])
        choice, toolchain = SandboxChoice.BUBBLEWRAP, toolchain_for(None)
        with open_sandbox(choice, checkout, toolchain, setup=online) as sandbox:
            ran = sandbox.run(["python3", "-m", "pip", "download", "six"])
    assert (checkout / name).exists(), ran.output


def test_a_set_up_command_reaches_the_registry_of_every_tool(installs, tmp_path, stranger):
    for program in ("npm", "go", "mvn", "cargo"):
        require(shutil.which(program), f"{program} is not installed")
    lines = {
        "PyPI": "python3 -m pip download --no-deps iniconfig",
        "npm": "npm pack is-number",
        "Go": "go mod download github.com/pkg/errors@v0.9.1",
        "Maven": "mvn -B org.apache.maven.plugins:maven-clean-plugin:3.3.2:help",
        "crates.io": "cargo init --vcs none --name a && cargo add cfg-if && cargo fetch",
    }
    (checkout := tmp_path / "checkout").mkdir()
    online = installs_at(installs).online()
    choice, toolchain = SandboxChoice.BUBBLEWRAP, toolchain_for(None)
    with open_sandbox(choice, checkout, toolchain, setup=online) as sandbox:
        for ecosystem in PROBES:
            ran = sandbox.run(["sh", "-c", lines[ecosystem]])
            assert ran.status == 0, ran.output
        assert sandbox.run(["curl", "--fail", f"http://{stranger.place}/"]).failed
    assert stranger.connections == 0
