"""Results, proof and coverage from the real tools of other languages, on hand-made changes."""

import json
import shutil

import pytest

from codefix.gate.coverage.check import unexecuted
from codefix.gate.proof import check_proof
from codefix.gate.regressions import check_tests
from codefix.gate.suites.coverage import gather, read_jacoco
from codefix.gate.suites.runs import Executed
from tests.codefix.gate.bench import Bench
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")


def judged(bench, changes):
    """What `proof` says, and what coverage does."""
    candidate = bench.candidate(changes, claims=())
    tested = check_tests(candidate, bench)
    assert tested.check.result == "passed", tested.check
    source = bench.candidate(dict([next(iter(changes.items()))]), claims=())
    return check_proof(candidate, bench, tested.runs), unexecuted(source, bench, tested)


APP_JS = """
    // Même les accents 🙂 keep their places.
    exports.used = function (name) {
      return "unsafe " + name;
    };
    exports.unused = (name) => "unsafe " + name;
    exports.broken = function (name) {
      return "unsafe " + name;
    };
    """
OLD_JS = """
    it("greets", () => assert.ok(app.used("ann")));
    it("was broken", () => assert.equal(app.broken("ann"), ""));
    """
NEW_JS = """
    describe("a (new) #1", () => {
      it("is safe", () => assert.equal(app.used("x"), "safe x"));
    });
    """
ASSERT = 'const assert = require("node:assert"), app = require("../app");'


@pytest.mark.parametrize(
    ("script", "packages", "head"),
    [
        ("node --test", {}, 'const { describe, it } = require("node:test");'),
        pytest.param("mocha -b -R dot && true", {"mocha": "10.2.0"}, "", marks=pytest.mark.slow),
        pytest.param("jest --bail", {"jest": "29.7.0"}, "", marks=pytest.mark.slow),
    ],
    ids=["node", "mocha", "jest"],
)
def test_javascript_is_proved_and_measured(script, packages, head):
    require(shutil.which("npm"), "npm is not installed")
    scripts = {"test": "npm run unit", "unit": script} if packages else {"test": script}
    package = json.dumps({"scripts": scripts, "devDependencies": packages})
    files = {"package.json": package, "app.js": APP_JS, "test/a.test.js": head + ASSERT + OLD_JS}
    changes = {"app.js": ("unsafe", "safe"), "test/b.test.js": head + ASSERT + NEW_JS}
    proof, missed = judged(bench := Bench(files), changes)
    assert proof.result == "passed", proof
    assert missed == "no passing test executed app.js:5 and app.js:7"
    assert bench.sandboxes == 4


@pytest.mark.slow
def test_typescript_is_proved_and_measured_under_vitest():
    require(shutil.which("npm"), "npm is not installed")
    packages = {"vitest": "3.2.4", "@vitest/coverage-v8": "3.2.4", "vite": "6.3.5"}
    package = json.dumps({"scripts": {"test": "vitest --bail 1"}, "devDependencies": packages})
    head = 'import { assert, describe, it } from "vitest"; import * as app from "../app";'
    app = "".join(
        f'export function {name}(name: string) {{\n  return "unsafe " + name;\n}}\n'
        for name in ("used", "unused", "broken")
    )
    files = {"package.json": package, "app.ts": app, "test/a.test.ts": head + OLD_JS}
    changes = {"app.ts": ("unsafe", "safe"), "test/b.test.ts": head + NEW_JS}
    proof, missed = judged(Bench(files), changes)
    assert proof.result == "passed", proof
    assert missed == "no passing test executed app.ts:5 and app.ts:8"


APP_GO = """
    package shop

    func Used() string {
        return "unsafe"
    }

    func Unused() string {
        return "unsafe"
    }
    """


def go_test(name, body):
    return f'package shop\nimport "testing"\nfunc Test{name}(t *testing.T) {{ {body} }}\n'


@pytest.mark.slow
def test_go_is_proved_and_measured():
    require(shutil.which("go"), "Go is not installed")
    files = {"go.mod": "module example.test/shop\ngo 1.20\n", "shop.go": APP_GO}
    files["old_test.go"] = go_test("Old", "Used()")
    new = go_test("New", 'if Used() != "safe" { t.Error("unsafe") }')
    proof, missed = judged(Bench(files), {"shop.go": ("unsafe", "safe"), "new_test.go": new})
    assert proof.result == "passed", proof
    assert missed == "no passing test executed shop.go:8"


APP_JAVA = """
    package shop;
    class App {
      static String used() { return "unsafe"; }
      static String unused() { return "unsafe"; }
    }
    """
POM = """
    <project>
      <modelVersion>4.0.0</modelVersion>
      <groupId>example</groupId><artifactId>shop</artifactId><version>1</version>
      <properties>
        <maven.compiler.source>8</maven.compiler.source>
        <maven.compiler.target>8</maven.compiler.target>
      </properties>
      <dependencies><dependency>
        <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
      </dependency></dependencies>
      <build><plugins><plugin>
        <groupId>org.jacoco</groupId><artifactId>jacoco-maven-plugin</artifactId>
        <version>0.8.12</version>
        <executions><execution><goals><goal>prepare-agent</goal></goals></execution></executions>
      </plugin></plugins></build>
    </project>
    """


def java_test(name, body):
    test = f"public class {name} {{ @Test public void runs() {{ {body}; }} }}"
    return {f"src/test/java/shop/{name}.java": f"package shop; import org.junit.*; {test}"}


@pytest.mark.slow
def test_java_is_proved_and_measured():
    require(shutil.which("mvn"), "Maven is not installed")
    path = "src/main/java/shop/App.java"
    files = {"pom.xml": POM, path: APP_JAVA, **java_test("OldTest", "App.used()")}
    new = java_test("NewTest", 'Assert.assertEquals("safe", App.used())')
    proof, missed = judged(Bench(files), {path: ("unsafe", "safe"), **new})
    assert proof.detail.startswith("shop.NewTest.runs fails on the base"), proof
    assert missed == f"no passing test executed {path}:4"


def test_jacoco_is_read_for_the_file_of_the_right_package():
    lines = '<sourcefile name="A.java"><line nr="3" ci="{}"/><line nr="5" ci="0"/></sourcefile>'
    report = (
        '<!DOCTYPE report PUBLIC "-//JACOCO//DTD Report 1.1//EN" "report.dtd"><report>'
        f'<package name="a">{lines.format(2)}</package>'
        f'<package name="b">{lines.format(0)}</package>'
        "</report>"
    )
    assert gather(["src/a/A.java", "src/b/A.java"], [b"<cut", report.encode()], read_jacoco) == {
        "src/a/A.java": {3: Executed.OUTSIDE_TESTS, 5: Executed.NEVER},
        "src/b/A.java": {3: Executed.NEVER, 5: Executed.NEVER},
    }
