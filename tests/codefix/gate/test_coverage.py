import pytest

from codefix.gate.coverage.check import unexecuted
from codefix.gate.coverage.lines import missed_lines
from codefix.gate.regressions import check_tests
from tests.codefix.gate.bench import APP, FIX, PYTESTS, Bench, toolchain_for

pytestmark = pytest.mark.usefixtures("_bubblewrap")


def suite(*bodies):
    tests = "".join(f"    def test_{i}(self): {body}\n" for i, body in enumerate(bodies))
    imports = "import subprocess, sys, threading, unittest, app"
    return f"{imports}\nclass T(unittest.TestCase):\n{tests}"


def reason_in(files, **options):
    bench = Bench(files, **options)
    candidate = bench.candidate(FIX)
    tested = check_tests(candidate, bench)
    assert tested.check.result == "passed", tested.check
    found = unexecuted(candidate, bench, tested)
    assert bench.sandboxes == 2
    return found or "executed"


def reason(app, *bodies):
    return reason_in({"app.py": app, "test_app.py": suite(*bodies)})


@pytest.mark.parametrize(
    "body",
    [
        "t = threading.Thread(target=app.parse, args=['1']); t.start(); t.join()",
        "subprocess.run([sys.executable, '-c', 'import app; app.parse(\"1\")'], check=True)",
        "subprocess.run([sys.executable, 'app.py', '1'], check=True)",
    ],
    ids=["thread", "child", "script"],
)
def test_execution_counts_wherever_a_passing_test_causes_it(body):
    app = APP + "\n    if __name__ == '__main__':\n        parse('1')\n"
    assert reason(app, body) == "executed"


def test_code_that_only_a_failing_test_executes_is_untried():
    assert reason(APP, "app.double(1)", "app.parse('1'); 1 / 0") == (
        "no passing test executed app.py:4"
    )


def test_every_changed_place_must_be_executed():
    app = APP + "\n    def other(text):\n        return eval(text)\n"
    assert reason(app, "app.parse('1')") == "no passing test executed app.py:10"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("LIMIT = eval('1')", "executed"),
        ("parse = lambda text: eval(text)", "no passing test executed app.py:2"),
        ("def parse(text): return eval(text)", "no passing test executed app.py:2"),
        ("LIMIT = (1 or\n  eval('1'))", "no passing test executed app.py:3"),
    ],
)
def test_importing_a_module_executes_only_what_it_evaluates(line, expected):
    assert reason(f"import ast\n{line}\n", "pass") == expected


def test_code_that_only_an_expected_failure_executes_is_untried():
    tests = PYTESTS.replace("import app", "import app, pytest").replace("== [1]", "== 0")
    tests = tests.replace("def test_list", "@pytest.mark.xfail\n    def test_list")
    assert reason_in({"app.py": APP, "test_app.py": tests}) == "no passing test executed app.py:4"


@pytest.mark.parametrize("command", [None, "coverage run --branch -m pytest && coverage report"])
def test_the_projects_own_coverage_settings_change_nothing(command):
    app = APP.replace("eval(text)", "eval(text)  # pragma: no cover")
    files = {"app.py": app, "test_app.py": PYTESTS, ".coveragerc": "[run]\nomit = app.py"}
    assert reason_in(files, test_command=command) == "executed"


def test_coverage_is_lent_to_a_python_that_lacks_it(bare_venv):
    files = {"app.py": APP, "test_app.py": suite("app.parse('1')")}
    assert reason_in(files, venv=bare_venv) == "executed"


@pytest.mark.slow
def test_pytest_cov_does_not_take_the_measurement_over(monkeypatch):
    monkeypatch.delitem(toolchain_for(None).env, "PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    files = {"app.py": APP, "test_app.py": PYTESTS, "pytest.ini": "[pytest]\naddopts = --cov=other"}
    assert reason_in(files | {"requirements.txt": "pytest-cov"}, venv=None) == "executed"


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a()\n", "import os\na()  # why\n", None),
        ("a(1,\n  verify=False,\n)\nb()\n", "a(1,\n)\nb()\n", {1}),
        ("def f():\n  a()\n  s.verify = False\nb()\n", "def f():\n  a()\nb()\n", {2}),
        ("def f(v=False):\n  'doc'\n  a(v)\n", "def f(v=True):\n  'doc'\n  a(v)\n", {3}),
        (
            "def f():\n  a()\n@b(1)\ndef g():\n  a()\n",
            "def f():\n  a()\n@b(2)\ndef g():\n  a()\n",
            {5},
        ),
        ("if a:\n  b()\n", "if a:\n  b()\n  c()\n", {3}),
    ],
)
def test_the_lines_to_execute_are_the_statements_whose_meaning_changed(before, after, lines):
    [edit] = Bench({"a.py": before}).candidate({"a.py": after}).edits
    assert missed_lines(edit, {}) == (lines and sorted(lines))
