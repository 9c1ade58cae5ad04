"""The commands that look after this machine: `doctor`, `backup` and `sandbox build`."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Column, Table
from rich.text import Text
from typer import Argument, Option

from cypherfix.cli import options
from cypherfix.cli.command import FAILED
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from sandbox.docker import DEFAULT_IMAGE, DOCKERFILE

_MARKS = {"works": Text("✓", "green"), "absent": Text("-", "yellow"), "broken": Text("✗", "red")}


def doctor(context: Context, screen: Screen, repo: options.Repo = None) -> None:
    """Try what CypherFix needs here, and with --repo, the checks on that repository."""
    from cypherfix.service.setup.doctor import Health, examine_machine, examine_repository
    from cypherfix.service.setup.repositories import find

    of_repository = examine_repository(context, find(context, repo)) if repo else ()
    diagnoses = []
    for diagnosis in chain(examine_machine(context), of_repository):
        diagnoses.append(diagnosis)
        line = Table.grid(Column(width=2), Column(width=14), Column(overflow="fold"))
        line.add_row(_MARKS[diagnosis.health], diagnosis.part, plain(diagnosis.detail))
        screen.show(line)
    screen.answer({"diagnoses": diagnoses})
    if any(diagnosis.health is Health.BROKEN for diagnosis in diagnoses):
        raise typer.Exit(FAILED)


def backup(
    context: Context,
    screen: Screen,
    file: Annotated[Path, Argument(metavar="FILE", help="A new file to write.")],
) -> None:
    """Copy the store, with every project in it. A server may be running.

    To restore it, copy FILE into an empty CYPHERFIX_HOME as cypherfix.db.
    """
    from cypherfix_core.store.engines import back_up

    back_up(context.home, file)
    others = (context.home.root / name for name in ("encryption.key", "uploads"))
    left_out = [str(path) for path in others if path.exists()]
    screen.answer({"file": str(file), "leftOut": left_out})
    screen.show(f"Wrote {file}", *(f"Keep a copy of {path} too." for path in left_out))


def build(
    _: Context,
    screen: Screen,
    file: Annotated[
        Path | None, Option(metavar="PATH", help="A Dockerfile in place of CypherFix's own.")
    ] = None,
    tag: Annotated[str, Option(metavar="NAME", help="The image's name.")] = DEFAULT_IMAGE,
) -> None:
    """Build the image of the Docker sandbox."""
    from sandbox.docker.engine import build_image

    image = build_image(file or DOCKERFILE, tag, screen.tell)
    screen.answer({"image": tag, "id": image})
    screen.show(f"Built {tag}.")
