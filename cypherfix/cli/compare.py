"""What `triage --compare` prints, and fails on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cypherfix.cli import views
from cypherfix.cli.output import Output, not_allowed
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix_core.prose import counted
from cypherfix_core.reports.interface import unread_in

if TYPE_CHECKING:
    from cypherfix.service.triaging.comparing import Comparison


def show_comparison(
    context: Context,
    screen: Screen,
    output: Output,
    compared: "Comparison",
    allow_unread: Sequence[str],
) -> None:
    screen.show(*(plain(note, "yellow") for note in compared.notes))
    tallies = [
        f"{compared.known} already in the backlog",
        *([f"{compared.dismissed} dismissed"] if compared.dismissed else []),
        *([f"{compared.set_aside} set aside by standing rules"] if compared.set_aside else []),
    ]
    new = counted(len(compared.new), "new finding")
    screen.show(f"{new}; {', '.join(tallies)}. Nothing was stored.")
    findings = {one.id: one for one in compared.new}
    for tracked in compared.remediations if output.is_table else ():
        remediation = tracked.remediation
        screen.show("", views.label(remediation.severity) + plain(f" {remediation.title}", "bold"))
        for one in map(findings.__getitem__, remediation.finding_ids):
            where = one.location or ", ".join(asset.name for asset in one.assets)
            screen.show(plain(f"  {where}  {one.tool} {one.rule}"))
    unread = unread_in(compared.reports, compared.passed_over)

    def document() -> rows.Json:
        return {
            "inputs": list(map(rows.input_row, compared.reports)),
            "passedOver": compared.passed_over,
            "unread": unread,
            "remediations": rows.remediation_rows(context, compared.remediations),
            "newFindings": [rows.finding_row(one, is_resolved=False) for one in compared.new],
            "known": compared.known,
            "dismissed": compared.dismissed,
            "setAside": compared.set_aside,
            "notes": compared.notes,
        }

    failing = not_allowed(unread, allow_unread)
    output.deliver(context, screen, compared.remediations, document, failing, compared.new)
