"""The functions of the Python API: they check their arguments, and hand the work on."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, ValidationError, convert

from cypherfix.library.results import (
    Campaign,
    CheckedFix,
    Remediation,
    StandingRule,
    Status,
    Triage,
)
from cypherfix_core.errors import InputError

_Mode = Literal["review", "dry_run", "publish"]
_Sandbox = Literal["auto", "docker", "bubblewrap", "none"]
_Name = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
_Values = str | Iterable[str]
_ARGUMENT_TYPES: dict[str, object] = {
    **dict.fromkeys(("repository", "rule", "path", "scanner", "tier", "status"), tuple[_Name, ...]),
    **dict.fromkeys(("severity", "cwe", "older_than", "newer_than"), _Name | None),
    "owner": tuple[_Name, ...],
    "kev": bool,
    "search": str,
    "inputs": tuple[_Name, ...],
    "remediations": tuple[_Name, ...],
    "remediation": _Name,
    "patch": _Name | None,
    "branch": _Name | None,
    "harness": _Name | None,
    "ordinary": tuple[str, ...],
    "repo": _Name | None,
    "neo4j": bool,
    "complete": bool,
    "compare": bool,
    "rules": tuple[_Name, ...],
    "paths": tuple[_Name, ...],
    "reason": str,
    "message": str,
    "until": _Name | None,
    "standing_rule": _Name,
    "github": tuple[_Name, ...],
    "mode": _Mode,
    "model": _Name | None,
    "budget_usd": Annotated[float, Meta(ge=0, le=1_000_000)] | None,
    "session_budget_usd": Annotated[float, Meta(ge=0, le=1_000_000)] | None,
    "budget_tokens": Annotated[int, Meta(ge=1, le=10**15)] | None,
    "concurrency": Annotated[int, Meta(ge=1, le=1000)] | None,
    "test_command": _Name | None,
    "sandbox": _Sandbox,
    "since": _Name,
    "project": _Name,
    "user": _Name,
}


class _Default(float):
    """Tells a default from the same number given by a caller."""


_DEFAULT_USD = _Default(25)


def triage(
    *inputs: str | os.PathLike[str],
    repo: str | os.PathLike[str] | None = None,
    neo4j: bool = False,
    github: str | Iterable[str] = (),
    complete: bool = False,
    compare: bool = False,
    model: str | None = None,
    budget_usd: float = _DEFAULT_USD,
    budget_tokens: int | None = None,
    project: str = "default",
    user: str = "default",
    progress: Callable[[str], object] | None = None,
) -> Triage:
    """Turns findings into ranked remediations, and stores them, as `cypherfix triage` does.

    `inputs` are reports, RedAmon exports or folders of them. With `repo` and no other source,
    it is scanned. `complete` says that the scans left nothing out, so that whatever they lack is
    resolved. With `compare`, nothing is stored, and the result has only what is new against the
    backlog. `progress` is called with each line of progress.
    """
    from cypherfix.library import operations, process

    arguments = _checked(
        inputs=[_path_text(path) for path in inputs],
        repo=_path_text(repo),
        neo4j=neo4j,
        github=_as_list(github),
        complete=complete,
        model=model,
        budget_usd=_stated(budget_usd),
        budget_tokens=budget_tokens,
    )
    tenant = _checked(project=project, user=user)
    if _checked(compare=compare)["compare"]:
        if neo4j or arguments["github"] or complete or model:
            raise InputError("compare: cannot go with neo4j, github, complete or model")
        branch = {name: arguments[name] for name in ("inputs", "repo")}
        return process.call(operations.compare, branch, progress, **tenant)
    return process.call(operations.triage, arguments, progress, **tenant)


def list_remediations(
    *,
    repo: _Values | os.PathLike[str] = (),
    rule: _Values = (),
    path: _Values = (),
    scanner: _Values = (),
    owner: _Values = (),
    tier: _Values = (),
    status: _Values = (),
    severity: str | None = None,
    kev: bool = False,
    cwe: str | None = None,
    older_than: str | None = None,
    newer_than: str | None = None,
    search: str = "",
    project: str = "default",
) -> tuple[Remediation, ...]:
    """Those that match, the resolved and dismissed too, the most urgent first.

    The filters are those of `cypherfix list`.
    """
    from cypherfix.library import operations

    filters = _checked(
        repository=list(map(_path_text, _as_list(repo))),
        rule=_as_list(rule),
        path=list(map(_path_text, _as_list(path))),
        scanner=_as_list(scanner),
        owner=_as_list(owner),
        tier=_as_list(tier),
        status=_as_list(status),
        severity=severity,
        kev=kev,
        cwe=cwe,
        older_than=older_than,
        newer_than=newer_than,
        search=search,
    )
    return operations.list_remediations(**_checked(project=project), **filters)


def status(*, since: str | date = "7d", project: str = "default") -> Status:
    """What is open, and what came and went `since` a date, or so many days or weeks ago."""
    from cypherfix.library import operations

    start = since.isoformat() if isinstance(since, date) else since
    return operations.status(**_checked(since=start, project=project))


def fix(
    remediations: Remediation | str | Iterable[Remediation | str],
    *,
    mode: _Mode = "review",
    model: str | None = None,
    budget_usd: float = _DEFAULT_USD,
    budget_tokens: int | None = None,
    session_budget_usd: float | None = None,
    concurrency: int | None = None,
    test_command: str | None = None,
    sandbox: _Sandbox = "auto",
    project: str = "default",
    progress: Callable[[str], object] | None = None,
) -> Campaign:
    """Fixes remediations, given as such or by id, and returns when the campaign has ended.

    Nothing is published unless `mode` is "publish". A fix that fails is among the results, and
    raises nothing.
    """
    from cypherfix.library import operations, process

    ids = [one.id if isinstance(one, Remediation) else one for one in _as_list(remediations)]
    arguments = _checked(
        remediations=ids,
        mode=mode,
        model=model,
        budget_usd=_stated(budget_usd),
        budget_tokens=budget_tokens,
        session_budget_usd=session_budget_usd,
        concurrency=concurrency,
        test_command=test_command,
        sandbox=sandbox,
    )
    return process.call(operations.fix, arguments, progress, **_checked(project=project))


def revise(
    remediation: Remediation | str,
    message: str = "",
    *,
    model: str,
    mode: _Mode = "review",
    budget_usd: float = _DEFAULT_USD,
    budget_tokens: int | None = None,
    test_command: str | None = None,
    sandbox: _Sandbox = "auto",
    project: str = "default",
    progress: Callable[[str], object] | None = None,
) -> Campaign:
    """Has a model revise a change, as `cypherfix revise` does, and returns when it has ended."""
    from cypherfix.library import operations, process

    arguments = _checked(
        remediation=remediation.id if isinstance(remediation, Remediation) else remediation,
        message=message,
        mode=mode,
        model=model,
        budget_usd=_stated(budget_usd),
        budget_tokens=budget_tokens,
        test_command=test_command,
        sandbox=sandbox,
    )
    return process.call(operations.revise, arguments, progress, **_checked(project=project))


def check(
    remediation: Remediation | str,
    *,
    patch: str | os.PathLike[str] | None = None,
    branch: str | None = None,
    harness: str | os.PathLike[str] | None = None,
    ordinary: str | Iterable[str] = (),
    test_command: str | None = None,
    sandbox: _Sandbox = "auto",
    project: str = "default",
    progress: Callable[[str], object] | None = None,
) -> CheckedFix:
    """Runs the gate on anyone's fix, as `cypherfix check` does. `patch` and `harness` are files."""
    from cypherfix.library import operations, process

    arguments = _checked(
        remediation=remediation.id if isinstance(remediation, Remediation) else remediation,
        patch=_path_text(patch),
        branch=branch,
        harness=_path_text(harness),
        ordinary=_as_list(ordinary),
        test_command=test_command,
        sandbox=sandbox,
    )
    return process.call(operations.check, arguments, progress, **_checked(project=project))


