"""One workspace under each tool. Its old minimist comes in every way that a copy can."""

import json
import re

import pytest

from tests.codefix.packages.javascript.projects import NodeProject, added, manifest

FAILS = {"preinstall": "exit 1", "postinstall": "exit 1", "prepare": "exit 1"}
ROOT = {
    "name": "app",
    "private": True,
    "workspaces": ["packages/*"],
    "scripts": FAILS | {"test": "lib"},
    "dependencies": {
        "args": "npm:minimist@1.2.0",
        "json5": "1.0.1",  # its range admits the fix
        "lib": "1.0.0",
        "local": "file:./local",
        "mkdirp": "0.5.1",  # a later release's does
        "optimist": "0.6.1",  # none does
    },
}
LIB = {"name": "lib", "version": "1.0.0", "bin": "cli.js", "dependencies": {"minimist": "^1.2.0"}}
CODE = {
    "packages/lib/package.json": manifest(**LIB, scripts=FAILS),
    "packages/lib/cli.js": "#!/usr/bin/env node\nconsole.log('lib has', require('./has'));",
    "packages/lib/has.js": "module.exports = require('minimist/package.json').version;",
    "local/package.json": manifest(name="local", version="1.0.0", dependencies={"ms": "2.0.0"}),
    "local/index.js": "module.exports = require('ms/package.json').version;",
    ".npmrc": "//registry.example/:_authToken=${NPM_TOKEN}\n",
}


def with_npm(installs):
    project = NodeProject(installs, "package-lock.json", CODE | {"package.json": manifest(**ROOT)})
    return project.locked_by("npm i --package-lock-only --ignore-scripts --before 2020-03-01")


def with_pnpm(installs):
    root = ROOT | {"dependencies": ROOT["dependencies"] | {"lib": "workspace:*"}}
    files = {
        "package.json": manifest(**root),
        "packages/lib/package.json": manifest(**LIB | {"dependencies": {"minimist": "catalog:"}}),
        "pnpm-workspace.yaml": "packages: [packages/*]\ncatalog:\n  minimist: ^1.2.0 # shared\n",
    }
    options = "--lockfile-only --ignore-scripts --config.resolution-mode=time-based"
    project = NodeProject(installs, "pnpm-lock.yaml", CODE | files)
    return project.locked_by(f"NPM_TOKEN= pnpm i {options}; sed -i '/^time:/,/^$/d' pnpm-lock.yaml")


def with_yarn(installs, version, option):
    """Yarn cannot go back in time, so a resolution holds the old release while it locks."""
    root = ROOT | {"packageManager": f"yarn@{version}"}
    held = {"resolutions": {"json5/minimist": "1.2.0"}}
    exact = {"packages/lib/package.json": CODE["packages/lib/package.json"].replace(b"^", b"")}
    project = NodeProject(
        installs, "yarn.lock", CODE | exact | {"package.json": manifest(**root, **held)}
    )
    text = project.locked_by(f"NPM_TOKEN= yarn install {option}").text("yarn.lock")
    text = text.replace("minimist@1.2.0, minimist@^1.2.0", "minimist@^1.2.0")
    text = re.sub(r'(?m)(, minimist@npm:|^    minimist: "npm:)(?=1\.2\.0)', r"\1^", text)
    lib = {"packages/lib/package.json": CODE["packages/lib/package.json"]}
    return project.change(lib | {"package.json": manifest(**root), "yarn.lock": text.encode()})


@pytest.mark.parametrize(
    ("tool", "make", "override"),
    [
        ("npm", with_npm, {"overrides": {"optimist": {"minimist": "0.2.1"}}}),
        ("pnpm", with_pnpm, {"pnpm": {"overrides": {"optimist@0.6.1>minimist": "0.2.1"}}}),
        (
            "yarn",
            lambda installs: with_yarn(installs, "1.22.22", "--ignore-scripts"),
            {"resolutions": {"**/optimist/minimist": "0.2.1"}},
        ),
        (
            "yarn",
            lambda installs: with_yarn(installs, "4.9.4", "--mode=update-lockfile"),
            {"resolutions": {"optimist@npm:0.6.1/minimist": "0.2.1"}},
        ),
    ],
    ids=["npm", "pnpm", "classic", "berry"],
)
def test_every_copy_goes_to_the_lowest_fix_and_is_installed(tmp_path, tool, make, override):
    project = make(tmp_path)
    before = json.loads(project.text("package.json"))
    assert "1.2.0" in project.versions("minimist")

    proposal = project.raised("minimist", "0.0.8", "0.2.1", "1.2.6")

    assert project.versions("minimist") == ["0.2.1", "1.2.6"]
    raised = before["dependencies"] | {"args": "npm:minimist@1.2.6", "mkdirp": "0.5.2"}
    assert json.loads(project.text("package.json")) == before | override | {"dependencies": raised}
    if tool == "pnpm":
        assert added(proposal, "pnpm-workspace.yaml") == ["minimist: ^1.2.6 # shared"]
    else:
        assert added(proposal, "packages/lib/package.json") == ['"minimist": "^1.2.6"']
    assert not [line for line in added(proposal, project.lockfile) if re.search("json5|wrap", line)]
    assert "Raised mkdirp from 0.5.1 to 0.5.2" in proposal.summary
    assert "optimist 0.6.1 does not accept minimist 0.2.1" in proposal.summary

    printed = project.output(f"""
        node -p '"local has " + require("local")'
        chmod +x packages/lib/cli.js && {tool} run test
        mkdir -p node_modules/.cache/tool && touch node_modules/.vite/results
        ! touch node_modules/json5/lib/index.js
        """)
    assert "local has 2.0.0" in " ".join(printed)
    assert "lib has 1.2.6" in " ".join(printed)
