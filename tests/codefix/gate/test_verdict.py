import pickle

import pytest
from msgspec.structs import replace

from codefix.gate.suites.detection import detect_suites
from codefix.gate.verdict import judge
from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import (
    APP,
    FIX,
    PYTESTS,
    UNITTESTS,
    Bench,
    check,
    claim,
)

pytestmark = pytest.mark.usefixtures("_bubblewrap")

PROJECT = {"app.py": APP, "test_app.py": UNITTESTS}


@pytest.mark.parametrize("tests", [PYTESTS, UNITTESTS], ids=["pytest", "unittest"])
def test_executed_rewrite_is_verified_with_one_run_beside_the_base(tests):
    bench = Bench({"app.py": APP, "tests/test_app.py": tests})
    started = []
    verdict = bench.judge(FIX, on_check=started.append)
    assert verdict.verified, verdict
    assert started == ["scope", "syntax", "rescan", "tests", "proof", "attack"]
    assert [c.result for c in verdict.checks] == ["passed"] * 4 + ["skipped"] * 2
    assert "2 tests passed" in check(verdict, "tests")
    assert bench.sandboxes == 2


def test_base_results_can_travel_between_processes():
    bench = Bench(PROJECT)
    [suite] = detect_suites(bench.tree, (), None)
    copy, base = pickle.loads(pickle.dumps((suite, bench.base_tests(suite))))
    assert {suite: 1}[copy]
    assert (copy.description, base.summary) == ("unittest", "2 of 2 tests pass")


def test_silent_scanner_and_passing_tests_do_not_verify_a_models_change():
    verdict = Bench(PROJECT).judge(FIX, origin=Origin.AGENT)
    assert (verdict.verified, verdict.failure) == (False, None)
    assert verdict.could_be_verified
    assert "no harness" in verdict.reason


@pytest.mark.parametrize("origin", [Origin.REWRITE, Origin.SUGGESTION])
def test_passing_tests_do_not_verify_a_rewrite_that_may_alter_behaviour(origin):
    bench = Bench(PROJECT)
    verdict = judge(replace(bench.candidate(FIX, origin=origin), keeps_behaviour=False), bench)
    assert [c.result for c in verdict.checks] == ["passed"] * 4 + ["skipped"] * 2
    assert (verdict.verified, verdict.could_be_verified) == (False, True)


def test_change_with_proof_alone_is_regression_tested():
    refuses = """
        def test_call(self):
            self.assertRaises(ValueError, app.parse, "len([])")
    """
    change = FIX | {"test_app.py": UNITTESTS.rstrip() + "\n" + refuses}
    verdict = Bench(PROJECT).judge(change, origin=Origin.AGENT)
    assert (verdict.verified, verdict.is_regression_tested) == (False, True)


def test_rewrite_that_no_scanner_confirms_is_not_verified():
    verdict = Bench(PROJECT).judge(FIX, [claim("app.py", 4, "xss")])
    assert (verdict.verified, verdict.failure) == (False, None)
    assert verdict.reason.startswith("not rescanned")


def test_no_repository_code_runs_without_a_sandbox():
    bench = Bench(PROJECT, has_sandbox=False)
    verdict = bench.judge(FIX)
    assert [c.result for c in verdict.checks] == ["passed"] * 3 + ["skipped"] * 3
    assert (verdict.verified, bench.sandboxes) == (False, 0)


def test_no_test_runs_after_a_failure():
    bench = Bench(PROJECT)
    verdict = bench.judge({"app.py": ("eval(text)", "eval(text)  # nosec")})
    assert check(verdict, "tests") == "skipped: not run, because scope failed"
    assert (verdict.failure.name, verdict.verified, bench.sandboxes) == ("scope", False, 0)


def test_secrets_in_test_names_and_output_are_masked():
    secret = "plainly-fake-value"
    tests = f"{UNITTESTS}\n    setattr(Parse, 'test_{secret}', lambda self: app.parse('1+1'))"
    verdict = Bench({"app.py": APP, "test_app.py": tests}).judge(FIX, secrets=[secret])
    assert "ValueError" in verdict.failure.output
    assert secret not in repr(verdict)
