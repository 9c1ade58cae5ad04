"""Set `Secure` and `HttpOnly` on the cookies of Flask and Django, in calls and in settings."""

import ast
import re
from collections.abc import Iterator
from functools import partial

from codefix.recipes.cookie_readers import script_doubt
from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, imports
from codefix.recipes.python.imports import ImportedName
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import FUNCTIONS, is_constant, last_name
from codefix.recipes.python.project import Project
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

_BEFORE_FLAGS = 6  # key, value, max_age, expires, path and domain
_SETTINGS = {
    "secure": ("SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE", "REMEMBER_COOKIE_SECURE"),
    "httponly": ("SESSION_COOKIE_HTTPONLY", "REMEMBER_COOKIE_HTTPONLY"),
}
# Under any of these, the site does not work over HTTP. Both frameworks give each a default.
_ONLY_HTTPS = {
    "django": ("SESSION_COOKIE_SECURE", "SECURE_SSL_REDIRECT"),
    "flask": ("SESSION_COOKIE_SECURE",),
}
_NO_HTTPS = "nothing shows that the site is served only over HTTPS; over HTTP the cookie is lost"
_OTHER_SITES = r"\b(flask_cors|corsheaders)\b"


def _find(flag: str, module: Module) -> Iterator[ast.expr]:
    for call in module.calls if _framework(module) else ():
        is_set = last_name(call.func) in ("set_cookie", "set_signed_cookie")
        is_clear = len(call.args) <= _BEFORE_FLAGS and not arguments.is_unpacked(call)
        if is_set and is_clear and _is_on_a_response(module, call):
            given = arguments.keyword(call, flag)
            if not given or is_constant(given.value, False):
                yield call
    for name, value in _settings(module):
        if name in _SETTINGS[flag] and is_constant(value, False):
            yield value


def _framework(module: Module) -> str:
    """Empty if the file uses both, or neither."""
    used = list(filter(module.names.is_imported, _ONLY_HTTPS))
    return used[0] if len(used) == 1 else ""


def _is_on_a_response(module: Module, call: ast.Call) -> bool:
    """A client's cookie jar has a method of the same name, which takes one argument."""
    has_value = arguments.argument(call, 0, "key") and arguments.argument(call, 1, "value")
    if not has_value or not isinstance(call.func, ast.Attribute):
        return False
    maker = module.names.maker(call.func.value)
    return not maker or maker.startswith((_framework(module), "rest_framework.", "werkzeug."))


def _settings(module: Module) -> Iterator[tuple[str, ast.expr]]:
    yield from ((last_name(target), value) for target, value in module.assignments())
    for call in module.calls:
        match call.func:
            case ast.Attribute(ast.Attribute(attr="config"), "update" | "from_mapping"):
                yield from ((one.arg or "", one.value) for one in call.keywords)


def _secure(module: Module, place: ast.expr) -> Rewrite:
    if not isinstance(place, ast.Call):
        return Rewrite([module.source.replace(place, "True")], doubt=_http_doubt(module, place))
    _check_not_chosen(place, "secure")
    project, framework = Project(module.path, module.tree), _framework(module)
    for setting in _ONLY_HTTPS[framework]:
        if project.file_with(rf"\b{setting}([\"']\])? *= *True\b"):
            # The setting itself, so that development over HTTP goes on working.
            settings = _configuration(module, place, framework)
            key = f".{setting}" if framework == "django" else f".config[{_quoted(module, setting)}]"
            splices = arguments.append(module.source, place, f"secure={settings.text}{key}")
            return Rewrite(splices, [settings], [f"It follows `{setting}`."])
    return Rewrite(arguments.append(module.source, place, "secure=True"), doubt=_NO_HTTPS)


def _quoted(module: Module, text: str) -> str:
    return module.quote + text + module.quote


