"""A change to the manifests must leave the project building, whether or not it has tests."""

import json

import pytest

from codefix.gate.builds import check_builds
from codefix.gate.interface import BaseTests, Suite
from codefix.gate.regressions import check_tests
from codefix.gate.suites.runs import Run
from cypherfix_core.records.changes import Origin
from sandbox.interface import CommandResult
from tests.codefix.gate.bench import Bench

BUILD = "if grep -q 2.0.0 package.json; then echo 'Error: no such export'; exit 1; fi"
RAISED = {"package.json": ("1.0.0", "2.0.0")}


def checked(changes, **scripts):
    files = {
        "package.json": json.dumps({"version": "1.0.0", "scripts": {"build": "sh b.sh"} | scripts})
    }
    bench = Bench(files | {"b.sh": BUILD, "t.js": ""})
    check = check_tests(bench.candidate(changes, (), Origin.REWRITE), bench).check
    return f"{check.result}: {check.detail}"


@pytest.mark.usefixtures("_bubblewrap")
class TestInTheSandbox:
    @pytest.mark.parametrize("scripts", [{}, {"test": "node t.js"}])
    def test_a_broken_build_fails_with_its_cause(self, scripts):
        expected = "failed: the change breaks `npm run build`: Error: no such export"
        assert checked(RAISED, **scripts) == expected

    def test_a_build_that_works_does_not_stand_in_for_tests(self):
        result = checked({"package.json": ("1.0.0", "1.0.1")})
        assert result.startswith("skipped: no test ran")
        assert result.endswith("`npm run build` still succeeds")

    def test_a_build_that_fails_on_the_base_is_named_and_left_out(self):
        result = checked(RAISED, build="exit 1", test="node t.js")
        assert result.startswith("passed: ")
        assert result.endswith("left out as failing on the base: `npm run build`")


CRATE, MEMBERS = '[package]\nname = "a"\n', '[workspace]\nmembers = ["b"]\n'
GO = {"go.mod": "module a", "cli/go.mod": "module b\nreplace a => ../", "c/go.mod": "module c"}
NODE = {"package.json": '{"workspaces": ["*"]}', "b/package.json": "{}", "b/tsconfig.json": "{}"}
BUILDS_FIRST = '{"scripts": {"build": "tsc", "test": "npm run build && jest"}}'


@pytest.mark.parametrize(
    ("files", "ran", "status", "expected"),
    [
        (GO, None, 0, ["go .", "go cli"]),
        (GO, Suite("go"), 1, ["go cli"]),
        ({"main.go": "", **GO}, None, 0, []),
        ({"Cargo.toml": MEMBERS, "b/Cargo.toml": CRATE}, Suite("cargo"), 0, []),
        ({"Cargo.toml": CRATE + MEMBERS, "b/Cargo.toml": CRATE}, Suite("cargo"), 0, ["cargo ."]),
        ({"pom.xml": "<project/>"}, Suite("Maven"), 0, []),
        ({"pom.xml": "<project/>"}, Suite("Maven"), 1, ["mvn ."]),
        (NODE, None, 0, ["tsc b"]),
        ({"package.json": BUILDS_FIRST}, Suite("npm", ".", ("npm test --offline",)), 0, []),
    ],
)
def test_only_what_the_tests_did_not_compile_is_built(files, ran, status, expected):
    bench, built = Bench(files), []
    bench.base_tests = lambda suite: built.append(suite) or BaseTests(None, 1, 0, "not run")
    edits = bench.candidate({next(iter(files)): ("", "")}, ()).edits

    list(check_builds(edits, bench, {ran: Run(CommandResult(status, "", 0))}))

    assert [f"{suite.arguments[0].split()[0]} {suite.root}" for suite in built] == expected
