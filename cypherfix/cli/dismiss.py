"""`dismiss`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from rich.prompt import Confirm
from typer import Option

from cypherfix.cli import options, views
from cypherfix.cli.browse import ROWS_SHOWN
from cypherfix.cli.command import with_options
from cypherfix.cli.filters import filter_options
from cypherfix.cli.screen import Screen
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.remediations import dismissal
from cypherfix.service.remediations.review import end_of_dismissal
from cypherfix.service.remediations.selection import by_ids
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.prose import counted
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.filters import Filter


@with_options("wanted", filter_options)
def dismiss(
    context: Context,
    screen: Screen,
    wanted: Filter,
    ids: options.Ids = None,
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for whoever looks later.")] = "",
    until: Annotated[
        str | None, Option(metavar="DATE", help="Open them again then: YYYY-MM-DD, or 30d.")
    ] = None,
    undo: Annotated[bool, Option("--undo", help="Open them again.")] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Take what a filter matches without asking.")
    ] = False,
) -> None:
    """Set remediations aside, by id or by filter. They stay so when triage runs again."""
    end = end_of_dismissal(until, undo=undo)
    selection = dismissal.choose(context, wanted, by_ids(context, ids) if ids else None, undo=undo)
    if not wanted.is_empty:
        screen.tell(selection.summary)
    if selection.chosen and not (ids or yes):
        _confirm(context, screen, selection.chosen, "Open" if undo else "Dismiss")
    changed = dismissal.dismiss(context, selection.chosen, reason, end, undo=undo)
    if screen.as_json:
        each = rows.remediation_rows(context, changed)
        only = each[0] if each and len(ids or ()) == 1 else {}
        screen.answer(only | {"remediations": each})
    done, ending = "Opened" if undo else "Dismissed", f" until {end:%Y-%m-%d}" if end else ""
    for one in changed[:ROWS_SHOWN] if ids or yes else ():
        screen.show(f"{done} {one.remediation.id}{ending}: {one.remediation.title}")
    if len(changed) != 1 or not (ids or yes):
        screen.show(f"{done} {counted(len(changed), 'remediation')}{ending}.")
    if covered := sum(one.is_set_aside for one in changed):
        screen.show(f"Standing rules still set aside {counted(covered, 'remediation')}.")


def _confirm(context: Context, screen: Screen, chosen: Sequence[Tracked], verb: str) -> None:
    screen.show(views.remediations_table(context, chosen[:ROWS_SHOWN]))
    if len(chosen) > ROWS_SHOWN:
        screen.show(f"... and {len(chosen) - ROWS_SHOWN:,} more.")
    question = f"{verb} {counted(len(chosen), 'remediation')}"
    if screen.as_json or not os.isatty(0):
        raise InputError(f"nothing was changed; add --yes to {question.lower()}")
    with suppress(EOFError):
        if Confirm.ask(
            f"{question}?", console=screen.progress, default=False, case_sensitive=False
        ):
            return
    raise CypherFixError("nothing was changed")
