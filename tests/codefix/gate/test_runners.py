import shutil
import subprocess

import pytest

from codefix.gate.suites import detect_suites
from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import (
    APP,
    FIX,
    PYTESTS,
    UNITTESTS,
    Bench,
    check,
    toolchain_for,
    write_files,
)
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

MONOREPO = {
    "api/pyproject.toml": "",
    "api/src/api/app.py": "",
    "api/tests/test_app.py": PYTESTS,
    "api/tests/requirements.txt": "",
    "api/plugin/setup.py": "",
    "api/plugin/code.py": "",
    "web/package.json": '\ufeff{"scripts": {"test": "node --test"}}',
    "web/node_modules/x/package.json": '{"scripts": {"test": "tap"}}',
    "site/package.json": '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}',
    "svc/go.mod": "",
    "svc/a/a_test.go": "",
    "jvm/pom.xml": "<modules><module>core</module></modules>",
    "jvm/core/pom.xml": "",
    "jvm/core/src/test/java/ATest.java": "",
}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["api/src/api/app.py", "api/plugin/code.py", "api/tests/test_app.py"], ["pytest in api/"]),
        (["api/requirements.txt", "web/views/a.html"], ["pytest in api/", "npm in web/"]),
        (["svc/a/a.go"], ["go in svc/"]),
        (["jvm/core/src/main/java/A.java"], ["Maven in jvm/"]),
        (["site/a.js", "api/static/a.js"], []),
        ([], ["pytest in api/", "Maven in jvm/", "go in svc/", "npm in web/"]),
    ],
)
def test_the_suite_is_that_of_the_nearest_project_with_tests(paths, expected):
    suites = detect_suites(Bench(MONOREPO).tree, paths, None)
    assert [suite.description for suite in suites] == expected


def base_outcomes(bench):
    [suite] = detect_suites(bench.tree, (), None)
    base = bench.base_tests(suite)
    assert base.problem is None
    return base.outcomes


def test_pytest_tells_assertions_from_errors_and_runs_on_after_both():
    tests = """
        import pytest, unittest
        @pytest.fixture
        def broken(): assert False
        def test_asserts(): assert 1 == 2
        def test_crashes(): 1 / 0
        def test_fixture(broken): pass
        @pytest.mark.xfail
        def test_known(): assert False
        @pytest.mark.parametrize("text", ["é\\0"])
        def test_passes(text): pass
        class Old(unittest.TestCase):
            def test_asserts(self): self.assertEqual(1, 2)
        """
    files = {
        "test_a.py": "import left_pad",
        "test_b.py": tests,
        "pytest.ini": "[pytest]\naddopts=-x",
    }
    assert base_outcomes(Bench(files)) == {
        "test_a.py": "error",
        "test_b.py::test_asserts": "failed",
        "test_b.py::test_crashes": "error",
        "test_b.py::test_fixture": "error",
        "test_b.py::test_known": "skipped",
        r"test_b.py::test_passes[\xe9\x00]": "passed",
        "test_b.py::Old::test_asserts": "failed",
    }


def test_unittest_finds_tests_inside_and_outside_packages():
    files = {"pkg/__init__.py": "", "pkg/tests.py": UNITTESTS, "checks/app_test.py": UNITTESTS}
    modules = {
        name.partition(".Parse")[0] for name in base_outcomes(Bench({"app.py": APP, **files}))
    }
    assert modules == {"pkg.tests", "app_test"}


def test_django_verifies_a_rewrite():
    files = {
        "site/manage.py": """
            import os
            from django.core.management import execute_from_command_line
            os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
            execute_from_command_line()
            """,
        "site/settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}",
        "site/app.py": APP,
        "site/shop/__init__.py": "",
        "site/shop/tests.py": UNITTESTS.replace(
            "import unittest", "import django.test as unittest"
        ),
    }
    verdict = Bench(files).judge({"site/app.py": FIX["app.py"]})
    assert check(verdict, "tests") == "passed: Django in site/: 2 tests passed before and after"
    assert verdict.verified


