"""What the Python API asks of the service, with the answers as its own types."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import convert
from msgspec.structs import asdict

from cypherfix.library.results import (
    Campaign,
    Check,
    CheckedFix,
    Fix,
    Harness,
    Remediation,
    StandingRule,
    Status,
    Triage,
)
from cypherfix.service.context import Context
from cypherfix.service.fixes.activity import Activity
from cypherfix.service.remediations import standing_rules
from cypherfix.service.remediations.selection import by_id, by_whole_ids, matching
from cypherfix_core.events import Event, FixEnded
from cypherfix_core.home import Home
from cypherfix_core.records import campaigns as records
from cypherfix_core.records.changes import Result
from cypherfix_core.records.filters import Filter, at_least
from cypherfix_core.records.options import FixOptions, Mode, TriageRequest
from cypherfix_core.records.projects import DEFAULT_OWNER
from cypherfix_core.records.repositories import Project
from cypherfix_core.records.runs import State
from cypherfix_core.records.spending import CAMPAIGN_BUDGET, SESSION_BUDGET
from cypherfix_core.reports.interface import unread_in
from cypherfix_core.waiting import waiting

if TYPE_CHECKING:
    from actors.orders import Orders


def triage(
    context: Context,
    *,
    inputs: tuple[str, ...],
    repo: str | None,
    neo4j: bool,
    github: tuple[str, ...],
    complete: bool,
    model: str | None,
    budget_usd: float | None,
    budget_tokens: int | None,
) -> Triage:
    from cypherfix.service.triaging.triage_runs import run_request

    budget = CAMPAIGN_BUDGET.changed(budget_usd, budget_tokens)
    request = TriageRequest(
        inputs=inputs,
        neo4j=neo4j,
        github=github,
        repository=repo,
        complete=complete,
        model=model,
        budget=budget,
    )
    triaged = run_request(context, request)
    unreviewed = triaged.review.unreviewed if triaged.review else ()
    return Triage(
        remediations=tuple(map(_remediation, triaged.remediations)),
        new_ids=triaged.changes.new,
        not_seen_ids=tuple(
            dict.fromkeys(k for one in triaged.not_seen for k in one.remediation_ids)
        ),
        set_aside=triaged.set_aside,
        unread=tuple(unread_in(triaged.reports, triaged.passed_over)),
        notes=(
            *(f"{report.path}: {note}" for report in triaged.reports for note in report.notes),
            *map(str, triaged.not_seen),
            *triaged.passed_over,
            *triaged.threats.notes,
            *(f"{len(left.ids)} not reviewed by the model: {left.reason}" for left in unreviewed),
        ),
        cost_usd=triaged.usage.cost_usd,
    )


def compare(context: Context, *, inputs: tuple[str, ...], repo: str | None) -> Triage:
    from cypherfix.service.triaging import comparing

    compared = comparing.compare(context, list(map(Path, inputs)), repo)
    of_reports = (f"{report.path}: {note}" for report in compared.reports for note in report.notes)
    return Triage(
        remediations=tuple(map(_remediation, compared.remediations)),
        new_ids=tuple(tracked.remediation.id for tracked in compared.remediations),
        set_aside=compared.set_aside,
        unread=tuple(unread_in(compared.reports, compared.passed_over)),
        notes=(*compared.notes, *of_reports, *compared.passed_over),
        cost_usd=0.0,
    )


def add_standing_rule(
    context: Context,
    *,
    rules: tuple[str, ...],
    paths: tuple[str, ...],
    repo: str | None,
    reason: str,
    until: str | None,
) -> StandingRule:
    added = standing_rules.add(
        context, rules=rules, paths=paths, repository=repo, reason=reason, until=until
    )
    return _standing_rule(added)


def list_standing_rules(context: Context) -> tuple[StandingRule, ...]:
    return tuple(map(_standing_rule, standing_rules.listed(context)))


def undo_standing_rule(context: Context, *, standing_rule: str) -> StandingRule:
    return _standing_rule(standing_rules.undo(context, standing_rule))


def list_remediations(
    project: str, severity: str | None, **filters: Any
) -> tuple[Remediation, ...]:
    wanted = Filter.parse(severity=at_least(severity), **filters)
    with Context(Home.from_environment(), Project(project, DEFAULT_OWNER)) as context:
        return tuple(map(_remediation, matching(context, wanted)))


def status(since: str, project: str) -> Status:
    from cypherfix.service.exports.status import markdown
    from cypherfix.service.remediations.status import status_report

    with Context(Home.from_environment(), Project(project, DEFAULT_OWNER)) as context:
        report = status_report(context, since)
    fields = asdict(report) | {"since": report.since.isoformat(), "until": report.until.isoformat()}
    return convert(fields | {"markdown": markdown(report)}, Status, from_attributes=True)


def fix(
    context: Context,
    *,
    remediations: tuple[str, ...],
    mode: str,
    model: str | None,
    budget_usd: float | None,
    budget_tokens: int | None,
    session_budget_usd: float | None,
    concurrency: int | None,
    test_command: str | None,
    sandbox: str,
) -> Campaign:
    if not (chosen := by_whole_ids(context, remediations)):
        return Campaign(id=None, state=State.DONE.value, fixes=(), notes=(), cost_usd=0.0)
    from cypherfix.service.fixes.fixing import begin

    budget = CAMPAIGN_BUDGET.changed(budget_usd, budget_tokens)
    for_each = SESSION_BUDGET.changed(session_budget_usd)
    options = FixOptions(Mode(mode), concurrency, test_command, sandbox, model, budget, for_each)
    return _campaign(context, begin(context, chosen, options))


def revise(
    context: Context,
    *,
    remediation: str,
    message: str,
    mode: str,
    model: str | None,
    budget_usd: float | None,
    budget_tokens: int | None,
    test_command: str | None,
    sandbox: str,
) -> Campaign:
    from cypherfix.service.fixes.revising import begin

    budget = CAMPAIGN_BUDGET.changed(budget_usd, budget_tokens)
    options = FixOptions(Mode(mode), None, test_command, sandbox, model, budget)
    return _campaign(context, begin(context, by_id(context, remediation), options, message))


def _campaign(context: Context, orders: "Orders") -> Campaign:
    from cypherfix.service.fixes.fixing import see_through

    activity = Activity()
    with waiting(activity.summary):
        ended = see_through(context, orders, partial(_follow, context, activity))
    names = context.store.remediations.repositories_of([one.remediation_id for one in ended.fixes])
    clashes = (
        f"{one.repository}: with its {one.branches} fix branches merged, tests failed:"
        f" {one.check.detail}"
        for one in ended.merges
        if one.check.result is Result.FAILED
    )
    return Campaign(
        id=ended.run.id,
        state=ended.run.state.value,
        fixes=tuple(_fix(one, names.get(one.remediation_id)) for one in ended.fixes),
        notes=tuple(filter(None, (ended.run.reason, *clashes))),
        cost_usd=ended.usage.cost_usd,
    )


def check(
    context: Context,
    *,
    remediation: str,
    patch: str | None,
    branch: str | None,
    harness: str | None,
    ordinary: tuple[str, ...],
    test_command: str | None,
    sandbox: str,
) -> CheckedFix:
    from cypherfix.service.fixes import checking

    found = by_id(context, remediation).remediation
    submission = checking.from_files(patch, branch, harness, ordinary)
    judged = checking.check(context, found, submission, sandbox, test_command)
    fields = vars(_fix(judged.fix, found.repository))
    if tried := judged.reproduction:
        return CheckedFix(**fields, reproduces=tried.reproduces, worked=tried.worked)
    return CheckedFix(**fields)


def _follow(context: Context, activity: Activity, event: Event) -> None:
    activity.follow(event)
    if isinstance(event, FixEnded):
        context.tell(f"{event.remediation_id}: {event.fix.label}")


def _remediation(tracked: records.Tracked) -> Remediation:
    remediation = tracked.remediation
    return Remediation(
        id=remediation.id,
        title=remediation.title,
        severity=remediation.severity.value,
        score=remediation.score,
        tier=remediation.tier.value,
        risk=remediation.risk,
        rank_reason=remediation.rank_reason,
        status=tracked.status.value,
        repository=remediation.repository,
        files=remediation.files,
        owners=remediation.owners,
        cves=remediation.cves,
        cwes=remediation.cwes,
        branch=tracked.branch,
        pr_url=tracked.pr_url,
        standing_rule_ids=tuple(part.rule.id for part in remediation.set_aside),
    )


def _standing_rule(listed: standing_rules.Listed) -> StandingRule:
    rule = listed.rule
    return StandingRule(
        id=rule.id,
        rules=rule.rules,
        paths=rule.paths,
        repository=rule.repository,
        reason=rule.reason,
        author=rule.author,
        until=rule.until.isoformat() if rule.until else None,
        findings=listed.findings,
    )


def _fix(ended: records.Fix, repository: str | None) -> Fix:
    checks = ended.verdict.checks if ended.verdict else ()
    return Fix(
        remediation_id=ended.remediation_id,
        repository=repository,
        outcome=ended.outcome.value,
        reason=ended.reason,
        verified=ended.verified,
        left_open=ended.left_open,
        checks=tuple(Check(name=c.name, result=c.result.value, detail=c.detail) for c in checks),
        diff=ended.diff,
        branch=ended.branch,
        pr_url=ended.pr_url,
        regression_tested=bool(ended.verdict and ended.verdict.is_regression_tested),
        harnesses=tuple(
            Harness(name=one.name, source=one.source, ordinary=one.ordinary)
            for one in ended.harnesses
        ),
    )
