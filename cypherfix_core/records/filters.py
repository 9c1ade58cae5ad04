"""Which remediations to list, fix or dismiss."""

import re
from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.moments import parse_moment
from cypherfix_core.patterns import folded, path_pattern, rule_pattern
from cypherfix_core.prose import visible
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.remediations import RemediationType, Tier

MAX_VALUES = 100  # of rules, paths, scanners, owners or words, as each is looked for in every row

_E = TypeVar("_E", bound=StrEnum)
_CWE = re.compile(r"(?:cwe-)?([0-9]{1,6})")


class Filter(Struct, frozen=True, kw_only=True):
    """Every field that is set must fit, by any one of its values."""

    repositories: tuple[str, ...] = ()  # "" is for those tied to none
    rules: tuple[str, ...] = ()  # patterns
    paths: tuple[str, ...] = ()  # patterns
    scanners: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    tiers: tuple[Tier, ...] = ()
    statuses: tuple[Status, ...] = ()
    severities: tuple[Severity, ...] = ()
    types: tuple[RemediationType, ...] = ()
    kev: bool = False
    cwe: str | None = None  # "CWE-89"
    created_before: datetime | None = None
    created_since: datetime | None = None
    resolved_since: datetime | None = None
    dismissed_since: datetime | None = None
    reopened_since: datetime | None = None
    words: tuple[str, ...] = ()  # all of these must occur

    @property
    def is_empty(self) -> bool:
        return self == Filter()

    @classmethod
    def parse(
        cls,
        *,
        repository: Sequence[str] = (),
        rule: Sequence[str] = (),
        path: Sequence[str] = (),
        scanner: Sequence[str] = (),
        owner: Sequence[str] = (),
        tier: Sequence[str] = (),
        status: Sequence[str] = (),
        severity: Sequence[str] = (),
        type: Sequence[str] = (),
        kev: bool = False,
        cwe: str | None = None,
        older_than: str | None = None,
        newer_than: str | None = None,
        resolved_since: str | None = None,
        dismissed_since: str | None = None,
        reopened_since: str | None = None,
        search: str = "",
    ) -> "Filter":
        """From what a person typed."""
        wanted = cls(
            repositories=tuple(repository),
            rules=_values("rule", rule),
            paths=_values("path", path),
            scanners=_values("scanner", [folded(name) for name in scanner]),
            owners=_values("owner", [folded(name).strip().removeprefix("@") for name in owner]),
            tiers=tuple(member("tier", Tier, one) for one in tier),
            statuses=tuple(member("status", Status, one) for one in status),
            severities=tuple(member("severity", Severity, one) for one in severity),
            types=tuple(member("type", RemediationType, one) for one in type),
            kev=kev,
            cwe=_cwe(cwe),
            created_before=_ago("older than", older_than),
            created_since=_ago("newer than", newer_than),
            resolved_since=_ago("resolved since", resolved_since),
            dismissed_since=_ago("dismissed since", dismissed_since),
            reopened_since=_ago("reopened since", reopened_since),
            words=_values("search", visible(folded(search)).split()),
        )
        for one in wanted.rules:
            rule_pattern(one)
        for one in wanted.paths:
            path_pattern(one)
        return wanted


def at_least(level: str | None) -> list[Severity]:
    """That severity and those above it, or none for no level."""
    if level is None:
        return []
    least = member("severity", Severity, level)
    return [severity for severity in Severity if severity.rank >= least.rank]


def member(name: str, kind: type[_E], text: str) -> _E:
    """`Act now` and `act-now` are `act_now`."""
    try:
        return kind(re.sub("[- ]", "_", text.strip().lower()))
    except ValueError:
        raise InputError(f"{name} {text!r}: not one of {', '.join(kind)}") from None


def _values(name: str, texts: Sequence[str]) -> tuple[str, ...]:
    values = tuple(dict.fromkeys(text.strip() for text in texts))
    if len(values) > MAX_VALUES:
        raise InputError(f"{name}: give {MAX_VALUES} at most")
    if bad := [one for one in values if not one or not one.isprintable()]:
        raise InputError(f"{name} {bad[0]!r}: is empty, or cannot be printed")
    return values


def _cwe(text: str | None) -> str | None:
    if text is None:
        return None
    if not (found := _CWE.fullmatch(text.strip().lower())):
        raise InputError(f"cwe {text!r}: not a CWE's number, such as 89")
    return f"CWE-{int(found[1])}"


def _ago(name: str, text: str | None) -> datetime | None:
    return None if text is None else parse_moment(name, text, ago=True)
