"""What moves with an upgrade, what stays, and what makes it impossible."""

import json

import pytest

from codefix.packages.interface import PackageError
from codefix.packages.javascript.engines import oldest_runtimes, version_in
from codefix.packages.javascript.upgrade import check_none_is_held_down
from cypherfix_core.lockfiles.javascript.npm import NpmLock
from tests.codefix.packages.javascript.projects import NodeProject, manifest, npm_lock

LOCKING = {
    "npm": ("package-lock.json", "npm i --package-lock-only --ignore-scripts"),
    "pnpm": ("pnpm-lock.yaml", "pnpm i --lockfile-only --no-frozen-lockfile"),
    "yarn": ("yarn.lock", "YARN_ENABLE_IMMUTABLE_INSTALLS=0 yarn install"),
}
TOOLS = ["npm@11.0.0", "pnpm@12.31.0", "yarn@1.22.22", "yarn@4.9.4"]


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    installs = tmp_path_factory.mktemp("installs")

    def make(tool, *dependencies, **fields):
        """Locks each set of dependencies in turn."""
        lockfile, line = LOCKING[tool.partition("@")[0]]
        if tool.startswith("pnpm@11"):  # the standalone build may be of an earlier release
            line = f"pnpm_config_pm_on_fail=ignore {line}"
        project = NodeProject(installs, lockfile, {})
        for some in dependencies:
            text = manifest(packageManager=tool, dependencies=some, **fields)
            project.change({"package.json": text}).locked_by(line)
        return project

    return make


def declared(project):
    return json.loads(project.text("package.json"))["dependencies"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sign", "name", "other"), [("^", "react-dom", "react"), ("", "react", "react-dom")]
)
def test_family_ends_at_one_version(locked, sign, name, other):
    both = [dict.fromkeys([name, other], f"{one}19.1.0") for one in ("", sign)]
    project = locked(TOOLS[0], *both)

    proposal = project.raised(name, "19.1.0", "19.1.1")

    assert project.versions(name) == project.versions(other) == ["19.1.1"]
    assert declared(project) == dict.fromkeys([name, other], f"{sign}19.1.1")
    assert f"Raised {other} from 19.1.0 to 19.1.1, to go with {name} 19.1.1." in proposal.summary


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS)
def test_plug_in_rises_to_the_lowest_release_that_accepts_its_new_peer(locked, tool):
    project = locked(
        tool, {"acorn": "6.4.0", "acorn-jsx": "5.0.1", "acorn-dynamic-import": "4.0.0"}
    )
    reason = project.refusal("acorn", "6.4.0", "7.1.1")
    assert "acorn-dynamic-import 4.0.0 needs acorn ^6.0.0 as its peer" in reason

    project = locked(tool, {"acorn": "6.4.0", "acorn-jsx": "5.0.1"})
    project.raised("acorn", "6.4.0", "7.1.1")
    assert declared(project) == {"acorn": "7.1.1", "acorn-jsx": "5.0.2"}


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS)
def test_dependency_of_the_new_release_rises_no_further_than_it_must(locked, tool):
    project = locked(tool, {"debug": "3.1.0"})  # which has ms at 2.0.0 exactly

    proposal = project.raised("debug", "3.1.0", "3.2.7")  # which asks for ^2.1.1

    assert project.versions("ms") == ["2.1.1"]
    assert "Also moved ms from 2.0.0 to 2.1.1." in proposal.summary
    assert project.output("node -p 'typeof require(`debug`)'") == ["function"]


@pytest.mark.slow
def test_no_release_is_taken_that_needs_a_newer_node_than_engines_allows(locked):
    project = locked(TOOLS[0], {"commander": "8.3.0"}, engines={"node": ">=12"})

    reason = project.refusal("commander", "8.3.0", "10.0.0")
    project.raised("commander", "8.3.0", "9.0.0")  # which needs 12.20

    assert "commander 10.0.0 needs Node.js >=14, and `engines` in package.json allows" in reason


@pytest.mark.slow
def test_version_file_names_the_runtime_where_engines_does_not(locked):
    project = locked(TOOLS[0], {"commander": "8.3.0"}).change({".nvmrc": b"lts/erbium\n"})
    reason = project.refusal("commander", "8.3.0", "10.0.0")
    assert "commander 10.0.0 needs Node.js >=14, and .nvmrc names 12" in reason


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("18.4.0", "18.4.0"),
        ("\ufeffv20.11\r\n", "20.11"),
        ("# not 16\n\n 18.x # for now\n", "18"),
        ("lts/Hydrogen\n", "18"),
        ("lts/*", ""),
        ("node", ""),
    ],
)
def test_version_file_is_read_as_people_write_it(text, version):
    assert version_in(text) == version


def test_override_may_not_take_a_copy_down_for_another_release_of_the_parent():
    def graph(for_old, for_new):
        entries = {
            "old": {"name": "parent", "version": "1.0.0", "dependencies": {"a": "~0.1.0"}},
            "old/node_modules/a": {"version": for_old},
            "parent": {"version": "2.0.0", "dependencies": {"a": "^1.0.0"}},
            "a": {"version": for_new},
        }
        return NpmLock("package-lock.json", npm_lock(**entries).decode()).graph(())

    base = graph("0.1.0", "1.2.0")
    check_none_is_held_down(base, graph("0.2.1", "1.2.0"))
    with pytest.raises(PackageError, match=r"take a 1\.2\.0 down to 0\.2\.1 for parent 2\.0\.0"):
        check_none_is_held_down(base, graph("0.2.1", "0.2.1"))


@pytest.mark.parametrize(
    ("allowed", "oldest"),
    [
        (">= 18.0.0", ["18.999.999"]),
        ("^16.14.2 || 20.x", ["16.14.2", "20.999.999"]),
        ("<21 >=18.12", ["18.12.999"]),
        ("18.0.0", ["18.0.0"]),
        ("*", []),
        ("the 3rd", []),
    ],
)
def test_engines_is_held_to_its_oldest_lines(allowed, oldest):
    assert list(oldest_runtimes(allowed)) == oldest


@pytest.mark.slow
@pytest.mark.parametrize("version", ["11.29.1", "12.31.0"])
def test_recent_pnpm_gets_its_override_in_the_workspace_file(locked, version):
    project = locked(f"pnpm@{version}", {"optimist": "0.6.1", "json5": "1.0.1"})
    head = project.text(project.lockfile).rpartition("\n---")[0]

    proposal = project.raised("minimist", "0.0.10", "0.2.1", "1.2.6")

    assert {edit.path for edit in proposal.edits} == {"pnpm-lock.yaml", "pnpm-workspace.yaml"}
    assert project.text("pnpm-workspace.yaml") == "overrides:\n  optimist@0.6.1>minimist: 0.2.1\n"
    assert project.text(project.lockfile).startswith(head)
    assert "minimist@0.2.1" in project.output("pnpm exec ls node_modules/.pnpm")
