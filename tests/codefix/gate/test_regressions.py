import pytest

from codefix.gate import regressions
from codefix.gate.suites import running
from tests.codefix.gate.bench import APP, FIX, PYTESTS, UNITTESTS, Bench, check, write_files

pytestmark = pytest.mark.usefixtures("_bubblewrap")


def with_test(body):
    """The base runs first, then the change; after a failure they take turns."""
    return f"""{UNITTESTS}
        def test_extra(self):
            run = int(open("run-number").read())
            fixed = "literal_eval" in open("app.py").read()
            {body}
    """


def result(tests, change=FIX, files=(), **options):
    bench = Bench({"app.py": APP, "test_app.py": tests, **dict(files)}, **options)
    return check(bench.judge(change), "tests")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "app.parse('1 + 1')",
            "failed: unittest: the change breaks 1 test: test_app.Parse.test_extra",
        ),
        ("fixed and self.skipTest('')", "test_extra (now skipped)"),
        ("fixed and __import__('os')._exit(0)", "test_extra (vanished)"),
        ("with self.subTest(): assert not fixed", "failed: unittest: the change breaks 1 test"),
        (
            "assert run not in (2, 5)",
            "passed: unittest: 2 tests passed before and after; "
            "left out as unstable on the base: test_app.Parse.test_extra",
        ),
        ("assert run != 2", "skipped: unittest: inconclusive: test_app.Parse.test_extra"),
        ("assert False", "passed: unittest: 2 tests passed before and after; left out as failing"),
    ],
)
def test_each_way_of_not_passing_is_told_apart(body, expected):
    assert expected in result(with_test(body))


def test_an_unstable_test_does_not_excuse_a_broken_one():
    change = {"app.py": APP.replace("eval(", "ast.literal_eval(").replace("* 2", "* 3")}
    assert result(with_test("assert run == 1"), change) == (
        "failed: unittest: the change breaks 1 test: test_app.Parse.test_double"
    )


def test_an_unstable_test_does_not_excuse_a_suite_that_ends_badly():
    renamed = "setattr(Parse, 'test_' + open('run-number').read(), lambda self: None)"
    command = "python -m unittest && ! grep -q literal app.py"
    found = result(f"{UNITTESTS}\n    {renamed}", test_command=command)
    assert found.startswith("failed")
    assert "0 on the base and 1 with the change" in found


def test_a_crash_on_the_base_does_not_excuse_the_tests_that_it_never_reached():
    tests = with_test("run == 3 and __import__('os')._exit(9)").replace('"[1]"', '"[0 + 1]"')
    assert result(tests) == "failed: unittest: the change breaks 1 test: test_app.Parse.test_list"


@pytest.mark.parametrize("hangs", ["fixed", "run > 1"])
def test_a_change_that_hangs_fails_and_a_stalled_base_excuses_nothing(monkeypatch, hangs):
    monkeypatch.setattr(running, "GRACE_SECONDS", 1.5)
    monkeypatch.setattr(running, "SLOWDOWN", 2)
    found = result(with_test(f"while {hangs}: __import__('time').sleep(1)"))
    assert found.startswith("failed: unittest: stopped at its time limit")


@pytest.mark.parametrize(
    ("tests", "command"),
    [("import unittest", None), ("import pytest", None), ("", "python -m unittest")],
)
def test_zero_tests_is_not_a_pass(tests, command):
    found = result(tests, test_command=command)
    assert found.startswith("skipped")
    assert found.endswith("no test ran")


def test_a_repository_without_tests_says_so():
    assert "skipped: no test ran" in check(Bench({"app.py": APP}).judge(FIX), "tests")


@pytest.mark.parametrize(
    ("tests", "missing"), [(PYTESTS, "pytest"), (f"\n    import left_pad{UNITTESTS}", "left_pad")]
)
def test_a_missing_dependency_is_named_with_its_remedy(bare_venv, tests, missing):
    found = result(tests, venv=bare_venv)
    assert found.startswith("skipped")
    assert f"lacks {missing};" in found
    assert "--venv PATH" in found


def test_unittest_stands_in_for_a_missing_pytest(bare_venv):
    found = result(UNITTESTS, files={"pytest.ini": "[pytest]"}, venv=bare_venv)
    assert found == "passed: pytest or unittest: 2 tests passed before and after"


