"""The demo's repository and its triage, for the command and for the server."""

from typing import TYPE_CHECKING

from cypherfix.service.context import Context
from cypherfix.service.setup.projects import demo_folder
from cypherfix_core.errors import ConflictError
from cypherfix_core.events import TriageListener, TriagePhase, ignore
from cypherfix_core.records.repositories import Repository

if TYPE_CHECKING:
    from cypherfix.service.triaging.triage import Triaged


def require_room(context: Context) -> None:
    """Made-up findings are never mixed with real ones."""
    store = context.store
    if store.remediations.counts() or store.repositories.all():
        raise ConflictError(
            f"{context.project.id}: it has repositories or remediations; load the demo into an"
            " empty project"
        )


def triage_bookshop(
    context: Context, on_event: TriageListener = ignore
) -> tuple[Repository, "Triaged"]:
    """Makes the shop afresh, then reads its graph and scans it."""
    from cypherfix.demo import EXPORT, create_bookshop
    from cypherfix.service.triaging.sources import SourceReader
    from cypherfix.service.triaging.triage import store_triage

    on_event(TriagePhase("collecting_vulnerabilities", "Making the bookshop's repository", 0))
    repository = create_bookshop(demo_folder(context))
    sources = SourceReader(context, repository, on_event)
    reports = [*sources.read(EXPORT), *sources.scan()]
    on_event(TriagePhase("correlating", "Correlating and ranking the findings", 70))
    return repository, store_triage(context, reports, repository)
