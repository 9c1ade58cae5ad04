"""The gate's reading of a package's `test` script."""

import shutil

import pytest

from codefix.gate.suites.runners.interface import Invocation
from codefix.gate.suites.runners.npm import RUNNER, read_tap
from codefix.source.folders import Folder
from tests.codefix.gate.bench import Bench
from tests.codefix.packages.javascript.projects import manifest
from tests.components import require
from tests.trees import MemoryTree

SUITE = """
    const assert = require("assert");
    describe("sum", () => {
      it("passes", () => {});
      it("asserts", () => assert.equal(1, 2));
      it("crashes", () => missing());
      it.skip("waits", () => {});
    });
    """


def test_mocha_is_read_whatever_its_reporter_and_its_place_in_the_script():
    package = manifest(
        scripts={"test": "mocha -R dot && echo done"}, devDependencies={"mocha": "5.2.0"}
    )
    require(shutil.which("npm"), "npm is not installed")
    bench = Bench({"package.json": package, "test/a.js": SUITE})
    suite = RUNNER.detect(Folder(bench.tree, "."))
    with bench.sandbox_for((), suite) as ready:
        run = RUNNER.run(Invocation(suite, ready.sandbox))
    assert run.outcomes == {
        "sum passes": "passed",
        "sum asserts": "failed",
        "sum crashes": "error",
        "sum waits": "skipped",
    }


def test_tapes_assertions_are_named_after_their_test():
    output = "TAP version 13\n# one\nok 1 equal\nok 2 true\n# two\nnot ok 3 equal\n  operator: is\n"
    expected = {"one: equal": "passed", "one: true": "passed", "two: equal": "failed"}
    assert read_tap(output) == expected


@pytest.mark.parametrize(
    ("lockfile", "command"),
    [
        ("package-lock.json", "npm test --offline"),
        ("pnpm-lock.yaml", "pnpm run test"),
        ("yarn.lock", "yarn run test"),
    ],
)
def test_script_runs_with_the_projects_tool(lockfile, command):
    package = manifest(scripts={"test": "ava"}, devDependencies={"ava": "1"})
    suite = RUNNER.detect(Folder(MemoryTree({"package.json": package, lockfile: ""}), "."))
    assert suite.arguments == (command,)
