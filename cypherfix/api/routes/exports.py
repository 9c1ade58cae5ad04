"""The list of remediations in other forms: as a file, and as ids to act on."""

from fastapi import APIRouter, Response

from cypherfix.api.access import InProject
from cypherfix.api.routes.remediations import Matching
from cypherfix.api.shapes import PROJECT, Reply
from cypherfix.service.exports.backlog import Format, write_backlog
from cypherfix_core.records.campaigns import Status

_FILES = {
    Format.CSV: ("text/csv", "csv"),
    Format.JSON: ("application/json", "json"),
    Format.MARKDOWN: ("text/markdown", "md"),
    Format.SARIF: ("application/sarif+json", "sarif"),
}

router = APIRouter(prefix=PROJECT, tags=["remediations"])


class Match(Reply):
    id: str
    status: Status


@router.get(
    "/export",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type, _ in _FILES.values()}}},
)
def export_remediations(
    context: InProject, query: Matching, format: Format = Format.CSV
) -> Response:
    """Takes the filters and the order of the list."""
    matching, _ = context.store.remediations.page(query)
    media_type, suffix = _FILES[format]
    name = f"remediations-{context.project.id}.{suffix}"
    download = {"Content-Disposition": f'attachment; filename="{name}"'}
    text = write_backlog(context, matching, format)
    return Response(text, headers=download, media_type=media_type)


@router.get("/matches")
def list_matches(context: InProject, query: Matching) -> list[Match]:
    """The list with only each row's id and status, for acting on many at once."""
    statuses = context.store.remediations.statuses(query)
    return [Match(id=key, status=status) for key, status in statuses.items()]
