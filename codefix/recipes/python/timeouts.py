"""Give an HTTP request a timeout."""

import ast
import re
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.evidence import texts
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

SECONDS = 30

_VERBS = {"get", "options", "head", "post", "put", "patch", "delete", "request"}
_FUNCTIONS = {f"{library}.{verb}" for library in ("requests", "requests.api") for verb in _VERBS}
_SESSIONS = {"requests.Session", "requests.session", "requests.sessions.Session"}
_LONG_POLL = re.compile(r"(?:^|[?&])(timeout|wait|watch)(?:=|$)")


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls:
        given = arguments.keyword(call, "timeout")
        if given is None:
            if _waits_for_ever(module, call):
                yield call
        elif is_constant(given.value, None) and (
            _waits_for_ever(module, call) or module.names.maker(call).startswith("httpx.")
        ):
            yield call


def _waits_for_ever(module: Module, call: ast.Call) -> bool:
    """Whether the call has no timeout by default."""
    names = module.names
    name = names.qualified(call.func)
    match call.func:
        case ast.Attribute(value=ast.Name() | ast.Attribute() as session, attr=verb) if not name:
            if verb not in _VERBS or names.maker(session) not in _SESSIONS:
                return False
            # A session's headers and cookies have a `get` too, and so may its responses.
            made = (
                names.assigned(session)
                if isinstance(session, ast.Name)
                else names.fields.get(last_name(session), [])
            )
            return any(names.qualified(getattr(one, "func", one)) in _SESSIONS for one in made)
    return name in _FUNCTIONS or (name == "urllib.request.urlopen" and len(call.args) < 3)


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    for asked in filter(None, map(_LONG_POLL.search, texts(module.names, call))):
        raise UnsureError(f"`{asked[1]}` asks the server to wait; choose a timeout beyond that")
    if given := arguments.keyword(call, "timeout"):
        streams = arguments.keyword(call, "stream")
        if last_name(call.func) == "stream" or (streams and not is_constant(streams.value, False)):
            raise UnsureError("the timeout of this stream is off on purpose; it may idle for long")
        return Rewrite([module.source.replace(given.value, str(SECONDS))])
    for unpacked in (one.value for one in call.keywords if one.arg is None):
        name = last_name(unpacked) or "kwargs"
        raise UnsureError(f"`**{name}` may already hold a timeout; set a default where it is built")
    return Rewrite(arguments.append(module.source, call, f"timeout={SECONDS}"))


RECIPE = PythonRecipe(
    weakness=Weakness.NO_TIMEOUT,
    looks_for="HTTP request without a timeout",
    mentions=r"\b(requests|httpx|urlopen)\b",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        f"Gave each request a timeout of {SECONDS} seconds. A server that stays silent for longer "
        "now raises a timeout error; raise the limit for a call that is meant to wait."
    ),
)
