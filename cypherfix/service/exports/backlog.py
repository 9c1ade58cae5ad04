"""A ranked list of remediations, in each format that it can be saved in."""

from collections import Counter
from collections.abc import Sequence

from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.exports.formats import Format, write_json
from cypherfix.service.exports.sarif import sarif_log
from cypherfix.service.exports.tables import markdown_row, write_csv
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.findings import Finding, Severity

_COLUMNS = (
    *("id", "score", "severity", "status", "remediationType", "title", "targetRepo", "files"),
    *("cveIds", "cweIds", "cvssScore", "epss", "cisaKev", "exploitAvailable", "solution", "prUrl"),
    *("tier", "risk", "owners"),
)


def write_backlog(
    context: Context,
    remediations: Sequence[Tracked],
    form: Format,
    unstored: Sequence[Finding] = (),
    *,
    with_resolved: bool = False,
) -> str:
    """`unstored` are those of their findings that the store does not have.

    SARIF leaves resolved ones out, unless `with_resolved` says that they were asked for.
    """
    match form:
        case Format.JSON:
            return write_json({"remediations": rows.remediation_rows(context, remediations)})
        case Format.CSV:
            listed = rows.remediation_rows(context, remediations)
            return write_csv(_COLUMNS, ([_flat(row[name]) for name in _COLUMNS] for row in listed))
        case Format.MARKDOWN:
            return _markdown(remediations)
        case Format.SARIF:
            log = sarif_log(context, remediations, unstored, with_resolved=with_resolved)
            return write_json(log)


def _flat(value: object) -> object:
    return ", ".join(value) if isinstance(value, tuple) else value


def _markdown(remediations: Sequence[Tracked]) -> str:
    still_open = Counter(t.remediation.severity for t in remediations if not t.status.is_closed)
    counts = (f"{still_open[level]} {level}" for level in reversed(Severity) if still_open[level])
    lines = ["# Remediations", "", f"Open: {', '.join(counts) or 'none'}."]
    if remediations:
        lines += [
            "",
            "| Tier | Risk | Severity | Remediation | Repository | Owners | Status | Id |",
            "|---|--:|---|---|---|---|---|---|",
            *map(_markdown_row, remediations),
        ]
    return "\n".join(lines) + "\n"


def _markdown_row(tracked: Tracked) -> str:
    one = tracked.remediation
    status = tracked.status.replace("_", " ")
    return markdown_row(
        one.tier.label,
        f"{one.risk:.1f}",
        one.severity,
        one.title,
        one.repository or "",
        ", ".join(one.owners),
        status,
        one.id,
    )
