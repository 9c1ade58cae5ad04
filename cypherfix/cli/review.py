"""`review`."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import Annotated

from rich.console import Group
from typer import Option

from cypherfix.cli import options, views
from cypherfix.cli.screen import Screen, plain
from cypherfix.service import rows
from cypherfix.service.context import Context
from cypherfix.service.remediations import review as service
from cypherfix.service.remediations.review import QueuedChange
from cypherfix.service.remediations.selection import by_ids
from cypherfix_core.errors import InputError
from cypherfix_core.prose import counted


def review(
    context: Context,
    screen: Screen,
    ids: options.Ids = None,
    accept: Annotated[bool, Option("--accept", help="Publish them.")] = False,
    reject: Annotated[bool, Option("--reject", help="Drop them.")] = False,
    everything: Annotated[bool, Option("--all", help="Every waiting change.")] = False,
    verified: Annotated[bool, Option("--verified", help="Only the verified ones.")] = False,
    reason: Annotated[str, Option(metavar="TEXT", help="Why they are rejected.")] = "",
) -> None:
    """Show the changes that wait for review, and accept or reject them.

    In a terminal it asks about each one. Elsewhere, pass --accept or --reject.
    """
    if accept and reject:
        raise InputError("pass --accept or --reject, not both")
    if (accept or reject) and not (ids or everything or verified):
        raise InputError("say which changes: ID..., --verified or --all")
    queue = [one for one in _queue(context, ids) if one.change.verdict.verified or not verified]

    if not queue:
        screen.show(f"No {'verified ' if verified else ''}change is waiting for review.")
    if accept:
        _publish(context, screen, queue)
    elif reject:
        _reject(context, screen, queue, reason)
    elif os.isatty(0) and sys.stdout.isatty() and not screen.as_json:
        _publish(context, screen, _ask(context, screen, queue))
    else:
        _list(context, screen, queue)


def _queue(context: Context, ids: Sequence[str] | None) -> list[QueuedChange]:
    waiting = {one.change.remediation_id: one for one in service.queue(context)}
    wanted = [tracked.remediation.id for tracked in by_ids(context, ids)] if ids else list(waiting)
    for key in wanted:
        if key not in waiting:
            raise InputError(
                f"{key}: has no change waiting; see {views.hint(context, f'show {key}')}"
            )
    return [waiting[key] for key in wanted]


def _list(context: Context, screen: Screen, queue: Sequence[QueuedChange]) -> None:
    screen.answer({"changes": [rows.change_row(one.tracked, one.change) for one in queue]})
    for waiting in queue:
        _show(screen, waiting)
    if queue:
        screen.show(f"\nNext: {views.hint(context, 'review ID --accept', 'review ID --reject')}")


def _reject(context: Context, screen: Screen, queue: Sequence[QueuedChange], reason: str) -> None:
    service.reject(context, queue, reason)
    screen.answer({"rejected": [waiting.change.remediation_id for waiting in queue]})
    if queue:
        screen.show(f"Rejected {counted(len(queue), 'change')}.")
    if reason and len(queue) == 1:
        step = views.hint(context, f"revise {queue[0].change.remediation_id}")
        screen.show(f"To have a model try again with that reason: {step}")


def _ask(context: Context, screen: Screen, queue: Sequence[QueuedChange]) -> list[QueuedChange]:
    from rich.prompt import Prompt

    accepted = []
    for number, waiting in enumerate(queue, 1):
        _show(screen, waiting)
        question = f"\n{number} of {len(queue)}: (a)ccept, (r)eject, (s)kip or (q)uit?"
        try:
            match Prompt.ask(
                question, choices=list("arsq"), show_choices=False, case_sensitive=False
            ):
                case "a":
                    accepted.append(waiting)
                case "r":
                    service.reject(context, [waiting], Prompt.ask("Why (optional)"))
                case "q":
                    break
        except EOFError:
            break
    return accepted


def _show(screen: Screen, waiting: QueuedChange) -> None:
    remediation, change = waiting.tracked.remediation, waiting.change
    screen.show(
        plain(f"\n{remediation.id}  {remediation.title}", "bold"),
        views.label(remediation.severity) + plain(f" · {remediation.repository}"),
        Group(plain(change.summary)),  # wrapped between words
        *views.section("Revised", change.revision.note if change.revision else ""),
        "",
        *views.checked_diff(change.diff, change.verdict, change.harnesses),
        *views.section("Still open", "\n".join(change.left_open)),
        views.reason(f"\n{change.standing}", change.verdict),
    )


def _publish(context: Context, screen: Screen, accepted: Sequence[QueuedChange]) -> None:
    if not accepted:
        screen.answer(rows.no_campaign_row())
        return

    from cypherfix.cli.progress import conclude, watch
    from cypherfix.service.fixes.fixing import publish

    conclude(context, screen, publish(context, accepted, partial(watch, context, screen)))
