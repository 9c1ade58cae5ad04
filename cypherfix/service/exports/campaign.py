"""A campaign's report, for people and for spreadsheets."""

from collections import Counter

from msgspec import to_builtins

from codefix.publishing.text import cell
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format, ReportFormat, write_json
from cypherfix.service.exports.tables import markdown_link, markdown_row, write_csv
from cypherfix.service.fixes.campaigns import Standing, published
from cypherfix.service.fixes.progress import FixState, progress, tally
from cypherfix_core.records.campaigns import Outcome

_COLUMNS = (
    *("remediationId", "title", "severity", "repository", "outcome", "verified", "reason"),
    *("branch", "prUrl"),
)


def report_row(context: Context, campaign: Standing) -> rows.Json:
    report = rows.campaign_row(context, campaign)
    ended = context.store.remediations.get([fix.remediation_id for fix in campaign.fixes])
    by_id = {tracked.remediation.id: tracked.remediation for tracked in ended}
    now = progress(context, [fix.remediation_id for fix in campaign.fixes])
    for fix in report["fixes"]:
        fix["now"] = to_builtins(now[fix["remediationId"]])
        about = by_id.get(fix["remediationId"])
        fix |= {name: getattr(about, name, "") for name in ("title", "severity")}
    return report


def write_report(context: Context, campaign: Standing, form: ReportFormat) -> str:
    report = report_row(context, campaign)
    if form is Format.JSON:
        return write_json(report)
    return _csv(report) if form is Format.CSV else _markdown(report, campaign)


def _markdown(report: rows.Json, campaign: Standing) -> str:
    fixes, usage = report["fixes"], report["usage"]
    counts, out = Counter(fix.label for fix in campaign.fixes), published(campaign.fixes)
    ended = ", ".join(out.get(one, f"{n} {_outcome(one)}") for one, n in counts.most_common())
    now = tally(FixState(fix["now"]["state"]) for fix in fixes)
    lines = [
        f"# Campaign {report['campaignId']}",
        "",
        f"- Started {report['createdAt']:%Y-%m-%d %H:%M} UTC by {cell(report['startedBy'])}",
        f"- {report['state'].capitalize()}, with {campaign.finished} of {report['total']} finished",
        *([f"- In the campaign: {ended}", f"- Now: {now}"] if fixes else []),
        f"- {sum(fix['verified'] for fix in fixes)} verified",
        *(
            f"- With {one['branches']} branches of {cell(one['repository'])} merged, tests"
            f" {one['result']}: {cell(one['detail'])}"
            for one in report["merged"]
        ),
        f"- {usage['inputTokens'] + usage['outputTokens']:,} tokens, ${usage['costUsd']:,.2f}",
        "",
        "| Remediation | Severity | Repository | Outcome | Why | Now | Where |",
        "|---|---|---|---|---|---|---|",
    ]
    for fix, record in zip(fixes, campaign.fixes, strict=True):
        facts = [fix[name] or "" for name in ("title", "severity", "repository")]
        url = fix["now"]["prUrl"] or fix["prUrl"]
        place = markdown_link(url) if url else cell(fix["now"]["branch"] or fix["branch"] or "")
        facts += [_outcome(record.label), fix["reason"], _now(fix["now"])]
        lines.append(f"{markdown_row(*facts)} {place} |")
    return "\n".join(lines) + "\n"


def _outcome(label: str) -> str:
    was_sent = label == Outcome.AWAITING_REVIEW  # it may wait no longer
    return "sent to review" if was_sent else label.replace("_", " ")


def _now(now: rows.Json) -> str:
    state, note = FixState(now["state"]), now["note"]
    repeats_link = now["prUrl"] and state in (FixState.MERGED, FixState.IN_PULL_REQUEST)
    return f"{state.label}: {note}" if note and not repeats_link else state.label


def _csv(report: rows.Json) -> str:
    def row(fix: rows.Json) -> list[object]:
        now = (fix["now"][name] for name in ("state", "note", "prUrl"))
        return [*(fix[name] for name in _COLUMNS), fix["usage"]["costUsd"], *now]

    header = [*_COLUMNS, "costUsd", "now", "nowNote", "nowPrUrl"]
    return write_csv(header, map(row, report["fixes"]))
