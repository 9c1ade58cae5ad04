"""Our records as the JSON that programs read, in RedAmon's shapes where it has one."""

from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from codefix.campaign.skips import skip_reason
from cypherfix.service.context import Context
from cypherfix.service.fixes import sessions
from cypherfix.service.fixes.campaigns import Standing
from cypherfix.service.remediations.review import dismissed_by
from cypherfix.service.remediations.standing_rules import Listed
from cypherfix_core.events import ModelTold
from cypherfix_core.records.campaigns import Fix, Tracked
from cypherfix_core.records.changes import Change, Harness, Verdict
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.options import CampaignRequest
from cypherfix_core.records.repositories import Repository
from cypherfix_core.records.runs import Run
from cypherfix_core.records.spending import Usage
from cypherfix_core.reports.interface import Report

Json = dict[str, Any]


def remediation_rows(context: Context, remediations: Sequence[Tracked]) -> list[Json]:
    project_id, repositories = context.project.id, context.store.repositories.all()
    blocks = context.store.remediations.blocks([one.remediation.id for one in remediations])
    return [
        _remediation_row(project_id, one, repositories.get(one.remediation.repository or ""))
        | {"fileChanges": to_builtins(blocks.get(one.remediation.id, []))}
        | ({} if one.campaign_id else one.remarks)
        for one in remediations
    ]


def _remediation_row(project_id: str, tracked: Tracked, repository: Repository | None) -> Json:
    remediation = tracked.remediation
    return {
        "id": remediation.id,
        "projectId": project_id,
        "createdAt": tracked.created_at,
        "updatedAt": tracked.updated_at,
        "title": remediation.title,
        "description": remediation.description,
        "severity": remediation.severity,
        "remediationType": remediation.type,
        "fixComplexity": remediation.complexity,
        "category": remediation.category,
        "priority": remediation.priority,
        "estimatedFiles": remediation.file_count,
        "cvssScore": remediation.cvss,
        "epss": remediation.epss,
        "affectedAssets": to_builtins(remediation.assets),
        "cveIds": remediation.cves,
        "cweIds": remediation.cwes,
        "capecIds": remediation.capecs,
        "exploitAvailable": remediation.is_exploited,
        "cisaKev": remediation.is_in_kev,
        "evidence": remediation.evidence,
        "attackChainPath": remediation.attack_path,
        "solution": remediation.solution,
        "targetRepo": remediation.repository or "",
        "targetBranch": (repository and (repository.branch or repository.default_branch)) or "main",
        "status": tracked.status,
        "dismissedUntil": tracked.dismissed_until,
        "fixBranch": tracked.branch or "",
        "prUrl": tracked.pr_url or "",
        "prStatus": tracked.pr_status,
        "ciStatus": tracked.ci_status,
        "agentSessionId": tracked.campaign_id or "",
        "agentNotes": tracked.notes,
        "tier": remediation.tier,
        "risk": remediation.risk,
        "score": remediation.score,
        "signals": {earned.signal.value: earned.points for earned in remediation.points},
        "findingIds": remediation.finding_ids,
        "files": remediation.files,
        "owners": remediation.owners,
        "reviewedBy": remediation.reviewed_by,
        "likelyNoise": remediation.noise,
        "mergedIds": remediation.merged,
        "setAside": [
            {"standingRuleId": one.rule.id, "note": str(one.rule), "findingIds": one.finding_ids}
            for one in remediation.set_aside
        ],
    }


def standing_rule_row(listed: Listed) -> Json:
    rule = listed.rule
    return {
        "id": rule.id,
        "rules": rule.rules,
        "paths": rule.paths,
        "repository": rule.repository,
        "reason": rule.reason,
        "author": rule.author,
        "createdAt": rule.created_at,
        "until": rule.until,
        "findings": listed.findings,
    }


def detail_row(context: Context, tracked: Tracked, *, with_transcript: bool = True) -> Json:
    remediation, fix, log = tracked.remediation, tracked.last_fix, context.store.events
    (row,) = remediation_rows(context, [tracked])
    by_id = {one.id: one for one in context.store.findings.get(remediation.finding_ids)}
    findings = [by_id[key] for key in remediation.finding_ids if key in by_id]
    resolved = context.store.findings.resolved_among(remediation.finding_ids)
    repositories, has_model = context.store.repositories.all(), bool(context.preferences.model)
    transcript = sessions.transcript(context, remediation.id) if with_transcript else []
    return row | {
        "rankReason": remediation.rank_reason,
        "reasons": {earned.signal.value: earned.reason for earned in remediation.points},
        "findings": [finding_row(one, is_resolved=one.id in resolved) for one in findings],
        "lastFix": _fix_row(fix, remediation.repository) if fix else None,
        "lastCampaignId": log.campaign_of(fix) if fix else log.last_campaign(remediation.id),
        "modelCampaignId": log.last_campaign(remediation.id, ModelTold),
        "referral": skip_reason(remediation, repositories, has_model=has_model),
        "revisable": context.store.changes.is_revisable(tracked.remediation.id),
        "dismissedBy": dismissed_by(context, tracked),
        "edited": tracked.is_edited,
        "transcript": to_builtins(transcript),
    }


