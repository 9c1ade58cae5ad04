"""Installs as a node makes them: for its sessions, an agent's commands and `doctor`."""

import json
import shutil
from contextlib import closing

import pytest

from codefix.git.base import Base
from codefix.git.mirror import Mirror
from codefix.packages.catalog import manifests_above
from codefix.packages.installs import Installs
from codefix.packages.interface import PackageError
from codefix.tools.shell import Shell
from codefix.tools.toolbox import Toolbox
from codefix.tools.working_copy import WorkingCopy
from codefix.workspace.config import NodeConfig
from codefix.workspace.node import Node
from codefix.workspace.workspace import open_workspace
from cypherfix.service.setup import repositories
from cypherfix.service.setup.doctor import examine_repository
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from sandbox.selection import open_sandbox
from sandbox.toolchain import Toolchain
from tests.components import require
from tests.repositories import commit, make_repository
from tests.trees import MemoryTree

FORGE = Forge("http://127.0.0.1:9/api/v3")
PACKAGE = {"scripts": {"test": "node --test"}, "dependencies": {"ms": "2.0.0"}}
VERSION = """node -p 'require("ms/package.json").version'"""


@pytest.fixture
def _npm():
    require(shutil.which("npm"), "npm is not installed")


@pytest.mark.usefixtures("_npm")
def test_agent_has_the_install_of_its_manifests_and_can_regenerate_a_lockfile(tmp_path, bubblewrap):
    files = {"package.json": json.dumps(PACKAGE), "app.js": "", ".gitignore": "built.js\n"}
    lock = {"lockfileVersion": 3, "packages": {"node_modules/ms": {"version": "2.0.0"}}}
    files["package-lock.json"] = json.dumps(lock)
    files[".npmrc"] = "omit-lockfile-registry-resolved=true\n"
    url = str(shop := make_repository(tmp_path / "shop", files))
    (shop / "node_modules").symlink_to(tmp_path)
    commit(shop, {})
    repository = Repository(name=url, url=url, setup_command="touch built.js stray.js")
    config = NodeConfig(tmp_path / "mirrors", tmp_path, bubblewrap)
    mirror = Mirror(config.mirrors, repository)
    base = Base(repository, "main", mirror.update(FORGE).commit)

    with (
        open_workspace(base, config, Node(config, FORGE)) as workspace,
        config.check_out(base) as own,
        closing(
            shell := Shell(
                copy := WorkingCopy(own.root, workspace.tree, ()),
                repository,
                ["app.js"],
                workspace.sandboxes,
            )
        ),
    ):
        toolbox = Toolbox(copy, shell, None, ["app.js"])

        def call(tool, **arguments):
            done = toolbox.run(ToolCall("1", f"github_{tool}", json.dumps(arguments)))
            for proposed in done.proposed:
                copy.keep(proposed.edit)
            return done.result.text

        def bash(command):
            return call("bash", command=command)

        assert bash(f"{VERSION}; ls *.js; echo $HTTPS_PROXY") == "2.0.0\napp.js\nbuilt.js"
        bash("sed -i s/2.0.0/2.1.3/ package.json")
        assert call("relock", file_path="package.json") == "Changed: package-lock.json"
        assert bash(VERSION) == "2.1.3"
        assert [edit.path for edit in copy.edits] == ["package-lock.json", "package.json"]


@pytest.mark.usefixtures("_npm")
def test_doctor_reports_an_install_and_refuses_one_that_leads_elsewhere(user, tmp_path, bubblewrap):
    test = 'require("node:test")("ms", () => require("ms")("1s"));'
    files = {"package.json": json.dumps(PACKAGE), "test/ms.js": test}
    with user.context() as context:
        base = repositories.add(context, str(make_repository(tmp_path / "shop", files)))

        def examine():
            return {one.part: one.detail for one in examine_repository(context, base.repository)}

        found = examine()
        [modules] = user.home.clones.glob("installs/*/content/checkout/node_modules")
        modules.symlink_to(modules.rename(tmp_path / "outside"))
        linked = examine()

    assert found["install"] == "npm: from package.json"
    assert found["tests check"] == "npm: 1 of 1 tests pass"
    assert "the install left no plain folder of its own" in linked["install"]
    assert "cannot run on the base: the npm install fails" in linked["tests check"]


def test_failed_install_is_tried_once_in_a_campaign_and_again_in_the_next(tmp_path, bubblewrap):
    tree = MemoryTree({"package.json": json.dumps(PACKAGE)})
    [manifests] = manifests_above(tree, ".")
    started = []

    def offline(root, setup):
        started.append(root)
        return open_sandbox(bubblewrap, root, Toolchain(env={"PATH": "/nowhere"}))

    def reason(campaign):
        its = Installs(tmp_path / "installs", "", offline, tmp_path / campaign)
        with pytest.raises(PackageError) as raised:
            its.setup(tree, manifests)
        return str(raised.value), raised.value.output, len(started)

    assert (first := reason("first")) == reason("first")
    assert reason("second")[2] == 2 * first[2]