def test_npm_reads_nodes_own_runner():
    require(shutil.which("npm"), "npm is not installed")
    tests = """
        const test = require("node:test"), assert = require("node:assert"), app = require("../app");
        test("doubles #1", () => assert.equal(app.double(2), 4));
        test("asserts", () => assert.equal(1, 2));
        test("crashes", () => app.missing());
        test.skip("later", () => {});
        """
    package = '{"scripts": {"test": "node --test"}}'
    bench = Bench(
        {"package.json": package, "app.js": "exports.double = n => n * 2;", "test/a.js": tests}
    )
    expected = {
        r"doubles \#1": "passed",
        "asserts": "failed",
        "crashes": "error",
        "later": "skipped",
    }
    assert base_outcomes(bench) == expected
    verdict = bench.judge({"app.js": ("* 2", "* 3")}, origin=Origin.AGENT)
    assert check(verdict, "tests") == r"failed: npm: the change breaks 1 test: doubles \#1"


def test_go_reads_json_events():
    require(shutil.which("go"), "Go is not installed")
    tests = """
        package app
        import "testing"
        func TestPasses(t *testing.T) { t.Run("inner", func(t *testing.T) {}) }
        func TestAsserts(t *testing.T) { t.Error("wrong") }
        func TestLater(t *testing.T) { t.Skip() }
        func TestCrashes(t *testing.T) { panic("boom") }
        """
    assert base_outcomes(Bench({"go.mod": "module app\ngo 1.20\n", "app_test.go": tests})) == {
        "app.TestPasses": "passed",
        "app.TestPasses/inner": "passed",
        "app.TestAsserts": "failed",
        "app.TestLater": "skipped",
        "app.TestCrashes": "error",
    }


def test_cargo_names_do_not_move_with_the_lines():
    require(shutil.which("cargo"), "cargo is not installed")
    library = """
        /// ```
        /// assert_eq!(app::double(1), 2);
        /// ```
        pub fn double(n: i32) -> i32 { n * 2 }
        #[test] fn passes() {}
        #[test] fn asserts() { assert_eq!(1, 2) }
        #[test] fn crashes() { "x".parse::<i32>().unwrap(); }
        #[test] #[ignore] fn later() {}
        """
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
    assert base_outcomes(Bench({"Cargo.toml": manifest, "src/lib.rs": library})) == {
        "src/lib.rs::passes": "passed",
        "src/lib.rs::asserts": "failed",
        "src/lib.rs::crashes": "error",
        "src/lib.rs::later": "skipped",
        "app::src/lib.rs - double": "passed",
    }


MAVEN = {
    "pom.xml": """
        <project>
          <modelVersion>4.0.0</modelVersion>
          <groupId>example</groupId><artifactId>app</artifactId><version>1</version>
          <properties>
            <maven.compiler.source>8</maven.compiler.source>
            <maven.compiler.target>8</maven.compiler.target>
          </properties>
          <dependencies><dependency>
            <groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
          </dependency></dependencies>
        </project>
        """,
    "src/test/java/AppTest.java": """
        import org.junit.*;
        public class AppTest {
          @Test public void passes() {}
          @Test public void asserts() { Assert.assertEquals(1, 2); }
          @Test public void crashes() { throw new IllegalStateException(); }
          @Test @Ignore public void later() {}
        }
        """,
}


def test_maven_reads_surefires_reports(tmp_path):
    require(shutil.which("mvn"), "Maven is not installed")
    write_files(tmp_path, MAVEN)
    fetch_plugins = ["mvn", "--batch-mode", "--quiet", "-Dmaven.test.failure.ignore", "test"]
    fetched = subprocess.run(fetch_plugins, cwd=tmp_path, capture_output=True, text=True)
    require(fetched.returncode == 0, f"Maven could not fetch its plug-ins: {fetched.stdout[-300:]}")
    toolchain_for.cache_clear()  # Maven's repository may not have existed until now
    assert base_outcomes(Bench(MAVEN)) == {
        "AppTest.passes": "passed",
        "AppTest.asserts": "failed",
        "AppTest.crashes": "error",
        "AppTest.later": "skipped",
    }
