"""The filters, as an address and as a body give them."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BeforeValidator, Field

from cypherfix.api.schemas import Body
from cypherfix.service.remediations.fields import Name, Title
from cypherfix_core.records import filters
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.remediations import RemediationType, Tier

_AGE = "`30d`, `6w`, or an ISO date or time"
_WORDS = "Words that must all occur"


def _as_list(given: Any) -> Any:
    return [] if given is None else [given] if isinstance(given, str) else given


_Repeated = Annotated[tuple[Name, ...], Query(max_length=1000)]
_OneOrMany = Annotated[
    tuple[Title, ...],
    Field(max_length=1000),
    BeforeValidator(_as_list, json_schema_input_type=str | list[str] | None),
]


def filter_in_query(
    repository: _Repeated = (),
    rule: _Repeated = (),
    path: _Repeated = (),
    scanner: _Repeated = (),
    owner: _Repeated = (),
    tier: Annotated[_Repeated, Query(description=", ".join(Tier))] = (),
    status: Annotated[_Repeated, Query(description=", ".join(Status))] = (),
    severity: Annotated[_Repeated, Query(description=", ".join(Severity))] = (),
    type: Annotated[_Repeated, Query(description=", ".join(RemediationType))] = (),
    kev: bool = False,
    cwe: Name | None = None,
    older_than: Annotated[Name | None, Query(alias="olderThan", description=_AGE)] = None,
    newer_than: Annotated[Name | None, Query(alias="newerThan", description=_AGE)] = None,
    resolved_since: Annotated[Name | None, Query(alias="resolvedSince", description=_AGE)] = None,
    dismissed_since: Annotated[Name | None, Query(alias="dismissedSince", description=_AGE)] = None,
    reopened_since: Annotated[Name | None, Query(alias="reopenedSince", description=_AGE)] = None,
    q: Annotated[Name, Query(max_length=200, description=_WORDS)] = "",
) -> filters.Filter:
    return filters.Filter.parse(
        repository=repository,
        rule=rule,
        path=path,
        scanner=scanner,
        owner=owner,
        tier=tier,
        status=status,
        severity=severity,
        type=type,
        kev=kev,
        cwe=cwe,
        older_than=older_than,
        newer_than=newer_than,
        resolved_since=resolved_since,
        dismissed_since=dismissed_since,
        reopened_since=reopened_since,
        search=q,
    )


class FilterBody(Body):
    """Every field that is given must fit, by any one of its values."""

    repository: _OneOrMany = ()
    rule: _OneOrMany = ()
    path: _OneOrMany = ()
    scanner: _OneOrMany = ()
    owner: _OneOrMany = ()
    tier: _OneOrMany = Field(default=(), description=", ".join(Tier))
    status: _OneOrMany = Field(default=(), description=", ".join(Status))
    type: _OneOrMany = Field(default=(), description=", ".join(RemediationType))
    severity: Name | None = Field(default=None, description="That, and above")
    kev: bool = False
    cwe: Name | None = None
    older_than: Name | None = Field(default=None, description=_AGE)
    newer_than: Name | None = Field(default=None, description=_AGE)
    q: Name = Field(default="", description=_WORDS)

    def parsed(self) -> filters.Filter:
        given = {name: getattr(self, name) for name in FilterBody.model_fields}
        levels, words = filters.at_least(given.pop("severity")), given.pop("q")
        return filters.Filter.parse(severity=levels, search=words, **given)