def _configuration(module: Module, call: ast.Call, framework: str) -> ImportedName:
    library, name = (
        ("django.conf", "settings") if framework == "django" else ("flask", "current_app")
    )
    if not isinstance(module.names.scope[call], FUNCTIONS):
        raise UnsureError("the cookie is set outside a function, where no settings may be loaded")
    reference = imports.reference(module, f"{library}.{name}", call)
    is_free = not module.names.bindings(name, call) and not module.names.reads(name, call)
    if reference.statement and is_free:
        return ImportedName(name, f"from {library} import {name}")
    return reference


def _http_doubt(module: Module, value: ast.expr) -> str:
    """The evidence must stand beside the setting, as another block may be for development."""
    names = module.names
    block = names.block(names.statement(value))
    for name, other in _settings(module):
        is_evidence = name in _ONLY_HTTPS["django"] and is_constant(other, True)
        if is_evidence and names.block(names.statement(other)) is block:
            return ""
    return _NO_HTTPS


def _http_only(module: Module, place: ast.expr) -> Rewrite:
    project = Project(module.path, module.tree)
    if path := project.file_with(_OTHER_SITES):
        raise UnsureError(f"{path} lets in scripts from elsewhere, which may read the cookie")
    if not isinstance(place, ast.Call):
        doubt = _session_doubt(module)
        return Rewrite([module.source.replace(place, "True")], doubt=doubt)
    _check_not_chosen(place, "httponly")
    splices = arguments.append(module.source, place, "httponly=True")
    return Rewrite(splices, doubt=_reader_doubt(module, project, place))


def _session_doubt(module: Module) -> str:
    if not any(path.endswith(".html") for path in module.tree.paths):
        return "the site's pages are not in this repository, and their scripts may read the cookie"
    return script_doubt(module, "the session")


def _reader_doubt(module: Module, project: Project, call: ast.Call) -> str:
    """A cookie is for the server if that reads it back, and no script does."""
    key = arguments.argument(call, 0, "key")
    assert key is not None
    values = module.names.assigned(key) if isinstance(key, ast.Name) else [key]
    match values:
        case [ast.Constant(str(name))]:
            spelled = rf"""["']{re.escape(name)}["']|{re.escape(module.source.of(key))}"""
        case _:
            return f"`{module.source.of(key)}` may name a cookie that a script reads"
    if not project.file_with(
        rf"(\.(COOKIES|cookies)(\[|\.get\()|get_signed_cookie\()\s*({spelled})"
    ):
        return f"the server never reads `{name}` back, so it may be meant for a script"
    return script_doubt(module, name)


def _check_not_chosen(call: ast.Call, flag: str) -> None:
    if arguments.keyword(call, flag):
        raise UnsureError(
            f"`{flag}=False` turns the flag off on purpose; decide whether to keep it"
        )


def _has_value(place: ast.expr) -> bool:
    """A call that only empties a cookie gives nothing away."""
    value = arguments.argument(place, 1, "value") if isinstance(place, ast.Call) else None
    return not isinstance(value, ast.Constant) or bool(value.value)


SECURE = PythonRecipe(
    weakness=Weakness.COOKIE_NOT_SECURE,
    looks_for="cookie without `secure`",
    mentions=r"\.set_(signed_)?cookie\(|_COOKIE_SECURE",
    find=partial(_find, "secure"),
    rewrite=_secure,
    reports=lambda module, place: _has_value(place) and not _secure(module, place).doubt,
    keeps_behaviour=False,
    summary=(
        "Marked the cookie `Secure` where the settings allow only HTTPS. Its other flags are as "
        "they were."
    ),
)
HTTP_ONLY = PythonRecipe(
    weakness=Weakness.COOKIE_NOT_HTTPONLY,
    looks_for="cookie without `httponly`",
    mentions=r"\.set_(signed_)?cookie\(|_COOKIE_HTTPONLY",
    find=partial(_find, "httponly"),
    rewrite=_http_only,
    reports=lambda module, place: _has_value(place) and not _http_only(module, place).doubt,
    keeps_behaviour=False,
    summary="Marked the cookie `HttpOnly`. The server reads it, and no script here does.",
)
