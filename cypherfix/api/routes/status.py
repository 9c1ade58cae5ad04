"""The status report."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import RootModel

from cypherfix.api.access import InProject
from cypherfix.api.schemas import PROJECT, download, file_responses, schema_of
from cypherfix.service.exports.formats import Format, write_json
from cypherfix.service.exports.status import markdown
from cypherfix.service.remediations import status

router = APIRouter(prefix=PROJECT, tags=["remediations"])

Since = Annotated[str, Query(max_length=50, description="An ISO date or time, or `30d` or `6w`")]


class StatusReport(RootModel[Any]):
    root: Annotated[Any, schema_of(status.StatusReport)]


@router.get("/status", response_model=StatusReport, responses=file_responses([Format.MARKDOWN]))
def report_status(
    context: InProject,
    since: Since = "7d",
    format: Literal[Format.JSON, Format.MARKDOWN] = Format.JSON,
) -> Response:
    """What is open now, and what was new, reopened, resolved or dismissed `since` then."""
    report = status.status_report(context, since)
    if format is Format.JSON:
        return Response(write_json(report), media_type=format.media_type)
    return download(
        f"status-{context.project.id}-{report.until:%Y-%m-%d}", markdown(report), format
    )
