"""Turn the verification of TLS certificates back on."""

import ast
import re
from collections.abc import Iterator, Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.tracing import is_always, makers, texts_in
from cypherfix_core.weaknesses import Weakness

_LIBRARIES = ("requests", "httpx")
_METHODS = {"get", "options", "head", "post", "put", "patch", "delete", "request", "send", "stream"}
_UNVERIFIED = "ssl._create_unverified_context"
_HOST = re.compile(r"https://([\w.-]+)(?=[:/?#]|$)")
_PUBLIC = re.compile(
    r"[\w.-]+\.(?!(local(host|domain)?|internal|lan|home|corp|test|svc|arpa)$)[a-z]+"
)
_OWN_SETTINGS = re.compile(r"\b(check_hostname|verify_mode|server_side)\b")


def _find(module: Module) -> Iterator[ast.expr]:
    names = module.names
    for call in module.calls:
        given = arguments.keyword(call, "verify")
        if given and is_constant(given.value, False):
            is_method = isinstance(call.func, ast.Attribute) and call.func.attr in _METHODS
            if names.maker(call.func).startswith(_LIBRARIES) or (
                is_method and _may_be_client(module, getattr(call.func, "value", call))
            ):
                yield call
    for target, value in module.assignments():
        match target, value:
            case ast.Attribute(owner, "verify"), ast.Constant(False) if _may_be_client(
                module, owner
            ):
                yield value
    for node in names.nodes:
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if is_read and isinstance(node, ast.expr) and names.qualified(node) == _UNVERIFIED:
            yield node


def _may_be_client(module: Module, node: ast.expr) -> bool:
    if any(map(module.names.is_imported, _LIBRARIES)):
        return True
    return any(maker.startswith(_LIBRARIES) for maker in makers(module, node))


def _rewrite(module: Module, place: ast.expr) -> Rewrite:
    _check_is_no_choice(module, place)
    doubt = _doubt(module, place)
    if isinstance(place, ast.Constant):
        return Rewrite([module.source.replace(place, "True")], doubt=doubt)
    if isinstance(place, ast.Call) and (given := arguments.keyword(place, "verify")):
        return Rewrite([module.source.replace(given.value, "True")], doubt=doubt)
    call = module.names.parent[place]
    if isinstance(call, ast.Call) and call.func is place and (call.args or call.keywords):
        raise UnsureError(
            f"ssl.create_default_context takes other arguments than {last_name(call)}"
        )
    if setting := _OWN_SETTINGS.search(module.source.text):
        raise UnsureError(f"the file sets `{setting[0]}` itself, so a new context is not enough")
    default = reference(module, "ssl.create_default_context", place)
    return Rewrite([module.source.replace(place, default.text)], [default], doubt=doubt)


def _check_is_no_choice(module: Module, place: ast.expr) -> None:
    """Code that verifies in one case and not in another does so on purpose."""
    for handler in module.names.ancestors(place):
        caught = handler.type if isinstance(handler, ast.ExceptHandler) else None
        if caught and "SSL" in module.source.of(caught):
            raise UnsureError("this retries after a TLS error; remove the retry, or trust the CA")
    test, scope = module.condition(place), module.names.scope
    has_other_case = not isinstance(place, ast.Call) or any(
        scope[call] is scope[place] and ast.dump(call.func) == ast.dump(place.func)
        for call in module.calls
        if not is_constant(getattr(arguments.keyword(call, "verify"), "value", None), False)
    )
    if test and has_other_case:
        raise UnsureError(
            f"verification is off only under the option on line {test.lineno}; "
            "decide whether to keep that"
        )


def _doubt(module: Module, place: ast.expr) -> str:
    """Verifying is harmless only for a server that a public authority can vouch for."""
    holder = module.names.parent[place]
    if isinstance(holder, ast.Assign) and "_create_default_https" in module.source.of(holder):
        return "this sets the context of the whole program; check each server that it reaches"
    own = _address(module, place) if isinstance(place, ast.Call) else None
    addresses = [own] if own else [one for call in module.calls if (one := _address(module, call))]
    for text in (text for one in addresses for text in texts_in(module, one)):
        if (host := _HOST.match(text)) and not _PUBLIC.fullmatch(host[1]):
            return f"no public authority vouches for {host[1]}; pass its CA bundle"
    if addresses and all(is_always(module, one, _starts_with_public_host) for one in addresses):
        return ""
    return (
        "nothing shows which server this reaches; if its certificate is from a public authority, "
        "turn verification on, and otherwise pass its CA bundle"
    )


def _address(module: Module, call: ast.Call) -> ast.expr | None:
    """The URL or host, if the call is a request or opens a connection."""
    verb = last_name(call.func)
    if verb in ("urlopen", "HTTPSConnection"):
        return arguments.argument(call, 0, "url" if verb == "urlopen" else "host")
    is_client = module.names.maker(call.func).startswith(_LIBRARIES)
    if verb in _METHODS and (is_client or arguments.keyword(call, "verify")):
        return arguments.argument(call, int(verb in ("request", "stream")), "url")
    return None


def _starts_with_public_host(_: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Constant(str(text)):
            return bool(_PUBLIC.fullmatch(host[1] if (host := _HOST.match(text)) else text))
        case (
            ast.JoinedStr([start, *_]) | ast.BinOp(start) | ast.Call(ast.Attribute(start, "format"))
        ):
            return [start]
    return False


RECIPE = PythonRecipe(
    weakness=Weakness.TLS_UNVERIFIED,
    looks_for="`verify=False` or unverified SSL context",
    mentions=r"verify\s*=\s*False|_create_unverified_context",
    find=_find,
    reports=lambda module, place: module.condition(place) is None,
    rewrite=_rewrite,
    keeps_behaviour=False,  # a public name may still have a private certificate
    summary=(
        "Turned on the verification of TLS certificates. A server with a self-signed, expired or "
        "mismatched certificate is now refused; for a private authority, pass its CA bundle."
    ),
)
