"""Decides whether a change that failed no check is verified, and says what was shown."""

from collections.abc import Mapping

from msgspec import Struct

from codefix.gate.attack.check import Attacked
from codefix.gate.attack.oracles import oracles_for
from codefix.gate.coverage.check import unexecuted
from codefix.gate.interface import Candidate, Workspace
from codefix.gate.regressions import Tested
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Check, Origin, Result

_RECIPES = {
    Origin.REWRITE: "the findings are gone, and passing tests executed the changed code",
    Origin.UPGRADE: "the tests pass on a version that clears the advisories",
}


class Verification(Struct, frozen=True):
    verified: bool
    reason: str
    could_be_verified: bool = False  # a better harness is all that it lacks


def verify(
    candidate: Candidate,
    checks: Mapping[str, Check],
    workspace: Workspace,
    tested: Tested,
    attacked: Attacked,
) -> Verification:
    tests, attack = checks["tests"], checks["attack"]
    tests_pass = tests.result is Result.PASSED
    tests_allow = tests_pass or tested.has_no_tests
    if attacked.passed_everywhere and tests_allow:
        also = "the tests pass" if tests_pass else "the repository has no tests"
        return Verification(True, f"{attack.detail}; {also}")

    shown, lacking = [], []
    if not tests_pass and (not tests_allow or candidate.origin in _RECIPES):
        lacking.append(f"not tested: {tests.detail}")
    elif candidate.origin in _RECIPES:
        if not (gap := _recipe_gap(candidate, checks["rescan"], workspace, tested)):
            return Verification(True, _RECIPES[candidate.origin])
        lacking.append(gap)
    if checks["proof"].result is Result.PASSED:
        shown.append("its regression test fails without the change")
    if attack.result is Result.PASSED:
        shown.append(attack.detail)
        if attacked.missed:
            gap = f"no payload that worked is known to test {listed(attacked.missed)}"
            lacking += filter(None, [gap, attacked.hint])
    elif candidate.origin is not Origin.UPGRADE:
        lacking.append(f"no attack shows the fix: {attack.detail}")
    has_oracles = bool(candidate.claims) and all(map(oracles_for, candidate.claims))
    reason = "; but ".join(filter(None, ["; ".join(shown), "; ".join(lacking)]))
    return Verification(False, reason, tests_allow and has_oracles)


def _recipe_gap(
    candidate: Candidate, rescan: Check, workspace: Workspace, tested: Tested
) -> str | None:
    """What a recipe's change whose tests pass lacks, to be verified without an attack."""
    if candidate.origin is Origin.REWRITE and not candidate.keeps_behaviour:
        return "this rewrite may break an input that the tests do not try"
    if rescan.result is not Result.PASSED:
        return f"not rescanned: {rescan.detail}"
    return unexecuted(candidate, workspace, tested) if candidate.origin is Origin.REWRITE else None
