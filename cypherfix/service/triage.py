"""A triage run: every source is read first, and only then is anything stored."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from codefix.reported_secrets import without_secrets
from cypherfix.service import redamon
from cypherfix.service.context import Context
from cypherfix.service.model_review import ReviewSummary, review_triage
from cypherfix.service.ranking import store_ranking
from cypherfix.service.repositories import fetch
from cypherfix.service.sources import Sources, graphs_among
from cypherfix_core.errors import InputError
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.remediations import Remediation
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, Budget, Usage
from cypherfix_core.reports.interface import Report
from cypherfix_core.triage_events import Listener, TriageEvent, TriagePhase, ignore


class Triaged(Struct, frozen=True):
    reports: list[Report]
    remediations: list[Tracked]  # those that the reports speak of, the most urgent first
    review: ReviewSummary | None
    usage: Usage


def run_triage(
    context: Context,
    inputs: Sequence[Path],
    *,
    neo4j: bool = False,
    repository: Repository | None = None,
    model: ModelConfig | None = None,
    budget: Budget = CAMPAIGN_BUDGET,
    forget_reviews: bool = False,
    on_event: Listener = ignore,
) -> Triaged:
    """`on_event` is called from several threads, one at a time. To stop the run, it raises."""
    redamon.pull(context)
    emit = _only_forward(on_event)
    emit(TriagePhase("collecting_vulnerabilities", "Reading the sources", 0))
    reports = read_sources(context, inputs, neo4j=neo4j, repository=repository, on_event=emit)
    emit(TriagePhase("correlating", "Correlating and ranking the findings", 70))
    if forget_reviews:
        context.store.reviews.forget([review.id for review in context.store.reviews.all()])
    remediations = store_triage(context, reports, repository)
    review, usage = None, Usage()
    if model:
        graphs = graphs_among(context, reports)
        review, usage = review_triage(context, remediations, graphs, model, budget, emit)
        stored = (tracked.remediation for tracked in context.store.remediations.all())
        remediations = _spoken_of(context, reports, stored)
    emit(TriagePhase("saving", "Saving the remediations", 95))
    redamon.push(context)
    return Triaged(reports, remediations, review, usage)


def read_sources(
    context: Context,
    inputs: Sequence[Path],
    *,
    neo4j: bool,
    repository: Repository | None,
    on_event: Listener = ignore,
) -> list[Report]:
    if inputs or neo4j:
        sources = Sources(context, repository, on_event)
        reports = [report for path in inputs for report in sources.read(path)]
        return [*reports, sources.neo4j()] if neo4j else reports

    repositories = [repository] if repository else context.store.repositories.all().values()
    if not repositories:
        raise InputError("nothing to triage: name a report, --repo REPO or --neo4j")
    reports = []
    for one in repositories:
        sources = Sources(context, one, on_event)
        its = [report for path in one.reports for report in sources.read(Path(path))]
        reports += its or sources.scan()
    return reports


def store_triage(
    context: Context, reports: list[Report], repository: Repository | None = None
) -> list[Tracked]:
    """Ranks the new findings together with the stored ones, so that sources lift one another.

    Returns the remediations that these reports speak of, the most urgent first.
    """
    store = context.store
    named = fetch(context, repository).repository if repository else None
    seen = {finding.id: finding for report in reports for finding in report.findings}
    with store.transaction():
        stored = store.findings.all()
        for key in seen.keys() & stored.keys():
            if seen[key].repository is None:
                seen[key] = replace(seen[key], repository=stored[key].repository)
        findings = stored | seen
        for name, tree in context.trees.items():
            its = [finding for finding in findings.values() if finding.repository == name]
            findings |= {finding.id: finding for finding in without_secrets(its, tree)}
        if named:
            store.repositories.save(named)
        store.findings.save(one for key, one in findings.items() if one != stored.get(key))
        remediations = store_ranking(context, findings.values())
    return _spoken_of(context, reports, remediations)


def _spoken_of(
    context: Context, reports: Sequence[Report], remediations: Iterable[Remediation]
) -> list[Tracked]:
    seen = {finding.id for report in reports for finding in report.findings}
    current = [one.id for one in remediations if not seen.isdisjoint(one.finding_ids)]
    return context.store.remediations.get(current)


def _only_forward(on_event: Listener) -> Listener:
    """A second graph is asked the same nine queries, which must not turn the progress back."""
    reached = -1

    def emit(event: TriageEvent) -> None:
        nonlocal reached
        if isinstance(event, TriagePhase):
            if event.progress <= reached:
                return
            reached = event.progress
        on_event(event)

    return emit
