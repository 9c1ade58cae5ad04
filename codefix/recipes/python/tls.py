"""Turn the verification of TLS certificates back on."""

import ast
import re
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.evidence import texts
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name, words
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

_LIBRARIES = ("requests", "httpx")
_METHODS = {"get", "options", "head", "post", "put", "patch", "delete", "request", "send", "stream"}
_OPTIONS = {"verify", "verification", "insecure", "unverified", "validate", "cert", "certs"}
_OPTIONS |= {"certificate", "noverify", "ssl", "tls", "ca", "cafile", "signed"}
_UNVERIFIED = "ssl._create_unverified_context"
_UNNAMED_HOST = re.compile(r"https://(localhost|\d+(\.\d+){3})(?![\w.-])")
_OWN_SETTINGS = re.compile(r"\b(check_hostname|verify_mode|server_side)\b")


def _find(module: Module) -> Iterator[ast.expr]:
    names = module.names
    for call in module.calls:
        given = arguments.keyword(call, "verify")
        if given and is_constant(given.value, False):
            is_method = isinstance(call.func, ast.Attribute) and call.func.attr in _METHODS
            if _is_client(module, call.func, by_name=is_method):
                yield call
    for target, value in module.assignments():
        match target, value:
            case ast.Attribute(owner, "verify"), ast.Constant(False) if _is_client(module, owner):
                yield value
    for node in names.nodes:
        is_read = isinstance(getattr(node, "ctx", None), ast.Load)
        if is_read and isinstance(node, ast.expr) and names.qualified(node) == _UNVERIFIED:
            yield node


def _is_client(module: Module, node: ast.expr, *, by_name: bool = True) -> bool:
    if module.names.maker(node).partition(".")[0] in _LIBRARIES:
        return True
    imported = any(map(module.names.is_imported, _LIBRARIES))
    return by_name and (imported or "session" in words(module.source.of(node)))


def _rewrite(module: Module, place: ast.expr) -> Rewrite:
    if module.is_opted_into(place, _OPTIONS):
        raise UnsureError("verification is off only under an option; decide whether to keep that")
    for handler in module.names.ancestors(place):
        caught = handler.type if isinstance(handler, ast.ExceptHandler) else None
        if caught and "ssl" in words(module.source.of(caught)):
            raise UnsureError("this retries after a TLS error; remove the retry, or trust the CA")
    if isinstance(place, ast.Constant):
        return Rewrite([module.source.replace(place, "True")])
    if isinstance(place, ast.Call) and (given := arguments.keyword(place, "verify")):
        for host in filter(None, map(_UNNAMED_HOST.match, texts(module.names, place))):
            raise UnsureError(f"no public authority vouches for {host[1]}; pass its CA bundle")
        return Rewrite([module.source.replace(given.value, "True")])
    call = module.names.parent[place]
    if isinstance(call, ast.Call) and call.func is place and (call.args or call.keywords):
        raise UnsureError(
            f"ssl.create_default_context takes other arguments than {last_name(call)}"
        )
    if setting := _OWN_SETTINGS.search(module.source.text):
        raise UnsureError(f"the file sets `{setting[0]}` itself, so a new context is not enough")
    default = reference(module, "ssl.create_default_context", place)
    return Rewrite([module.source.replace(place, default.text)], [default])


RECIPE = PythonRecipe(
    weakness=Weakness.TLS_UNVERIFIED,
    looks_for="`verify=False` or unverified SSL context",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary=(
        "Turned on the verification of TLS certificates. A server with a self-signed, expired or "
        "mismatched certificate is now refused; for a private authority, pass its CA bundle."
    ),
)
