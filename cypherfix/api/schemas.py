"""What the routes share: camel-case JSON, paging, downloads, and the schemas of a fix's log."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field, RootModel, WithJsonSchema
from pydantic.alias_generators import to_camel

from cypherfix.service import patterns
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format
from cypherfix_core import events
from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.changes import Result

PROJECT = "/api/projects/{projectId}"
TOTAL = "X-Total-Count"
PAGED: dict[int | str, dict[str, Any]] = {
    200: {"headers": {TOTAL: {"description": "Over all pages", "schema": {"type": "integer"}}}}
}

Id = Annotated[str, Field(pattern=patterns.ID)]
Dollars = Annotated[float, Field(ge=0, le=1_000_000)]
Tokens = Annotated[int, Field(ge=1, le=10**12)]
Limit = Annotated[int, Query(ge=1, le=10_000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
After = Annotated[int, Query(ge=0, le=2**53, description="The last number that was read")]


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, from_attributes=True)


class Body(BaseModel):
    """A misspelt field is refused: `dryrun` must not publish."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


def schema_of(record: object) -> WithJsonSchema:
    """Lets OpenAPI describe one of our records, of which pydantic knows nothing."""
    (schema,), parts = msgspec.json.schema_components([record], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(parts[node["$ref"]])
        return {key: inlined(value) for key, value in node.items() if key != "discriminator"}

    return WithJsonSchema(inlined(schema))


class Event(RootModel[Any]):
    root: Annotated[Any, schema_of(events.Event)]


class Logged(Reply):
    number: int
    at: datetime
    event: Event


class Usage(Reply):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost_usd: float


class Check(Reply):
    result: Result
    detail: str
    output: str


class Harness(Reply):
    name: str
    source: str
    ordinary: list[str]


class Checked(Reply):
    remediation_id: str
    diff: str
    verified: bool
    regression_tested: bool
    checks: dict[str, Check]
    harnesses: list[Harness]


class Fix(Checked):
    repository: str | None
    outcome: Outcome
    never_began: bool = Field(False, description="`stopped`, before its turn came")
    reason: str
    branch: str | None
    pr_url: str | None
    left_open: list[str] = Field(description="With any, even a verified fix is a draft")
    hint: str = Field("", description="The rewrite that a recipe could not be sure of")


def log_page(context: Context, log: str, after: int) -> list[Logged]:
    return [
        Logged(
            number=entry.number,
            at=datetime.fromtimestamp(entry.at, UTC),
            event=Event(msgspec.to_builtins(entry.event)),
        )
        for entry in context.store.events.page(log, after)
    ]


def model_for(context: Context, asked: str | None) -> str | None:
    """A request that names none gets the project's, and one that says "" gets none."""
    return context.preferences.model if asked is None else asked or None


def download(stem: str, text: str, form: Format) -> Response:
    disposition = {"Content-Disposition": f'attachment; filename="{stem}{form.suffix}"'}
    return Response(form.as_file(text), headers=disposition, media_type=form.media_type)


def file_responses(forms: Iterable[Format]) -> dict[int | str, dict[str, Any]]:
    """Tells OpenAPI which formats a download can have."""
    return {200: {"content": {form.media_type: {} for form in forms}}}