def finding_row(finding: Finding, *, is_resolved: bool) -> Json:
    package = finding.package
    return {
        "id": finding.id,
        "tool": finding.tool,
        "rule": finding.rule,
        "title": finding.title,
        "description": finding.description,
        "evidence": finding.evidence,
        "severity": finding.severity,
        "severityAssumed": finding.severity_assumed,
        "path": finding.location.path if finding.location else None,
        "line": (finding.location.line or None) if finding.location else None,
        "assets": to_builtins(finding.assets),
        "scope": finding.scope,
        "advisories": finding.advisories,
        "package": package
        and {
            "ecosystem": package.ecosystem,
            "name": package.name,
            "version": package.version,
            "fixedVersions": package.fixed_versions,
        },
        "epss": finding.epss,
        "resolved": is_resolved,
    }


def input_row(report: Report) -> Json:
    return {
        "path": report.path,
        "format": report.format,
        "results": report.results,
        "notes": report.notes,
    }


def run_fields(run: Run[CampaignRequest]) -> Json:
    options = run.request.options
    return {
        "campaignId": run.id,
        "state": run.state,
        "reason": run.reason,
        "startedBy": run.started_by,
        "createdAt": run.created_at,
        "updatedAt": run.updated_at,
        "total": len(run.request.remediation_ids),
        "model": options.model,
        "budgetUsd": options.most_usd,
        "budgetTokens": options.budget.tokens,
        "sessionBudgetUsd": None if options.is_unpriced else options.session_budget.usd,
    }


def campaign_row(context: Context, standing: Standing) -> Json:
    return run_fields(standing.run) | {
        "fixes": [
            row | {"usage": usage_row(standing.spent.get(row["remediationId"], Usage()))}
            for row in fix_rows(context, standing.fixes)
        ],
        "merged": [
            {"repository": one.repository, "branches": one.branches}
            | {"result": one.check.result, "detail": one.check.detail, "output": one.check.output}
            for one in standing.merges
        ],
        "usage": usage_row(standing.usage),
    }


def no_campaign_row() -> Json:
    """When there was nothing to fix or to publish, so that scripts need no special case."""
    return {
        "campaignId": None,
        "state": None,
        "fixes": [],
        "merged": [],
        "usage": usage_row(Usage()),
    }


def usage_row(usage: Usage) -> Json:
    return {
        "inputTokens": usage.input_tokens,
        "outputTokens": usage.output_tokens,
        "cachedTokens": usage.cached_tokens,
        "costUsd": round(usage.cost_usd, 6),
    }


def fix_rows(context: Context, fixes: Sequence[Fix]) -> list[Json]:
    names = context.store.remediations.repositories_of([fix.remediation_id for fix in fixes])
    return [_fix_row(fix, names.get(fix.remediation_id)) for fix in fixes]


def _fix_row(fix: Fix, repository: str | None) -> Json:
    return {
        "remediationId": fix.remediation_id,
        "repository": repository,
        "outcome": fix.outcome,
        "neverBegan": fix.never_began,
        "reason": fix.reason,
        "branch": fix.branch,
        "prUrl": fix.pr_url,
        "diff": fix.diff,
        "leftOpen": fix.left_open,
        "hint": fix.hint,
        **_gate_fields(fix.verdict, fix.harnesses),
    }


def change_row(tracked: Tracked, change: Change) -> Json:
    return {
        "remediationId": change.remediation_id,
        "repository": tracked.remediation.repository,
        "title": tracked.remediation.title,
        "summary": change.summary,
        "revised": change.revision and change.revision.note,
        "leftOpen": change.left_open,
        "diff": change.diff,
        **_gate_fields(change.verdict, change.harnesses),
    }


def _gate_fields(verdict: Verdict | None, harnesses: Sequence[Harness]) -> Json:
    return {
        "verified": bool(verdict and verdict.verified),
        "regressionTested": bool(verdict and verdict.is_regression_tested),
        "harnesses": to_builtins(harnesses),
        "checks": {
            check.name: {"result": check.result, "detail": check.detail, "output": check.output}
            for check in (verdict.checks if verdict else ())
        },
    }


def repository_row(repository: Repository) -> Json:
    return {
        "name": repository.name,
        "url": repository.url,
        "branch": repository.branch or repository.default_branch,
        "testCommand": repository.test_command,
        "setupCommand": repository.setup_command,
        "services": repository.services,
        "image": repository.image,
        "runtime": repository.runtime,
        "scanCommand": repository.scan_command,
        "semgrepRules": repository.semgrep_rules,
        "venv": repository.venv,
        "reports": repository.reports,
        "importance": repository.importance,
    }
