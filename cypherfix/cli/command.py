"""What every command has in common: three options, a context, and how it ends."""

import inspect
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Concatenate, ParamSpec

import typer

from cypherfix.cli.screen import Screen
from cypherfix.service.context import Context
from cypherfix_core.errors import CypherFixError, InputError, system_errors_explained
from cypherfix_core.home import Home
from cypherfix_core.records.repositories import Project
from cypherfix_core.waiting import logging_waits

DEFAULT_PROJECT = "default"
FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
INTERRUPTION = "interrupted; what was finished is kept"

P = ParamSpec("P")


def command(
    function: Callable[Concatenate[Context, Screen, P], None],
    default_project: str = DEFAULT_PROJECT,
) -> Callable[..., None]:
    """Wraps a function that takes a context and a screen as one that takes the common options."""

    def common(
        project: Annotated[
            str,
            typer.Option(metavar="ID", help="The project to work in.", rich_help_panel="Common"),
        ] = default_project,
        user: Annotated[
            str,
            typer.Option(
                metavar="ID", help="Its owner in RedAmon's graph.", rich_help_panel="Common"
            ),
        ] = "default",
        as_json: Annotated[
            bool, typer.Option("--json", help="Print one JSON document.", rich_help_panel="Common")
        ] = False,
    ) -> None: ...

    def run(project: str, user: str, as_json: bool, **arguments: object) -> None:
        _run(function, project, user, Screen(as_json), arguments)

    return _with_signature(run, function, [*_parameters(function)[2:], *_parameters(common)])


def with_options(
    name: str, group: Callable[..., object]
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the options of `group`, whose result it receives as `name`."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        def run(context: Context, screen: Screen, **arguments: object) -> None:
            its = {one.name: arguments.pop(one.name) for one in _parameters(group)}
            function(context, screen, **arguments, **{name: group(**its)})

        own = [parameter for parameter in _parameters(function) if parameter.name != name]
        return _with_signature(run, function, [*own, *_parameters(group)])

    return decorate


def _parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _with_signature(
    wrapper: Callable[..., None], wrapped: object, parameters: list[inspect.Parameter]
) -> Callable[..., None]:
    """Gives the wrapper the docstring and the signature from which Typer builds a command."""
    wrapper.__doc__ = wrapped.__doc__
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    return wrapper


def _run(
    function: Callable[..., None],
    project: str,
    user: str,
    screen: Screen,
    arguments: dict[str, object],
) -> None:
    # Being told to end, or losing the terminal, cleans up as Ctrl-C does.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    try:
        with (
            system_errors_explained(),
            logging_waits(screen.tell_wait),
            Context(Home.from_environment(), Project(project, user), screen.tell) as context,
        ):
            function(context, screen, **arguments)
    except KeyboardInterrupt:
        screen.fail(INTERRUPTION)
        sys.exit(INTERRUPTED)
    except CypherFixError as error:
        screen.fail(str(error))
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C would cut the clean-up short
    raise KeyboardInterrupt


def common_options_last(arguments: list[str]) -> list[str]:
    """Lets the common options stand before the command's name too."""
    end = 0
    while end < len(arguments):
        name, equals, _ = arguments[end].partition("=")
        if name not in ("--project", "--user", "--json"):
            break
        end += 1 if equals or name == "--json" else 2
    return arguments[end:] + arguments[:end]
