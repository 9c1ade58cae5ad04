"""The fields of a remediation that a client may write, under RedAmon's names."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
)
from pydantic.alias_generators import to_camel

from cypherfix.service.patterns import LINK, NO_NUL, fault_of
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Status
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.remediations import Complexity, RemediationType

MAX_TEXT = 20_000
MAX_ITEMS = 1_000
_OPTIONAL = Field(exclude_if=lambda value: value is None)

Name = Annotated[str, Field(max_length=1_000, pattern=NO_NUL)]
Title = Annotated[Name, Field(min_length=1)]
Text = Annotated[str, Field(max_length=MAX_TEXT, pattern=NO_NUL)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]
_Names = Annotated[list[Name], Field(max_length=MAX_ITEMS)]
_Link = Annotated[str, Field(max_length=1_000, pattern=LINK)]


def _also(**synonyms: str) -> BeforeValidator:
    """What RedAmon's later releases call it."""
    return BeforeValidator(lambda v: synonyms.get(v, v) if isinstance(v, str) else v)


def _storable(value: JsonValue) -> JsonValue:
    try:
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        raise ValueError("it holds a number or a character that JSON does not have") from None
    return value


FileChanges = Annotated[
    list[dict[str, JsonValue]], Field(max_length=MAX_ITEMS), AfterValidator(_storable)
]


class Asset(BaseModel):
    type: Name = "asset"
    name: Name
    url: Annotated[Text | None, _OPTIONAL] = None
    ip: Annotated[Name | None, _OPTIONAL] = None
    port: Annotated[int | None, _OPTIONAL] = Field(None, ge=0, le=65_535)


_Asset = Annotated[Asset, BeforeValidator(lambda v: {"name": v} if isinstance(v, str) else v)]


class Content(BaseModel):
    """What is wrong. Each field is named as in `Remediation`."""

    model_config = ConfigDict(alias_generator=to_camel)

    title: Title = "untitled"
    description: Text = ""
    severity: Severity = Severity.MEDIUM
    type: Annotated[
        RemediationType, _also(dependency_upgrade="dependency_update", manual_review="code_fix")
    ] = Field(RemediationType.CODE_FIX, alias="remediationType")
    complexity: Annotated[Complexity, _also(trivial="low")] = Field(
        Complexity.MEDIUM, alias="fixComplexity"
    )
    category: Name = "vulnerability"
    given_priority: Count = Field(0, alias="priority")
    given_file_count: Count = Field(0, alias="estimatedFiles")
    cvss: Annotated[float, Field(ge=0, le=10)] | None = Field(None, alias="cvssScore")
    assets: list[_Asset] = Field([], alias="affectedAssets", max_length=MAX_ITEMS)
    cves: _Names = Field([], alias="cveIds")
    cwes: _Names = Field([], alias="cweIds")
    capecs: _Names = Field([], alias="capecIds")
    given_exploited: bool = Field(False, alias="exploitAvailable")
    given_kev: bool = Field(False, alias="cisaKev")
    evidence: Text = ""
    attack_path: Text = Field("", alias="attackChainPath")
    solution: Text = ""
    repository: Name = Field("", alias="targetRepo")


class Fields(Content):
    """What is wrong, and what has been done about it."""

    status: Annotated[Status, _also(failed="pending")] = Status.PENDING
    agent_notes: Text = ""
    agent_session_id: Name = ""
    fix_branch: Name = ""
    pr_url: _Link = ""
    pr_status: Name = "none"
    file_changes: FileChanges = []

    @classmethod
    def parse(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"a remediation's {first['loc'][0]}: {fault_of(first)}") from None
