"""The functions of the Python API: they check their arguments, and hand the work on."""

import os
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, ValidationError, convert

from cypherfix.library.results import Campaign, Remediation, Triage
from cypherfix_core.errors import InputError

_Mode = Literal["review", "dry_run", "publish"]
_Sandbox = Literal["auto", "docker", "bubblewrap", "none"]
_Name = Annotated[str, Meta(min_length=1, pattern=r"^[^\x00]*$")]
_KINDS: dict[str, object] = {
    "inputs": tuple[_Name, ...],
    "remediations": tuple[_Name, ...],
    "repo": _Name | None,
    "neo4j": bool,
    "github": tuple[_Name, ...],
    "mode": _Mode,
    "model": _Name | None,
    "budget_usd": Annotated[float, Meta(ge=0, le=1_000_000)],
    "concurrency": Annotated[int, Meta(ge=1, le=1000)] | None,
    "test_command": _Name | None,
    "sandbox": _Sandbox,
    "project": _Name,
    "user": _Name,
}


def triage(
    *inputs: str | os.PathLike[str],
    repo: str | os.PathLike[str] | None = None,
    neo4j: bool = False,
    github: str | Iterable[str] = (),
    model: str | None = None,
    budget_usd: float = 25.0,
    project: str = "default",
    user: str = "default",
    progress: Callable[[str], object] | None = None,
) -> Triage:
    """Turns findings into ranked remediations, and stores them, as `cypherfix triage` does.

    `inputs` are reports, RedAmon exports or folders of them. With `repo` and no other source,
    Bandit scans it. `progress` is called with each line of progress.
    """
    from cypherfix.library import operations, process

    arguments = _checked(
        inputs=[_text(path) for path in inputs],
        repo=_text(repo),
        neo4j=neo4j,
        github=_several(github),
        model=model,
        budget_usd=budget_usd,
    )
    tenant = _checked(project=project, user=user)
    return process.call(operations.triage, arguments, progress, **tenant)


def list_remediations(*, project: str = "default") -> tuple[Remediation, ...]:
    """All that the project has, the resolved and dismissed too, the most urgent first."""
    from cypherfix.library import operations

    return operations.list_remediations(**_checked(project=project))


def fix(
    remediations: Remediation | str | Iterable[Remediation | str],
    *,
    mode: _Mode = "review",
    model: str | None = None,
    budget_usd: float = 25.0,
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

    ids = [one.id if isinstance(one, Remediation) else one for one in _several(remediations)]
    arguments = _checked(
        remediations=ids,
        mode=mode,
        model=model,
        budget_usd=budget_usd,
        concurrency=concurrency,
        test_command=test_command,
        sandbox=sandbox,
    )
    return process.call(operations.fix, arguments, progress, **_checked(project=project))


def _checked(**arguments: object) -> dict[str, Any]:
    for name, value in arguments.items():
        try:
            arguments[name] = convert(value, _KINDS[name])
        except ValidationError as error:
            raise InputError(f"{name}: cannot be used ({error}); see docs/python.md") from None
    return arguments


def _text(path: object) -> object:
    return os.fspath(path) if isinstance(path, os.PathLike) else path


def _several(given: object) -> list[object]:
    """A text is one thing, and not its letters."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
