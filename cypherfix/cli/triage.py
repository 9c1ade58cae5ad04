"""`triage`, and the commands for its threat data: `threats update` and `threats status`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import to_builtins
from typer import Argument, Option

from cypherfix.cli import options, views
from cypherfix.cli.browse import show_ranked
from cypherfix.cli.command import with_options
from cypherfix.cli.compare import show_comparison
from cypherfix.cli.output import AllowUnread, Output, not_allowed, output_options
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.events import BatchToolEnded, TriageEvent
from cypherfix_core.prose import counted
from cypherfix_core.records.scans import NotSeen
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, Usage
from cypherfix_core.reports.interface import Report, unread_in

if TYPE_CHECKING:
    from cypherfix.service.triaging.model_review import ReviewSummary
    from cypherfix.service.triaging.triage import Triaged
Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="KEV, EPSS or OSV files, to read in place of the network."),
]


@with_options("output", output_options)
def triage(
    context: Context,
    screen: Screen,
    output: Output,
    inputs: options.Inputs = None,
    neo4j: options.Neo4j = False,
    github: options.Github = None,
    repo: options.Repo = None,
    complete: options.Complete = False,
    compare: Annotated[
        bool, Option("--compare", help="Store nothing; list what is new against the backlog.")
    ] = False,
    model: options.Model = None,
    budget_usd: options.BudgetUsd = None,
    budget_tokens: options.BudgetTokens = None,
    forget_reviews: Annotated[
        bool, Option("--forget-reviews", help="Undo what models reworded, merged and flagged.")
    ] = False,
    allow_unread: AllowUnread = None,
) -> None:
    """Turn reports, GitHub's alerts, a graph or a scan into ranked remediations.

    With no input, each repository's own reports are read, or it gets the built-in scan.
    With --model, a model then rewords them, merges duplicates and flags likely noise.
    With --compare, run it in the checkout that was scanned; --fail-on counts only what is new.
    """
    from cypherfix.service import redamon
    from cypherfix.service.setup.repositories import find
    from cypherfix.service.triaging.triage import run_triage

    if model is None and (budget_usd, budget_tokens) != (None, None):
        raise InputError("a budget is for a model's review; name the model with --model")
    output.prepare(screen)
    if compare:
        from cypherfix.service.triaging import comparing

        if neo4j or github or complete or model is not None or forget_reviews:
            refused = "--neo4j, --github, --complete, --model or --forget-reviews"
            raise InputError(f"--compare reads a branch and stores nothing, so takes no {refused}")
        compared = comparing.compare(context, inputs or [], repo)
        show_inputs(screen, compared.reports)
        show_comparison(context, screen, output, compared, allow_unread or ())
        return
    redamon.pull(context)
    triaged = run_triage(
        context,
        inputs or [],
        neo4j=neo4j,
        github=github or (),
        model=None if model is None else context.model_config(model),
        repository=find(context, repo) if repo else None,
        complete=complete,
        budget=CAMPAIGN_BUDGET.changed(budget_usd, budget_tokens),
        forget_reviews=forget_reviews,
        on_event=partial(_tell, screen),
    )
    _summarise(context, screen, triaged)
    still_open = [tracked for tracked in triaged.remediations if not tracked.status.is_closed]
    if still_open and output.is_table:
        screen.show("")
        show_ranked(context, screen, still_open)
        screen.show("", "Next: " + views.hint(context, "show ID", "fix --severity high"))
    others = triaged.other_branches
    if others.remediations and output.is_table:
        screen.show("", "On other branches, and not stored:")
        screen.show(views.remediations_table(context, others.remediations))
    document = partial(_document, context, triaged)
    unread = not_allowed(unread_in(triaged.reports, triaged.passed_over), allow_unread or ())
    found = [*triaged.remediations, *others.remediations]
    output.deliver(context, screen, found, document, unread, others.findings)


def _document(context: Context, triaged: "Triaged") -> rows.Json:
    return {
        "inputs": [rows.input_row(report) for report in triaged.reports],
        "passedOver": triaged.passed_over,
        "unread": unread_in(triaged.reports, triaged.passed_over),
        "remediations": rows.remediation_rows(context, triaged.remediations),
        "changes": to_builtins(triaged.changes),
        "setAside": triaged.set_aside,
        "notSeen": list(map(_not_seen_row, triaged.not_seen)),
        "onOtherBranches": rows.remediation_rows(context, triaged.other_branches.remediations),
        "threatData": triaged.threats.row(),
        "review": triaged.review and _review_row(triaged.review),
        "usage": rows.usage_row(triaged.usage),
    }


def _summarise(context: Context, screen: Screen, triaged: "Triaged") -> None:
    show_inputs(screen, triaged.reports)
    screen.show(*(plain(note, "dim") for note in triaged.threats.notes))
    if triaged.review:
        _show_review(screen, triaged.review, triaged.usage)
    changes = triaged.changes
    closed = Counter(one.status for one in triaged.remediations if one.status.is_closed)
    tallies = [
        f"{len(changes.new)} new",
        *([f"{len(changes.reopened)} reopened"] if changes.reopened else []),
        f"{len(changes.unchanged)} unchanged",
        f"{len(changes.gone)} gone",
    ]
    hidden = "".join(f" Not shown: {count} {status}." for status, count in closed.items())
    total = counted(len(triaged.remediations), "remediation")
    screen.show(f"{total}: {', '.join(tallies)}.{hidden}")
    show_set_aside(context, screen, triaged.set_aside)
    show_not_seen(screen, triaged.not_seen)


def show_set_aside(context: Context, screen: Screen, findings: int) -> None:
    if findings:
        see = views.hint(context, "rules list")
        screen.show(f"{counted(findings, 'finding')} set aside by standing rules; see {see}.")


def show_not_seen(screen: Screen, not_seen: Sequence[NotSeen]) -> None:
    screen.show(*(plain(f"{one}.", "yellow") for one in not_seen))
    if not_seen:
        screen.show(plain("If the scans left nothing out, add --complete to resolve these.", "dim"))


def show_inputs(screen: Screen, reports: Sequence[Report]) -> None:
    for report in reports:
        screen.show(f"{report.path} ({report.format}): {counted(report.results, 'result')}")
        screen.show(*(plain(f"  {note}", "yellow") for note in report.notes))


def _tell(screen: Screen, event: TriageEvent) -> None:
    if isinstance(event, BatchToolEnded):
        outcome = "answered" if event.succeeded else f"failed. {event.output}"
        screen.tell(f"Batch {event.batch}: {event.tool} {outcome}")


def _not_seen_row(one: NotSeen) -> rows.Json:
    return {"reason": one.reason, "findings": one.findings, "remediationIds": one.remediation_ids}


def _review_row(review: "ReviewSummary") -> rows.Json:
    return {
        "model": review.model,
        "reviewed": review.reviewed,
        "reviewedEarlier": review.earlier,
        "notReviewed": [
            {"remediationIds": left.ids, "reason": left.reason} for left in review.unreviewed
        ],
        "reworded": review.reworded,
        "merged": review.merged,
        "likelyNoise": review.noise,
    }


def _show_review(screen: Screen, review: "ReviewSummary", usage: Usage) -> None:
    screen.show(
        f"{review.model} reviewed {counted(review.reviewed, 'remediation')}: {review.reworded}"
        f" reworded, {review.merged} merged, {review.noise} flagged as likely noise."
    )
    if review.earlier:
        screen.show(f"  {review.earlier} reviewed earlier, and unchanged since")
    for left in review.unreviewed:
        screen.show(plain(f"  {len(left.ids)} not reviewed: {left.reason}", "yellow"))
    if usage.tokens:
        screen.show(f"  {views.spending(usage)}")


def update_threats(context: Context, screen: Screen, files: Files = None) -> None:
    """Fetch CISA KEV, EPSS and OSV's records of the project's advisories, and rank it again."""
    from cypherfix.service.triaging import threats

    updated = threats.update(context, files or ())
    for note in updated.notes:
        screen.tell(note)
    row = updated.threats.row()
    screen.answer({"threats": row, "findingsChanged": updated.changed, "failed": updated.failures})
    screen.show(*updated.threats.notes, f"Findings changed: {updated.changed:,}")
    if updated.failures:
        *others, last = updated.failures
        for failure in others:
            screen.fail(failure)
        raise CypherFixError(last)


def threats_status(context: Context, screen: Screen) -> None:
    """Show what threat data is held, and how old it is."""
    from cypherfix.service.triaging import threats

    held = threats.load(context)
    screen.answer({"threats": held.row()})
    screen.show(*held.notes)
