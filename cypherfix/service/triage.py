"""A triage run: every source is read first, and only then is anything stored."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from codefix.reported_secrets import without_secrets
from cypherfix.service.context import Context
from cypherfix.service.repositories import fetch
from cypherfix.service.sources import Sources
from cypherfix_core.errors import InputError
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.repositories import Repository
from cypherfix_core.reports.interface import Report
from triage.ranking import rank


def read_sources(
    context: Context, inputs: Sequence[Path], *, neo4j: bool, repository: Repository | None
) -> list[Report]:
    if inputs or neo4j:
        sources = Sources(context, repository)
        reports = [report for path in inputs for report in sources.read(path)]
        return [*reports, sources.neo4j()] if neo4j else reports

    repositories = [repository] if repository else context.store.repositories.all().values()
    if not repositories:
        raise InputError("nothing to triage: name a report, --repo REPO or --neo4j")
    reports = []
    for one in repositories:
        sources = Sources(context, one)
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
        remediations = rank(context.project.id, findings.values())
        if named:
            store.repositories.save(named)
        store.findings.save(one for key, one in findings.items() if one != stored.get(key))
        store.remediations.replace_all(remediations)
    current = [one.id for one in remediations if not seen.keys().isdisjoint(one.finding_ids)]
    return store.remediations.get(current)
