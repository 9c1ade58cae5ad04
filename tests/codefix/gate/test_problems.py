"""A suite that cannot run on the base, and a repository without tests."""

import shutil

import pytest

from codefix.gate.interface import Suite
from codefix.gate.interface import TestStatus as Status
from codefix.gate.regressions import check_tests
from codefix.gate.suites.problems import problem_of, why_failing
from codefix.gate.suites.runs import Run
from sandbox.interface import CommandResult
from tests.codefix.gate.bench import APP, PYTESTS, Bench
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

PLACEHOLDER = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'
GO_TEST = 'package a\nimport "testing"\nfunc TestA(t *testing.T) {}\n'


def tried(files, path):
    bench = Bench({path: "", **files})
    return check_tests(bench.candidate({path: "\n\n"}, claims=()), bench)


@pytest.mark.parametrize(
    ("files", "path", "has_none"),
    [
        ({}, "app.py", True),
        ({"shop/tests.py": "import unittest  # Create your tests here."}, "app.py", True),
        ({"test_app.py": "import left_pad\ndef test_it(): pass"}, "app.py", False),
        ({"tests.py": "from kit import Shared\nclass Mine(Shared): pass"}, "app.py", False),
        ({"tests/run.sh": "python app.py | diff - expected"}, "app.py", False),
        ({"package.json": PLACEHOLDER}, "app.js", True),
        ({"package.json": PLACEHOLDER, "test/a.js": 'it("works", f)'}, "app.js", False),
        ({"package.json": '{"scripts": {"test": "node check.js"}}'}, "app.js", False),
        ({"go.mod": "", "vendor/a/a_test.go": GO_TEST}, "main.go", True),
        ({"a/go.mod": "", "b/go.mod": "", "b/a_test.go": GO_TEST}, "a/main.go", False),
        ({"pom.xml": "<project/>"}, "src/main/java/A.java", True),
        ({"build.sbt": "", "src/test/java/ATest.java": "@Test"}, "src/main/java/A.java", False),
    ],
)
def test_having_no_tests_is_told_from_having_tests_that_cannot_run(files, path, has_none):
    tested = tried(files, path)
    assert (tested.check.result, tested.has_no_tests) == ("skipped", has_none)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"test_app.py": f"\n    raise KeyError('TOKEN'){PYTESTS}"}, "(KeyError: 'TOKEN')"),
        ({"test_app.py": PYTESTS, "conftest.py": "def ("}, "(SyntaxError: invalid syntax)"),
        ({"test_app.py": "raise OSError('no database')"}, "(OSError: no database)"),
    ],
)
def test_a_python_suite_that_cannot_be_collected_is_quoted(files, cause):
    check = tried({"app.py": APP, **files}, "app.py").check
    assert cause in check.detail
    assert cause.strip("()") in check.output


@pytest.mark.slow
def test_a_missing_go_sum_entry_is_quoted_and_kept():
    require(shutil.which("go"), "Go is not installed")
    files = {
        "go.mod": "module example.test/a\ngo 1.20\nrequire github.com/google/uuid v1.6.0\n",
        "a.go": 'package a\nimport _ "github.com/google/uuid"\n',
        "a_test.go": GO_TEST,
    }
    check = tried(files, "a.go").check
    assert "missing go.sum entry for module providing package" in check.detail
    assert "missing go.sum entry" in check.output


@pytest.mark.parametrize(
    ("before", "cause", "after"),
    [
        (
            "[ERROR] COMPILATION ERROR : \n",
            "[ERROR] /workspace/A.java:[3,9] cannot find symbol",
            "\n[ERROR] Failed to execute goal\n[ERROR] Re-run Maven using the -X switch",
        ),
        (
            "> mocha\n  throw err;\n",
            "Error: Cannot find module '../config'",
            "\n    at load (node:internal)\nnpm error Lifecycle script `test` failed with error:",
        ),
        ("# a\n", "./a.go:3:9: undefined: b", "\n?   \ta/errors\t[no test files]\n"),
    ],
    ids=["maven", "npm", "go"],
)
def test_the_line_that_gives_the_cause_is_the_one_quoted(before, cause, after):
    run = Run(CommandResult(1, before + cause + after, 0))
    assert f"({cause})" in problem_of(run, Suite("command"))


@pytest.mark.parametrize("others", [{}, {"test_sum": Status.PASSED}])
@pytest.mark.parametrize(
    "line",
    [
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "error: 'connect ECONNREFUSED 127.0.0.1:27017'",
        "db_test.go:9: dial tcp 127.0.0.1:5432: connect: connection refused",
    ],
)
def test_tests_that_lack_a_server_are_told_how_to_get_one(line, others):
    run = Run(CommandResult(1, f"{line}\n1 failed\n", 0), {"test_db": Status.ERROR, **others})

    said = problem_of(run, Suite("pytest")) or why_failing(run)

    assert f"it needs a server, such as a database ({line})" in said
    assert "--service HOST:PORT" in said
