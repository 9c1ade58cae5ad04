"""`check`."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from typing import Annotated, Any

from typer import Exit, Option
from typer.core import TyperCommand

from cypherfix.cli import options, views
from cypherfix.cli.command import FAILED
from cypherfix.cli.screen import Screen, plain
from cypherfix.service.context import Context
from cypherfix.service.remediations.selection import by_ids
from sandbox.interface import SandboxChoice

_ORDINARY = "--ordinary"


def check(
    context: Context,
    screen: Screen,
    id: options.Id,
    patch: Annotated[
        str | None, Option(metavar="FILE", help="The change, as a unified diff; - is stdin.")
    ] = None,
    branch: Annotated[
        str | None, Option(metavar="NAME", help="The change, as a branch of the repository.")
    ] = None,
    harness: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A program that passes an input to the reported code.",
            show_default="the one stored with the remediation's change",
        ),
    ] = None,
    ordinary: Annotated[
        list[str] | None,
        Option(metavar="TEXT...", help="Inputs for the harness that legitimate users send."),
    ] = None,
    test_command: options.TestCommand = None,
    sandbox: options.Sandbox = SandboxChoice.AUTO,
) -> None:
    """Run the gate on anyone's fix, and publish nothing.

    With a harness alone, say whether the finding reproduces.
    """
    from cypherfix.service.fixes import checking

    remediation = by_ids(context, [id])[0].remediation
    submission = checking.from_files(patch, branch, harness, ordinary or ())
    judged = checking.check(context, remediation, submission, sandbox, test_command)
    screen.answer(checking.judged_row(context, judged))

    fix, verdict = judged.fix, judged.fix.verdict
    assert verdict is not None
    screen.show(plain(f"{remediation.id}  {remediation.title}", "bold"))
    if found := judged.reproduction:
        screen.show(
            *views.section("Payloads that worked", "\n".join(found.worked)),
            *views.section("What the harness printed", verdict.checks[0].output),
        )
    else:
        screen.show("", *views.checked_diff(fix.diff, verdict, fix.harnesses))
    if verdict.failure:
        screen.show("", plain(fix.reason, "red"))
        raise Exit(FAILED)
    screen.show("", views.reason(fix.reason, verdict))


class CheckCommand(TyperCommand):
    """Lets `--ordinary` take several values, which Click's options cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names = [name for one in self.get_params(ctx) for name in one.opts if name.startswith("-")]
        return super().parse_args(ctx, list(one_value_each(args, names)))


def one_value_each(arguments: Sequence[str], names: Collection[str]) -> Iterator[str]:
    """The values end at the next option, even a misspelt one: `--sanbox none` is no input."""
    is_value = False
    for argument in arguments:
        name = argument.partition("=")[0]
        if name in names or (name.startswith("--") and get_close_matches(name, names, cutoff=0.8)):
            is_value = name == _ORDINARY
            if argument != _ORDINARY:
                yield argument
        else:
            yield f"{_ORDINARY}={argument}" if is_value else argument