def test_a_src_layout_wins_over_an_installed_copy(bare_venv, site_packages):
    write_files(site_packages, {"app/__init__.py": APP})
    bench = Bench({"src/app/__init__.py": APP, "tests/test_app.py": UNITTESTS}, venv=bare_venv)
    assert bench.judge({"src/app/__init__.py": FIX["app.py"]}).verified


def test_tests_of_another_copy_do_not_count(bare_venv, site_packages):
    write_files(site_packages, {"app/__init__.py": APP})
    bench = Bench({"code/app/__init__.py": APP, "tests/test_app.py": UNITTESTS}, venv=bare_venv)
    found = check(bench.judge({"code/app/__init__.py": FIX["app.py"]}), "tests")
    assert found.startswith(f"skipped: unittest: the tests load app from {site_packages}")


def test_the_environments_own_sitecustomize_still_runs(bare_venv, site_packages):
    write_files(site_packages, {"sitecustomize.py": "ANSWER = 42"})
    tests = with_test("assert __import__('sitecustomize').ANSWER == 42")
    assert result(tests, venv=bare_venv) == "passed: unittest: 3 tests passed before and after"


def test_tests_that_a_test_runs_are_not_the_suites():
    inner = "unittest.FunctionTestCase(lambda: 1 / 0).run(unittest.TestResult())"
    assert result(with_test(inner)) == "passed: unittest: 3 tests passed before and after"


@pytest.mark.parametrize("command", ["pytest -q", "PYTHONPATH=. sh -c 'python -m unittest'"])
def test_a_test_command_gives_results_and_coverage_from_what_it_runs(command):
    verdict = Bench({"app.py": APP, "test_app.py": UNITTESTS}, test_command=command).judge(FIX)
    assert verdict.verified
    assert check(verdict, "tests") == f"passed: `{command}`: 2 tests passed before and after"


def test_every_framework_of_a_test_command_counts_when_the_base_is_red():
    tap = "echo 1..1; grep -q literal app.py && printf 'not '; echo ok 1 - other"
    found = result(with_test("assert False"), test_command=f"{tap}; python -m unittest")
    assert found.startswith("failed")
    assert found.endswith("breaks 1 test: other")


@pytest.mark.parametrize(
    "command", ["true", "echo 2 tests passed", "grep -q double app.py", "python -m compileall ."]
)
def test_a_command_that_runs_no_test_passes_nothing(command):
    found = result(UNITTESTS, test_command=command)
    assert found.startswith(f"skipped: `{command}`: no test ran: it exits with 0 even when")


@pytest.mark.parametrize(("files", "has_none"), [({}, True), ({"test_app.py": UNITTESTS}, False)])
def test_a_command_that_runs_no_test_does_not_hide_the_repositorys_tests(files, has_none):
    bench = Bench({"app.py": APP} | files, test_command="true")
    assert regressions.check_tests(bench.candidate(FIX), bench).has_no_tests is has_none


@pytest.mark.parametrize(
    "command", ["python -c 'import app; assert app.double(2) == 4'", "sh tests/run.sh"]
)
def test_other_suites_are_compared_by_exit_status_and_verify_no_rewrite(command):
    files = {"app.py": APP, "tests/run.sh": "[ $(grep -c def app.py) = 2 ]; exit"}
    verdict = Bench(files, test_command=command).judge(FIX)
    assert check(verdict, "tests").startswith("passed")
    assert "compared exit statuses" in check(verdict, "tests")
    assert not verdict.verified


@pytest.mark.parametrize(
    ("command", "start", "cause"),
    [
        ("! grep -q literal app.py", "failed", "0 on the base and 1 with the change"),
        ("python -m unittest && ! grep -q literal app.py", "failed", "compared exit statuses"),
        ("echo no database; exit 3", "skipped", "exits with 3 and no test passes (no database)"),
        (
            "printf 'ERROR: usage: t\\nt: error: no -x'; exit 4",
            "skipped",
            "(t: error: no -x)",
        ),
        ("no-such-runner", "skipped", "no-such-runner is not installed"),
    ],
)
def test_exit_statuses_count(command, start, cause):
    found = result(UNITTESTS, test_command=command)
    assert found.startswith(start)
    assert cause in found
