"""What is particular to npm: old lockfiles, addresses, and having no lockfile."""

import json

import pytest

from codefix.packages.interface import PackageError
from codefix.packages.javascript import npm
from tests.codefix.packages.javascript.projects import NodeProject, added, manifest
from tests.codefix.packages.test_registries import with_script

LOCK = "npm i --package-lock-only --ignore-scripts --before 2019-01-01"


def as_on_windows(text):
    return json.dumps(json.loads(text), indent="\t").replace("\n", "\r\n").encode()


def test_version_1_keeps_its_format_its_style_and_its_registry(tmp_path):
    files = {"package.json": as_on_windows('{"dependencies": {"debug": "~3.2.6"}}')}
    project = NodeProject(tmp_path, "package-lock.json", files)
    lock = json.loads(project.locked_by(f"{LOCK} --lockfile-version 1").text(project.lockfile))
    for name, entry in lock["dependencies"].items():
        entry["resolved"] = f"https://registry.example/npm/{name}/-/{name}-{entry['version']}.tgz"
    del lock["dependencies"]["debug"]["integrity"]
    project.change({project.lockfile: as_on_windows(json.dumps(lock))})

    proposal = project.raised("ms", "2.1.1", "2.1.2")

    assert [edit.path for edit in proposal.edits] == [project.lockfile]
    version, address, integrity = added(proposal, project.lockfile)
    assert version == '"version": "2.1.2",'
    assert address == '"resolved": "https://registry.example/npm/ms/-/ms-2.1.2.tgz",'
    assert integrity.startswith('"integrity"')
    assert proposal.edits[0].after == as_on_windows(project.text(project.lockfile))


def test_shrinkwrap_of_version_2_follows_the_override_that_held_it(tmp_path):
    name = "@sindresorhus/is"
    old = manifest(dependencies={name: "~0.7.0"}, overrides={name: "~0.7.0"})
    project = NodeProject(tmp_path, "npm-shrinkwrap.json", {"package.json": old})
    options = "--lockfile-version 2 --omit-lockfile-registry-resolved"
    project.locked_by(f"{LOCK} {options}; mv package-lock.json npm-shrinkwrap.json")

    proposal = project.raised(name, "0.7.0", "4.99.0")  # which was never released

    assert project.tree.read("package.json") == old.replace(b"0.7.0", b"5.0.0")
    lock = json.loads(project.text(project.lockfile))
    assert lock["dependencies"][name]["version"] == "5.0.0"
    assert lock["packages"][""]["dependencies"] == {name: "~5.0.0"}
    assert "resolved" not in project.text(project.lockfile)
    assert f"{name} 5.0.0 is ESM-only, and 0.7.0 was not" in proposal.summary


def test_without_a_lockfile_the_floor_of_the_range_is_raised(tmp_path):
    old = manifest(devDependencies={"ms": "^2.1.1"})
    project = NodeProject(tmp_path, "package.json", {"package.json": old})
    (edit,) = project.raised("ms", "2.1.1", "2.1.2").edits
    assert (edit.path, edit.after) == ("package.json", old.replace(b"2.1.1", b"2.1.2"))


def test_token_in_the_repositorys_settings_stays_out_of_a_failure(tmp_path):
    token = "0000-1111-2222"
    files = {
        "package.json": manifest(dependencies={"ms": f"{token}:x"}),
        ".npmrc": f"//registry.example/:_authToken={token}\n",
    }
    with pytest.raises(PackageError, match="npm failed") as failure:
        NodeProject(tmp_path, "package.json", files).run("true")
    assert "[MASKED]" in failure.value.output
    assert token not in failure.value.output + str(failure.value)


@pytest.mark.slow
def test_large_install_starts_from_the_bases_packages_and_is_still_frozen(tmp_path, monkeypatch):
    monkeypatch.setattr(npm, "_LARGE", 0)
    needs = {"dep": "file:dep.tgz", "ms": "2.1.1"}
    files = with_script("echo ran >> log") | {
        "package.json": manifest(workspaces=["a"], dependencies=needs),
        "a/package.json": manifest(dependencies={"ms": "0.7.3"}),
    }
    locked = NodeProject(tmp_path, "package-lock.json", files).locked_by(LOCK)
    project = NodeProject(tmp_path, locked.lockfile, locked.tree.files)
    look = (
        "cat node_modules/dep/log; date +%s%N -r a/node_modules/ms/index.js;"
        "node -p 'require(`ms/package.json`).version'"
    )
    *_, unpacked_at, _ = project.output(look)

    project.raised("ms", "2.1.1", "2.1.2")
    assert project.output(look) == ["ran", unpacked_at, "2.1.2"]

    project.change({"package.json": files["package.json"]})
    with pytest.raises(PackageError, match=r"ms@2\.1\.2 does not satisfy ms@2\.1\.1"):
        project.run("true")
