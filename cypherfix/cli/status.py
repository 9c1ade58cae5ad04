"""`status`."""

from shlex import quote
from typing import Annotated, Literal

from msgspec import to_builtins
from typer import Option

from cypherfix.cli import views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from cypherfix_core.errors import InputError

ROWS_SHOWN = 20


def status(
    context: Context,
    screen: Screen,
    since: Annotated[
        str, Option(metavar="DATE", help="When the period starts: YYYY-MM-DD, or 30d or 6w ago.")
    ] = "7d",
    form: Annotated[
        Literal["table", "markdown", "json"], Option("--format", case_sensitive=False)
    ] = "table",
) -> None:
    """Report on the week: what is open, new and resolved, and which pull requests wait."""
    from cypherfix.service.exports.status import heading, markdown, sections, summary
    from cypherfix.service.remediations.status import status_report

    if screen.as_json and form == "markdown":
        raise InputError("--json and --format markdown both print; give one of them")
    screen.as_json |= form == "json"
    report = status_report(context, since)
    if screen.as_json:
        return screen.answer(to_builtins(report))
    if form == "markdown":
        return screen.write(markdown(report).encode())
    screen.show(plain(heading(report), "bold"), *summary(report))
    if not report.remediations:
        screen.show("To read your scanners' reports, see `cypherfix triage -h`.")
    for title, header, rows, texts in sections(report):
        table = views.table(*header, wrapped=header[0])
        for column in table.columns[texts:]:
            column.justify = "right"
        for row in rows[:ROWS_SHOWN]:
            table.add_row(*(plain(text, "dim" if text == "0" else "") for text in row))
        screen.show(plain(f"\n{title}", "bold"), table)
        if len(rows) > ROWS_SHOWN:
            see = views.hint(context, f"status --since {quote(since)} --format markdown")
            screen.show(f"... and {len(rows) - ROWS_SHOWN:,} more; see {see}.")
    return None
