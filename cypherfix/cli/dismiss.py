"""`dismiss`."""

import os
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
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
from cypherfix_core.prose import counted, listed
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.filters import Filter
from cypherfix_core.records.findings import Finding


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
    if selection.unnamed:
        _tell_unnamed(context, screen, selection.unnamed, reason, until)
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


def _tell_unnamed(
    context: Context,
    screen: Screen,
    unnamed: Mapping[str, Sequence[Finding]],
    reason: str,
    until: str | None,
) -> None:
    """Says why each was left out, and gives the command that takes them all."""
    for key, findings in islice(unnamed.items(), ROWS_SHOWN):
        rules = listed((f"{one.tool}'s {one.rule}" for one in findings), most=3)
        places = listed((one.location for one in findings if one.location), most=3)
        screen.tell(f"Left out {key}: it also has {rules}{places and f' at {places}'}.")
    if len(unnamed) > ROWS_SHOWN:
        screen.tell(f"... and {len(unnamed) - ROWS_SHOWN:,} more.")
    words = ["dismiss", *unnamed]
    words += ["--reason", reason] if reason else []
    words += ["--until", until] if until else []
    screen.tell(f"To dismiss those findings too: {views.hint(context, shlex.join(words))}.")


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
