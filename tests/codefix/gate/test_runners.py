import json
import shutil

import pytest

from codefix.gate.interface import Suite
from codefix.gate.suites.detection import detect_suites
from codefix.gate.suites.runners import go, maven
from codefix.gate.suites.runners.interface import Invocation
from codefix.gate.suites.runners.python import read_unittest
from codefix.gate.suites.shell import with_options
from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import (
    APP,
    FIX,
    PYTESTS,
    UNITTESTS,
    Bench,
    check,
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
    "jvm/pom.xml": "<project><modules><module>core</module></modules></project>",
    "jvm/core/pom.xml": "<project/>",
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


@pytest.mark.parametrize(
    "line",
    [
        "mocha{} && eslint --env mocha .",
        "A='b c' nyc --all ./node_modules/.bin/mocha 'a;b' $(ls test){} 2>&1",
        "mocha a{} -- b; sh -c 'mocha{}'",
        "mocha -R json | report; echo mocha; npm run mocha",
    ],
)
def test_options_reach_a_tool_wherever_a_line_runs_it(line):
    found = with_options(line.replace("{}", ""), {"mocha": lambda: ["-x"]})
    assert found == line.replace("{}", " -x")


def test_an_unwanted_option_is_taken_from_the_tool_alone():
    found = with_options("tsc -b && mocha -b -g 'a -b c' -bar", {"mocha": lambda: ["-x"]}, "-b")
    assert found == "tsc -b && mocha -g 'a -b c' -bar -x"


def test_unittest_is_read_through_docstrings_and_whatever_tests_print():
    tests = """
        import sys, unittest
        class T(unittest.TestCase):
            def test_loud(self):
                "Says much."
                print("ok"); sys.stderr.write("no newline")
            def test_fails(self): print("ok"); self.fail()
            def test_skips(self): print("ok"); self.skipTest("later")
            @unittest.expectedFailure
            def test_known(self): self.fail()
            def test_parts(self):
                with self.subTest(n=1): 1 / 0
        """
    assert base_outcomes(Bench({"test_a.py": tests})) == {
        "test_a.T.test_loud": "passed",
        "test_a.T.test_fails": "failed",
        "test_a.T.test_skips": "skipped",
        "test_a.T.test_known": "skipped",
        "test_a.T.test_parts": "error",
    }


def test_unittests_result_is_read_though_a_thread_logs_into_its_line():
    output = 'test_a (m.T.test_a) ... ok127.0.0.1 - "GET /"\n\ntest_b (m.T.test_b) ... okay\n'
    assert read_unittest(output + "test_c (m.T.test_c) ... ") == {"m.T.test_a": "passed"}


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


@pytest.mark.parametrize(
    ("script", "is_a_suite"),
    [
        ("exit 0", False),
        ("true", False),
        ("echo 'No tests; none (yet)' && exit 0", False),
        ("echo testing && node check.js", True),
        ("echo $(node check.js)", True),
        ("echoes", True),
    ],
)
def test_a_script_that_runs_no_program_is_no_suite(script, is_a_suite):
    tree = Bench({"package.json": json.dumps({"scripts": {"test": script}})}).tree
    assert bool(detect_suites(tree, (), None)) is is_a_suite


@pytest.mark.slow
def test_mocha_without_a_test_is_not_a_pass():
    require(shutil.which("npm"), "npm is not installed")
    package = {"scripts": {"test": "mocha"}, "devDependencies": {"mocha": "5.2.0"}}
    bench = Bench({"package.json": json.dumps(package), "test/a.js": "// to do"})
    [suite] = detect_suites(bench.tree, (), None)
    assert bench.base_tests(suite).problem == "no test ran"


@pytest.mark.parametrize(
    "said",
    [
        "FAIL\tapp/cmd [build failed]",  # before Go 1.24
        r'{"Action":"output","Package":"app/cmd","Output":"FAIL\tapp/cmd [build failed]\n"}',
    ],
)
def test_a_go_package_that_does_not_build_fails_though_it_has_no_test(said):
    passed = '{"Action":"pass","Package":"app","Test":"TestA"}'
    assert go.read_events(f"{passed}\n{said}\n") == {"app.TestA": "passed", "app/cmd": "error"}


@pytest.mark.slow
def test_surefire_reports_that_were_committed_are_no_results():
    report = '<testsuite><testcase classname="A" name="old"/></testsuite>'
    bench = Bench({"target/surefire-reports/TEST-A.xml": report})
    with bench.sandbox_for((), suite := Suite("Maven")) as ready:
        assert maven.RUNNER.run(Invocation(suite, ready.sandbox)).outcomes == {}
