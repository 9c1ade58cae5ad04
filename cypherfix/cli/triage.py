"""`triage`."""

from collections.abc import Sequence

from cypherfix.cli import options, views
from cypherfix.cli.browse import show_ranked
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.reports.interface import Report


def triage(
    context: Context,
    screen: Screen,
    inputs: options.Inputs = None,
    neo4j: options.Neo4j = False,
    repo: options.Repo = None,
) -> None:
    """Turn reports, a graph or a scan into ranked remediations.

    With no input, each repository's own reports are read, or Bandit scans it.
    """
    from cypherfix.service.repositories import find
    from cypherfix.service.triage import read_sources, store_triage

    repository = find(context, repo) if repo else None
    reports = read_sources(context, inputs or [], neo4j=neo4j, repository=repository)
    remediations = store_triage(context, reports, repository)
    screen.answer(
        {
            "inputs": [rows.input_row(report) for report in reports],
            "remediations": rows.remediation_rows(context, remediations),
        }
    )
    show_inputs(screen, reports)
    screen.show(f"{views.count(len(remediations), 'remediation')}.")
    if remediations:
        screen.show("")
        show_ranked(screen, remediations)
        screen.show("", "Next: " + views.hint(context, "show ID", "fix --severity high"))


def show_inputs(screen: Screen, reports: Sequence[Report]) -> None:
    for report in reports:
        screen.show(f"{report.path} ({report.format}): {views.count(report.results, 'result')}")
        screen.show(*(plain(f"  {note}", "yellow") for note in report.notes))
