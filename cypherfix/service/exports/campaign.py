"""A campaign's report, for people and for spreadsheets."""

from collections import Counter

from codefix.publishing.text import cell
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format, ReportFormat, write_json
from cypherfix.service.exports.tables import markdown_row, write_csv
from cypherfix.service.fixes.campaigns import Standing

_COLUMNS = (
    *("remediationId", "title", "severity", "repository", "outcome", "verified", "reason"),
    *("branch", "prUrl"),
)


def report_row(context: Context, campaign: Standing) -> rows.Json:
    report = rows.campaign_row(context, campaign)
    ended = context.store.remediations.get([fix.remediation_id for fix in campaign.fixes])
    by_id = {tracked.remediation.id: tracked.remediation for tracked in ended}
    for fix in report["fixes"]:
        about = by_id.get(fix["remediationId"])
        fix |= {name: getattr(about, name, "") for name in ("title", "severity")}
    return report


def write_report(context: Context, campaign: Standing, form: ReportFormat) -> str:
    report = report_row(context, campaign)
    if form is Format.JSON:
        return write_json(report)
    return _csv(report) if form is Format.CSV else _markdown(report)


def _markdown(report: rows.Json) -> str:
    fixes, usage = report["fixes"], report["usage"]
    outcomes = Counter(fix["outcome"].replace("_", " ") for fix in fixes)
    lines = [
        f"# Campaign {report['campaignId']}",
        "",
        f"- Started {report['createdAt']:%Y-%m-%d %H:%M} UTC by {cell(report['startedBy'])}",
        f"- {report['state'].capitalize()}, with {len(fixes)} of {report['total']} fixes ended",
        *(f"- {count} {outcome}" for outcome, count in outcomes.most_common()),
        f"- {sum(fix['verified'] for fix in fixes)} verified",
        *(
            f"- With {one['branches']} branches of {cell(one['repository'])} merged, tests"
            f" {one['result']}: {cell(one['detail'])}"
            for one in report["merged"]
        ),
        f"- {usage['inputTokens'] + usage['outputTokens']:,} tokens, ${usage['costUsd']:,.2f}",
        "",
        "| Remediation | Severity | Repository | Outcome | Why | Where |",
        "|---|---|---|---|---|---|",
    ]
    for fix in fixes:
        facts = [fix[name] or "" for name in ("title", "severity", "repository")]
        facts += [fix["outcome"].replace("_", " "), fix["reason"]]
        place = f"<{fix['prUrl']}>" if fix["prUrl"] else cell(fix["branch"] or "")
        lines.append(f"{markdown_row(*facts)} {place} |")
    return "\n".join(lines) + "\n"


def _csv(report: rows.Json) -> str:
    return write_csv(
        [*_COLUMNS, "costUsd"],
        ([*(fix[name] for name in _COLUMNS), fix["usage"]["costUsd"]] for fix in report["fixes"]),
    )
