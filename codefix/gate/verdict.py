"""Runs the six checks on a change, and decides whether it is verified."""

from collections.abc import Callable, Sequence
from functools import cache

from codefix.gate.attack.check import check_attack
from codefix.gate.interface import Candidate, Workspace
from codefix.gate.proof import check_proof
from codefix.gate.regressions import check_tests
from codefix.gate.rescan.check import check_rescan
from codefix.gate.scope.check import check_scope
from codefix.gate.syntax import check_syntax
from codefix.gate.verification import Verification, verify
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut
from cypherfix_core.records.changes import Check, Result, Verdict

MAX_DETAIL = 600
MAX_OUTPUT = 4000

_NEED_SANDBOX = ("tests", "proof", "attack")


def judge(
    candidate: Candidate,
    workspace: Workspace,
    *,
    secrets: Sequence[str] = (),
    on_check: Callable[[str], None] = lambda name: None,
    confirms_failure: bool = True,
) -> Verdict:
    """Raises `SandboxError` when a sandbox cannot start: that says nothing about the change."""
    tested = cache(lambda: check_tests(candidate, workspace, confirms_failure=confirms_failure))
    attacked = cache(lambda: check_attack(candidate, workspace))
    steps: dict[str, Callable[[], Check]] = {
        "scope": lambda: check_scope(candidate, workspace.tree, secrets),
        "syntax": lambda: check_syntax(candidate.edits),
        "rescan": lambda: check_rescan(candidate, workspace),
        "tests": lambda: tested().check,
        "proof": lambda: check_proof(candidate, workspace, tested().runs),
        "attack": lambda: attacked().check,
    }
    checks: dict[str, Check] = {}
    for name, step in steps.items():
        on_check(name)
        checks[name] = presentable(_not_run(name, checks, workspace) or step(), secrets)

    if failure := _failure(checks):
        verification = Verification(False, f"{failure.name} failed: {failure.detail}")
    elif not workspace.has_sandbox:
        verification = Verification(False, f"not tested: {checks['tests'].detail}")
    else:
        verification = verify(candidate, checks, workspace, tested(), attacked())
    reason = _one_line(verification.reason, secrets)
    return Verdict(
        tuple(checks.values()), verification.verified, reason, verification.could_be_verified
    )


def presentable(check: Check, secrets: Sequence[str]) -> Check:
    # Far more is masked than is kept, so that no secret is cut out of recognition.
    output = mask(check.output[-25 * MAX_OUTPUT :], secrets)[-MAX_OUTPUT:]
    return Check(check.name, check.result, _one_line(check.detail, secrets), output)


def _not_run(name: str, earlier: dict[str, Check], workspace: Workspace) -> Check | None:
    if name in _NEED_SANDBOX and (failure := _failure(earlier)):
        return Check(name, Result.SKIPPED, f"not run, because {failure.name} failed")
    if name in _NEED_SANDBOX and not workspace.has_sandbox:
        return Check(name, Result.SKIPPED, "without a sandbox, no repository code is run")
    return None


def _failure(checks: dict[str, Check]) -> Check | None:
    return next((check for check in checks.values() if check.result is Result.FAILED), None)


def _one_line(text: str, secrets: Sequence[str]) -> str:
    line = " ".join(mask(text, secrets).split())
    return cut("".join(filter(str.isprintable, line)), MAX_DETAIL)
