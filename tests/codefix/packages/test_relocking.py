"""Each package tool's lockfile follows an edited manifest, from the manifests alone."""

import shutil
from contextlib import contextmanager

import pytest

from codefix.packages.catalog import manifests_owning
from codefix.packages.installs import Installs
from codefix.packages.interface import Manifests, PackageError
from codefix.packages.python.programs import fetch_poetry
from tests.codefix.packages import test_cargo, test_go
from tests.codefix.packages.javascript.projects import NodeProject, manifest
from tests.codefix.packages.kit import Project
from tests.codefix.packages.python import test_poetry, test_uv
from tests.codefix.packages.python.kit import WITH_UV, changed_lines, version_of
from tests.codefix.packages.python.test_requirements import PIP_COMPILED
from tests.components import require

FAILS = {"preinstall": "exit 1", "postinstall": "exit 1", "prepare": "exit 1"}
NPM = "npm i --package-lock-only --ignore-scripts"


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    return tmp_path_factory.mktemp("installs")


@pytest.mark.parametrize(
    ("tool", "lockfile", "first_lock"),
    [
        ("npm@10.0.0", "package-lock.json", NPM),
        ("npm@10.0.0", "package-lock.json", f"{NPM} --lockfile-version 1"),
        ("pnpm@9.15.9", "pnpm-lock.yaml", "pnpm i --lockfile-only --ignore-scripts"),
        ("yarn@1.22.22", "yarn.lock", "yarn --ignore-scripts"),
        ("yarn@4.9.4", "yarn.lock", "yarn --mode=update-lockfile"),
    ],
)
def test_node_lockfile_follows_without_running_a_script(installs, tool, lockfile, first_lock):
    fields = {"name": "app", "packageManager": tool, "scripts": FAILS}
    files = {"package.json": manifest(**fields, dependencies={"ms": "2.0.0", "qs": "6.5.0"})}
    project = NodeProject(installs, lockfile, files).locked_by(first_lock)
    assert project.relock("package.json", '"6.5.0"', '"^6.5.0"') in ([], [lockfile])
    held = project.versions("qs")

    assert project.relock("package.json", '"ms": "2.0.0"', '"debug": "4.3.4"') == [lockfile]

    assert [project.versions(name) for name in ("debug", "ms", "qs")] == [
        ["4.3.4"],
        ["2.1.2"],
        held,
    ]
    assert project.relock("package.json", "debug", "debug") == []


def test_package_tool_sees_only_the_manifests(installs, monkeypatch):
    files = {"package.json": manifest(), ".npmrc": "fund=false\n", "src/secret.js": "", ".env": ""}
    project = NodeProject(installs, "package-lock.json", files).locked_by(NPM)
    seen, site_of = [], Installs.workdir

    @contextmanager
    def watched(self, root, manifests):
        with site_of(self, root, manifests) as workdir:
            seen.extend(sorted(workdir.run("find", ".", "-type", "f").split()))
            yield workdir

    monkeypatch.setattr(Installs, "workdir", watched)
    project.relock("package.json", "{}", "{ }")
    assert seen == ["./.npmrc", "./package-lock.json", "./package.json"]


def test_uv_workspace_follows_without_its_code_or_a_build(installs):
    project = Project(installs, test_uv.WORKSPACE)
    project.prepare(WITH_UV, "uv lock -P six==1.15.0", "uv.lock")
    before = test_uv.releases(project.text("uv.lock"))
    changed = project.relock("libs/client/pyproject.toml", "2.19.1", "2.20.0")
    assert changed == ["uv.lock"]
    assert test_uv.releases(project.text("uv.lock")) - before == {("requests", "2.20.0")}
    project.prepare(WITH_UV, "uv lock --check")


@pytest.mark.slow
def test_poetry_lockfile_follows(installs):
    project = Project(installs, {"pyproject.toml": test_poetry.MANIFEST})
    with_poetry = Manifests("poetry", ".", (), fetch=fetch_poetry("2.5.1"))
    project.prepare(with_poetry, test_poetry.LOCK_AND_LOOSEN, "poetry.lock", "pyproject.toml")
    assert project.relock("pyproject.toml", "^2.6", "2.8") == ["poetry.lock"]
    assert project.run(f"{version_of('idna')}; {version_of('six')}").output == "2.8\n1.15.0\n"


def test_compiled_requirements_follow_their_source_and_one_another(installs):
    files = {
        "requirements/base.in": "docopt\nidna\nrequests>=2.20\n",
        "requirements/base.txt": PIP_COMPILED,
        "requirements/dev.in": "-c base.txt\nurllib3\n",
        "requirements/dev.txt": "urllib3==1.25.10\n",
    }
    project = Project(installs, files)
    edit = "docopt\nidna\n", "idna\ndefusedxml==0.7.1\nurllib3==1.25.11\n"
    project.relock("requirements/base.in", *edit)
    assert changed_lines(PIP_COMPILED, project.text("requirements/base.txt")) == [
        "-docopt==0.6.2",
        "+defusedxml==0.7.1",
        "-urllib3==1.25.10",
        "-    # via requests",
        "+urllib3==1.25.11",
        "+    # via",
        "+    #   -r requirements/base.in",
        "+    #   requests",
    ]
    assert project.text("requirements/dev.txt") == "urllib3==1.25.11\n"


def test_hashes_follow_a_pin_in_a_file_without_a_source(installs):
    project = Project(installs, {"requirements.txt": ""})
    line = "echo idna==2.6 | uv pip compile - --generate-hashes --no-header -qo requirements.txt"
    project.prepare(WITH_UV, line, "requirements.txt")
    assert project.relock("requirements.txt", "==2.6", "==2.8") == ["requirements.txt"]
    assert project.run(version_of("idna")).output == "2.8\n"


def test_go_sum_follows_and_gains_what_the_new_version_imports(installs):
    require(shutil.which("go"), "go is not installed")
    lines = f"require {test_go.HANDLERS} v1.4.0\nrequire {test_go.ERRORS} v0.8.0"
    project = test_go.module(installs, lines, test_go.HANDLERS, test_go.ERRORS)
    assert project.relock("go.mod", "v1.4.0", "v1.5.1") == ["go.mod", "go.sum"]
    assert test_go.SNOOP in project.text("go.mod")
    assert f"{test_go.ERRORS} v0.8.0" in project.text("go.mod")
    assert project.run("go build ./...").status == 0


def test_cargo_lockfile_follows(installs):
    require(shutil.which("cargo"), "cargo is not installed")
    project = test_cargo.locked(test_cargo.crate(installs, 'itoa = "1"'), "itoa 1.0.1")
    assert project.relock("Cargo.toml", 'itoa = "1"', 'itoa = "1"\nfnv = "1"') == ["Cargo.lock"]
    assert 'name = "itoa"\nversion = "1.0.1"' in project.text("Cargo.lock")
    project.prepare(manifests_owning(project.tree, "Cargo.toml"), "cargo fetch --locked")


@pytest.mark.parametrize("path", ["pom.xml", "package.json", "requirements.txt"])
def test_project_without_a_lockfile_gets_none(installs, path):
    text = {"pom.xml": "<project/>", "package.json": "{}", "requirements.txt": "six\n"}[path]
    assert Project(installs, {path: text}).relock(path, text, text) == []


def test_file_that_no_tool_keeps_is_named(installs):
    with pytest.raises(PackageError, match="keeps Gemfile"):
        Project(installs, {"Gemfile": "gem"}).relock("Gemfile", "gem", "gem")
