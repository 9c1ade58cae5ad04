"""Uploading scanner reports and graph exports."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from anyio import from_thread
from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.requests import ClientDisconnect

from cypherfix.api.access import InProject
from cypherfix.api.schemas import PROJECT, Reply
from cypherfix.service.remediations.fields import Title
from cypherfix.service.triaging import uploads
from cypherfix_core.errors import InputError

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}

router = APIRouter(prefix=f"{PROJECT}/reports", tags=["reports"])


class Report(Reply):
    name: str
    size: int
    uploaded_at: datetime
    triaged_at: datetime | None = Field(description="When a triage last read it; null while new")
    repository: str | None = Field(description="The one that it was then said to be about")


@router.get("")
def list_reports(context: InProject) -> list[Report]:
    return list(map(Report.model_validate, uploads.listed(context)))


@router.post("", status_code=201, openapi_extra={"requestBody": {"content": _FILE}})
def upload_report(
    context: InProject,
    request: Request,
    name: Annotated[Title, Query()],
    replace: Annotated[bool, Query(description="Else a name that is taken gets a number")] = True,
) -> Report:
    """The body is the file itself. The reply has the name that it is kept under."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InputError("body: send the file itself, not a form (curl --data-binary @FILE)")
    return Report.model_validate(uploads.save(context, name, _chunks(request), takes_name=replace))


@router.delete("/{name}", status_code=204)
def delete_report(context: InProject, name: Title) -> None:
    """The findings that were read from it stay."""
    uploads.remove(context, name)


def _chunks(request: Request) -> Iterator[bytes]:
    stream = request.stream()

    async def receive() -> bytes:
        return await anext(stream, b"")

    try:
        while chunk := from_thread.run(receive):
            yield chunk
    except ClientDisconnect:
        raise InputError("body: cut short; upload it again") from None
