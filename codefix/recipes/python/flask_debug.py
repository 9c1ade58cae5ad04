"""Turn off Flask's debug mode, whose debugger runs any code that a visitor sends."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.tracing import makers
from cypherfix_core.weaknesses import Weakness

_FRAMEWORKS = ("flask", "connexion.", "dash.", "quart.")
_SERVERS = "gunicorn|uwsgi|waitress-serve|uvicorn|hypercorn"
_START_FILES = ("Dockerfile", "Containerfile", "Procfile", ".sh", ".service", ".yml", ".yaml")


def _find(module: Module) -> Iterator[ast.expr]:
    for call in module.calls:
        given = arguments.keyword(call, "debug")
        is_on = given is not None and is_constant(given.value, True)
        match call.func:
            case ast.Attribute(owner, "run") if is_on and _is_application(module, owner):
                yield call
    for target, value in module.assignments():
        match target:
            case ast.Attribute(value=owner, attr="debug") | ast.Subscript(
                ast.Attribute(owner, "config"), ast.Constant("DEBUG")
            ) if is_constant(value, True) and _is_application(module, owner):
                yield value


def _is_application(module: Module, node: ast.expr) -> bool:
    return any(maker.startswith(_FRAMEWORKS) for maker in makers(module, node))


def _rewrite(module: Module, place: ast.expr) -> Rewrite:
    if test := module.condition(place):
        raise UnsureError(
            f"debug mode is on only under the option on line {test.lineno}; "
            "decide whether to keep that"
        )
    for call in module.calls:
        forced = arguments.keyword(call, "use_debugger")
        if forced and not is_constant(forced.value, False):
            raise UnsureError(f"`use_debugger` on line {forced.lineno} would keep the debugger on")
    given = arguments.keyword(place, "debug") if isinstance(place, ast.Call) else None
    doubt = ""
    if given and (path := _served_by(module)):
        doubt = (
            f"{path} starts the application with a production server, so `run` may serve only "
            "development, which would lose its reloader"
        )
    splice = module.source.replace(given.value if given else place, "False")
    return Rewrite([splice], doubt=doubt)


def _served_by(module: Module) -> str | None:
    """A file with a command such as `gunicorn app:app` for this module."""
    name = re.escape(PurePosixPath(module.path).stem)
    commands = module.search(rf"\b({_SERVERS})\b.*\b{name}:\w", _START_FILES)
    return next(iter(commands.values()), None)


RECIPE = PythonRecipe(
    weakness=Weakness.DEBUG_MODE,
    looks_for="Flask application with `debug=True`",
    mentions=r"(?i)debug\W*=\s*True",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Turned off debug mode, and with it the interactive debugger and the reloader. "
        "`flask run --debug` brings both back for development."
    ),
)
