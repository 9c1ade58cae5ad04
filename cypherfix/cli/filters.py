"""The options by which `list`, `fix` and `dismiss` choose remediations."""

from typing import Annotated, Any

from typer import Option

from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.filters import Filter, at_least
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.remediations import Tier

_CHOICES = {choice.replace("_", "-"): choice.value for kind in (Status, Tier) for choice in kind}


def as_declared(word: str) -> str:
    """Lets `act-now` stand for `act_now`."""
    return _CHOICES.get(word.lower(), word)


def _option(flag: str, metavar: str | None, help: str) -> Any:
    return Option(flag, metavar=metavar, help=help, case_sensitive=False, rich_help_panel="Filters")


def filter_options(
    repo: Annotated[
        list[str] | None, _option("--repo", "REPO", "A repository's name, path or URL.")
    ] = None,
    rule: Annotated[
        list[str] | None,
        _option("--rule", "RULE", "A rule, advisory or weakness: B608, CVE-2024-*, xss."),
    ] = None,
    paths: Annotated[
        list[str] | None, _option("--path", "PATH", "A file or folder: tests/, 'src/*.js'.")
    ] = None,
    scanner: Annotated[
        list[str] | None, _option("--scanner", "NAME", "The tool that reported it: bandit.")
    ] = None,
    owner: Annotated[
        list[str] | None, _option("--owner", "NAME", "A login or ORG/TEAM, as in CODEOWNERS.")
    ] = None,
    tier: Annotated[list[Tier] | None, _option("--tier", "TIER", f"{', '.join(Tier)}.")] = None,
    status: Annotated[
        list[Status] | None, _option("--status", "STATUS", f"{', '.join(Status)}.")
    ] = None,
    severity: Annotated[
        Severity | None,
        _option("--severity", "LEVEL", f"This severity and above: {', '.join(Severity)}."),
    ] = None,
    kev: Annotated[bool, _option("--kev", None, "In CISA's KEV catalog.")] = False,
    cwe: Annotated[str | None, _option("--cwe", "N", "With this CWE.")] = None,
    older_than: Annotated[
        str | None, _option("--older-than", "AGE", "First seen before: 30d, 6w or YYYY-MM-DD.")
    ] = None,
    newer_than: Annotated[str | None, _option("--newer-than", "AGE", "First seen since.")] = None,
    search: Annotated[
        str | None, _option("--search", "WORDS", "In its title, files, rules or scanners.")
    ] = None,
) -> Filter:
    wanted = Filter.parse(
        repository=repo or (),
        rule=rule or (),
        path=paths or (),
        scanner=scanner or (),
        owner=owner or (),
        tier=tier or (),
        status=status or (),
        severity=at_least(severity),
        kev=kev,
        cwe=cwe,
        older_than=older_than,
        newer_than=newer_than,
        search=search or "",
    )
    # An unset shell variable must not change what a command takes.
    if "" in wanted.repositories or (search is not None and not wanted.words):
        raise InputError(f"{'--repo' if '' in wanted.repositories else '--search'}: is empty")
    return wanted
