"""`sync` and `pr-settings`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from cypherfix.cli import views
from cypherfix.cli.command import FAILED
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.prose import counted
from cypherfix_core.records.campaigns import Fix, Outcome

if TYPE_CHECKING:
    from cypherfix.service.fixes.follow_up import Summary


def sync(context: Context, screen: Screen) -> None:
    """Learn what was merged or closed, keep pull requests current, and publish what waited."""
    from cypherfix.cli.progress import watch
    from cypherfix.service import redamon
    from cypherfix.service.fixes.fixing import begin
    from cypherfix.service.fixes.follow_up import follow_up

    redamon.pull(context)
    summary = follow_up(context)
    redamon.try_push(context)
    if summary.changed:
        screen.show(views.remediations_table(context, summary.changed))
    screen.show(*map(plain, _remarks(context, summary)))
    finished = [
        watch(context, screen, begin(context, chosen, how, is_follow_up=True))
        for how, chosen in summary.ready.items()
    ]
    fixes = [fix for campaign in finished for fix in campaign.fixes]
    screen.show(*map(plain, _given_up(context, fixes)))
    screen.answer(
        {
            "changed": rows.remediation_rows(context, summary.changed),
            "closed": summary.closed,
            "outdated": summary.outdated,
            "fixes": rows.fix_rows(context, fixes),
            "waiting": [tracked.remediation.id for tracked in summary.waiting],
            "held": summary.held,
            "waitUntil": summary.wait and summary.wait.until,
            "problems": summary.problems,
        }
    )
    if summary.problems or any(fix.outcome is Outcome.FAILED for fix in fixes):
        raise Exit(FAILED)


def _remarks(context: Context, summary: "Summary") -> Iterator[str]:
    if states := Counter(views.state(tracked).plain for tracked in summary.changed):
        yield f"Changed: {'; '.join(f'{number} {state}' for state, number in states.items())}."
    for url in summary.closed:
        yield f"Closed {url}: its findings were fixed another way."
    if number := len(summary.outdated):
        yield f"To be made again, as the base has moved: {counted(number, 'published change')}."
    for name, problem in summary.problems.items():
        yield f"Could not sync {name}: {problem}"
    if summary.waiting:
        yield f"Still waiting: {counted(len(summary.waiting), 'accepted change')}."
    for campaign_id, number in Counter(summary.held.values()).items():
        resume = views.hint(context, f"campaign resume {campaign_id}")
        yield f"Stopped or paused: {counted(number, 'accepted change')}. To publish, run {resume}."
    if wait := summary.wait:
        yield f"Run this again after {wait.until.astimezone():%H:%M:%S}: {wait.reason}."
    elif not (summary.changed or summary.outdated or summary.ready or summary.problems):
        yield "Nothing has changed."


def _given_up(context: Context, fixes: Sequence[Fix]) -> Iterator[str]:
    """What had been published and could not be made again. Its change is gone, so this is once."""
    rebuilt, kept = {one.branch for one in fixes}, context.store.changes.all()
    for tracked in context.store.remediations.get([one.remediation_id for one in fixes]):
        key = tracked.remediation.id
        if tracked.branch and tracked.branch not in rebuilt and key not in kept:
            where, fix = tracked.pr_url or tracked.branch, views.hint(context, f"fix {key}")
            yield f"{where} could not be made again: {tracked.notes}."
            yield f"It stays as it is, and is not retried. To start over, triage and run {fix}."


def settings(
    context: Context,
    screen: Screen,
    title: Annotated[
        str | None, Option(metavar="TEMPLATE", help="With {title}, {severity} and {id}.")
    ] = None,
    labels: Annotated[
        list[str] | None, Option("--label", metavar="NAME", help="May be repeated.")
    ] = None,
    reviewers: Annotated[
        list[str] | None,
        Option("--reviewer", metavar="NAME", help="A login, or ORG/TEAM. May be repeated."),
    ] = None,
    code_owners: Annotated[
        bool | None, Option(help="Whether the owners in CODEOWNERS are asked to review too.")
    ] = None,
    max_open: Annotated[
        int | None, Option(metavar="N", help="The most that are open on one repository.")
    ] = None,
    max_revisions: Annotated[
        int | None, Option(metavar="N", help="Rounds that comments get on one pull request.")
    ] = None,
    revision_budget_usd: Annotated[
        float | None, Option(metavar="USD", help="What those rounds may cost in 30 days.")
    ] = None,
    public_details: Annotated[
        bool | None, Option(help="Whether public repositories get the evidence too.")
    ] = None,
    separate_upgrades: Annotated[
        bool | None, Option(help="Whether each upgrade is tested and published by itself.")
    ] = None,
) -> None:
    """Show or change how the project's pull requests are made. An empty value is the default."""
    from cypherfix.service.setup import projects

    given = {
        "pr_title": title,
        "pr_labels": labels,
        "pr_reviewers": reviewers,
        "pr_code_owners": code_owners,
        "pr_max_open": max_open,
        "pr_max_revisions": max_revisions,
        "pr_revision_budget_usd": revision_budget_usd,
        "pr_public_details": public_details,
        "pr_separate_upgrades": separate_upgrades,
    }
    if values := {name: value for name, value in given.items() if value is not None}:
        projects.update(context, values)
    policy = context.preferences.pull_policy
    screen.answer(
        {
            "prTitle": policy.title,
            "prLabels": policy.labels,
            "prReviewers": policy.reviewers,
            "prCodeOwners": policy.code_owners,
            "prMaxOpen": policy.max_open,
            "prMaxRevisions": policy.max_revisions,
            "prRevisionBudgetUsd": policy.revision_budget_usd,
            "prPublicDetails": policy.public_details,
            "prSeparateUpgrades": policy.separate_upgrades,
        }
    )
    shown = {
        "title": policy.title,
        "labels": ", ".join(policy.labels) or "none",
        "reviewers": ", ".join(policy.reviewers) or "none",
        "code owners": "yes" if policy.code_owners else "no",
        "max open": policy.max_open,
        "max revisions": policy.max_revisions,
        "revision budget": f"${policy.revision_budget_usd:,.2f} in 30 days",
        "public details": "yes" if policy.public_details else "no",
        "upgrades": "separate" if policy.separate_upgrades else "together",
    }
    screen.show(*(plain(f"{name:<15} {value}") for name, value in shown.items()))