def add_standing_rule(
    *,
    rules: str | Iterable[str] = (),
    paths: str | Iterable[str] = (),
    repo: str | os.PathLike[str] | None = None,
    reason: str,
    until: str | None = None,
    project: str = "default",
    user: str = "default",
) -> StandingRule:
    """Sets findings aside, as `cypherfix rules add` does. `user` is kept as the author."""
    from cypherfix.library import operations, process

    arguments = _checked(
        rules=_as_list(rules),
        paths=_as_list(paths),
        repo=_path_text(repo),
        reason=reason,
        until=until,
    )
    tenant = _checked(project=project, user=user)
    return process.call(operations.add_standing_rule, arguments, None, **tenant)


def list_standing_rules(*, project: str = "default") -> tuple[StandingRule, ...]:
    """Those in force, the oldest first."""
    from cypherfix.library import operations, process

    return process.call(operations.list_standing_rules, {}, None, **_checked(project=project))


def undo_standing_rule(
    standing_rule: StandingRule | str, *, project: str = "default", user: str = "default"
) -> StandingRule:
    """Its findings return at once, unless another rule covers them."""
    from cypherfix.library import operations, process

    key = standing_rule.id if isinstance(standing_rule, StandingRule) else standing_rule
    tenant = _checked(project=project, user=user)
    return process.call(operations.undo_standing_rule, _checked(standing_rule=key), None, **tenant)


def _checked(**arguments: object) -> dict[str, Any]:
    for name, value in arguments.items():
        try:
            arguments[name] = convert(value, _ARGUMENT_TYPES[name])
        except ValidationError as error:
            raise InputError(f"{name}: cannot be used ({error}); see docs/python.md") from None
    return arguments


def _stated(usd: float) -> float | None:
    return None if isinstance(usd, _Default) else usd


def _path_text(path: object) -> object:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def _as_list(given: object) -> list[object]:
    """A string counts as one item, not as a sequence of letters."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
