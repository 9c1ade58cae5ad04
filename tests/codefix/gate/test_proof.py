import pytest

from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import APP, FIX, UNITTESTS, Bench, check

pytestmark = pytest.mark.usefixtures("_bubblewrap")

PROJECT = {"app.py": APP, "test_app.py": UNITTESTS}
FIX_WITH_NEW_NAME = {"app.py": APP.replace("eval(", "ast.literal_eval(") + "\n    SAFE = True\n"}
REFUSES = "self.assertRaises(ValueError, app.parse, 'len([])')"


def regression(body, imports="pass"):
    test = f"class R(unittest.TestCase):\n  def test_it(self): {body}\n"
    return f"import unittest, app\n{imports}\n{test}"


def judge(test, files=PROJECT, path="test_regression.py", **options):
    return Bench(files, **options).judge({**FIX_WITH_NEW_NAME, path: test}, origin=Origin.AGENT)


@pytest.mark.parametrize(
    "test",
    [
        regression(REFUSES),
        "import app, pytest\ndef test_it():\n  with pytest.raises(ValueError): app.parse('int()')",
    ],
    ids=["unittest", "pytest"],
)
def test_a_test_that_fails_on_the_base_by_an_assertion_is_proof(test):
    verdict = judge(test)
    assert check(verdict, "proof").startswith("passed")


def test_an_assertion_added_to_an_old_test_is_proof():
    verdict = judge(f"{UNITTESTS.rstrip()}\n            {REFUSES}\n", path="test_app.py")
    assert check(verdict, "proof").startswith("passed")


@pytest.mark.parametrize("head", ["", "import pytest"], ids=["unittest", "pytest"])
def test_only_the_new_tests_run_on_the_base(head):
    old = f"{UNITTESTS.replace('test_double', 'test_old')}\n    {head}"
    old = old.replace("self.assertEqual(app.double(2), 4)", "app.OLD_TEST_RAN = True")
    new = regression(f"hasattr(app, 'OLD_TEST_RAN') or {REFUSES}")
    assert check(judge(new, {"app.py": APP, "test_app.py": old}), "proof").startswith("passed")


def test_a_new_test_that_fails_only_for_want_of_an_old_one_is_no_proof():
    old = UNITTESTS.replace("self.assertEqual(app.double(2), 4)", "app.READY = True")
    new = f"{old.rstrip()}\n        def test_new(self): assert hasattr(app, 'READY')\n"
    verdict = judge(new, {"app.py": APP, "test_app.py": old}, path="test_app.py")
    assert verdict.failure.detail.endswith("test_new passes without the fix too")


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (regression("assert SAFE", "from app import SAFE"), "by an error, not by an assertion"),
        ("import app\ndef test_it(): assert app.SAFE", "by an error, not by an assertion"),
        (regression("assert app.parse('1') == 1"), "passes without the fix too"),
        (regression("assert open('run-number').read() != '3'", "import random"), "only sometimes"),
        ("def check(): assert False", "runs no test that fails without the fix"),
    ],
)
def test_a_test_that_proves_nothing_blocks(test, cause):
    verdict = judge(test)
    assert verdict.failure.name == "proof"
    assert cause in verdict.failure.detail


def test_a_new_test_that_fails_with_the_change_blocks_even_on_a_red_base():
    files = {"app.py": APP, "test_app.py": UNITTESTS.replace("(2), 4", "(2), 5")}
    verdict = judge(regression("assert False"), files)
    assert verdict.failure.detail.endswith("breaks 1 test: test_regression.R.test_it")


def test_a_repositorys_first_test_must_pass_with_the_change():
    verdict = judge(regression("assert False"), {"app.py": APP})
    assert check(verdict, "proof") == "failed: test_regression.R.test_it fails with the change"


def test_a_repositorys_first_test_is_proof_but_does_not_verify():
    verdict = judge(regression(REFUSES), {"app.py": APP})
    assert check(verdict, "proof").startswith("passed")
    assert not verdict.verified


def test_an_exit_status_is_no_proof():
    bench = Bench(PROJECT, test_command="true")
    verdict = bench.judge({**FIX, "test_new.py": regression(REFUSES)}, origin=Origin.AGENT)
    assert check(verdict, "proof").startswith("skipped: `true` gives no per-test results")
    assert not verdict.verified
