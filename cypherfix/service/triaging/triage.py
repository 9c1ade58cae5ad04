"""A triage run: every source is read first, and only then is anything stored."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import asdict, replace

from cypherfix.service import notifications, redamon
from cypherfix.service.context import Context
from cypherfix.service.setup.report_patterns import contested, reports_of
from cypherfix.service.setup.repositories import fetch, save_code_owners, tree
from cypherfix.service.triaging import history, threats
from cypherfix.service.triaging.model_review import ReviewSummary, review_triage
from cypherfix.service.triaging.sources import SourceReader, graphs_among
from cypherfix.service.triaging.threats import Threats
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.events import TriageEvent, TriageListener, TriagePhase, ignore
from cypherfix_core.llm.routes import ModelConfig
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, Budget, Usage
from cypherfix_core.reported_secrets import without_secrets
from cypherfix_core.reports.interface import Report


class Triaged(history.Recorded, frozen=True):
    threats: Threats
    passed_over: Sequence[str] = ()  # a line for each file that is no report
    review: ReviewSummary | None = None
    usage: Usage = Usage()


def run_triage(
    context: Context,
    inputs: Sequence[Path],
    *,
    neo4j: bool = False,
    github: Sequence[str] = (),
    repository: Repository | None = None,
    repository_of: Mapping[Path, Repository] | None = None,
    complete: bool = False,
    model: ModelConfig | None = None,
    budget: Budget = CAMPAIGN_BUDGET,
    forget_reviews: bool = False,
    on_event: TriageListener = ignore,
) -> Triaged:
    """`on_event` is called from several threads, one at a time. To stop the run, it raises."""
    if model:
        from cypherfix_core.llm.budgets import Pricing, enforceable  # slow to load

        budget = enforceable(budget, Pricing(model))
    redamon.pull(context)
    emit = _with_rising_progress(on_event)
    emit(TriagePhase("collecting_vulnerabilities", "Reading the sources", 0))
    sources = SourceReader(context, repository, emit)
    reports = []
    for about, paths in groupby(inputs, key=(repository_of or {}).get):
        reports += sources.read(*paths, about=about)
    reports += [sources.neo4j()] if neo4j else []
    for owner in github:
        from cypherfix.service.triaging.alerts import read_alerts  # slow to load

        reports += read_alerts(context, owner)
    if not (inputs or neo4j or github):
        reports = _own_reports(context, sources, repository)
    for line in sources.passed_over:
        context.tell(f"Passed over {line}")
    emit(TriagePhase("correlating", "Correlating and ranking the findings", 70))
    if forget_reviews:
        context.store.reviews.forget([review.id for review in context.store.reviews.all()])
    triaged = store_triage(context, reports, repository, complete=complete)
    triaged = replace(triaged, passed_over=sources.passed_over)
    if model:
        graphs = graphs_among(context, reports)
        review, usage = review_triage(context, triaged.remediations, graphs, model, budget, emit)
        reviewed = _after_merges(context, triaged.remediations)
        triaged = replace(triaged, remediations=reviewed, review=review, usage=usage)
    emit(TriagePhase("saving", "Saving the remediations", 95))
    notifications.notify_in_background(context)
    redamon.push(context)
    return triaged


def store_triage(
    context: Context,
    reports: list[Report],
    repository: Repository | None = None,
    *,
    complete: bool = False,
) -> Triaged:
    """Adds threat data to the findings, and ranks them together with the stored ones."""
    named = fetch(context, repository).repository if repository else None
    _read_bases(context, reports, repository)
    _read_code_owners(context, reports)
    known = threats.load(context, [report.feed for report in reports if report.feed])

    def prepare(findings: list[Finding]) -> list[Finding]:
        return known.enrich(hide_secrets(context, findings))

    with context.store.transaction():
        if named:
            context.store.repositories.save(named)
        recorded = history.record(context, reports, prepare, complete=complete)
    return Triaged(**asdict(recorded), threats=known)


def _read_bases(context: Context, reports: Sequence[Report], named: Repository | None) -> None:
    """Checks out the base branches that must confirm what a report no longer lists."""
    scans = [(one.source, scan) for one in reports for scan in one.coverage if not scan.is_whole]
    names = {scan.repository for _, scan in scans}
    if strays := {source for source, scan in scans if scan.is_stray and source}:
        findings, last_seen = context.store.findings.with_last_seen()
        names |= {
            one.repository for key, one in findings.items() if last_seen[key].source in strays
        }
    known = context.store.repositories.all() | ({named.name: named} if named else {})
    for name in sorted(known.keys() & filter(None, names)):
        tree(context, known[name])


def _read_code_owners(context: Context, reports: Sequence[Report]) -> None:
    """Alerts need no fetch, so only a project that asks for code owners makes one for them."""
    if context.preferences.pull_policy.code_owners:
        known = context.store.repositories.all()
        named = {finding.repository for report in reports for finding in report.findings}
        for name in sorted(known.keys() & filter(None, named)):
            try:
                fetch(context, known[name])
            except CypherFixError as error:
                context.tell(f"Could not read the code owners of {name}: {error}")
    for base in context.bases.values():
        save_code_owners(context, base)


def _own_reports(context: Context, sources: SourceReader, named: Repository | None) -> list[Report]:
    """Each repository's reports. One that was given none gets the built-in scan."""
    known = context.store.repositories.all().values()
    if not (repositories := [named] if named else list(known)):
        raise InputError("nothing to triage: name a report, --repo REPO, --github OWNER or --neo4j")
    reports = []
    for one in repositories:
        if not one.reports:
            reports += sources.scan(one)
        elif paths := reports_of(one, among=known):
            reports += sources.read(*paths, about=one)
        else:
            context.tell(f"No report of {one.name} matches {', '.join(one.reports)}")
    for path in [] if named else contested(repositories):
        context.tell(f"Passed over {path}: the patterns of several repositories fit it equally")
    if not reports:  # which must not pass for a clean scan
        raise InputError("no report was found; check the patterns in `cypherfix repo list`")
    return reports


def hide_secrets(context: Context, findings: list[Finding]) -> list[Finding]:
    """One report may quote a secret that only another knows for one."""
    by_repository = defaultdict(list)
    for finding in findings:
        by_repository[finding.repository].append(finding)
    hidden = {
        finding.id: finding
        for name, tree in context.trees.items()
        for finding in without_secrets(by_repository[name], tree)
    }
    return [hidden.get(finding.id, finding) for finding in findings]


def _after_merges(context: Context, earlier: Sequence[Tracked]) -> list[Tracked]:
    """The remediations that now hold the findings of these, some of which were merged."""
    ids = {key for tracked in earlier for key in tracked.remediation.finding_ids}
    stored = context.store.remediations.all()
    return [tracked for tracked in stored if not ids.isdisjoint(tracked.remediation.finding_ids)]


def _with_rising_progress(on_event: TriageListener) -> TriageListener:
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
