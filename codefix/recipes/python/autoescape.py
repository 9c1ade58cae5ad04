"""Turn on Jinja's escaping for templates that produce HTML."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, tracing
from codefix.recipes.python.callers import Code, mentions
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.strings import is_literal
from cypherfix_core.weaknesses import Weakness

_CLASSES = ("jinja2.Environment", "jinja2.environment.Environment", "jinja2.Template")
_CLASSES_IN_SANDBOX = ("jinja2.sandbox.SandboxedEnvironment",)
_MARKUP = (".html", ".htm", ".xml")  # what `select_autoescape` escapes by default
_TEMPLATE_SUFFIX = re.compile(r"\.(j2|jinja2?|tmpl|tpl|template|in)$")
_TAG = re.compile(r"</[a-zA-Z]\w*>|<(br|hr|img|input|meta)\b|text/html")
_OPT_OUT = re.compile(r"\|\s*safe\b|\{%[-+]?\s*autoescape\s+[fF]alse")
# Entities are not decoded in a script or a style, and a tag in an expression would be escaped.
_NOT_TEXT = re.compile(
    r"<(script|style)\b[^>]*>(?:(?!</\1).)*?\{\{(?![^}]*\|\s*tojson)|\{[{%][^}]*['\"][^}'\"]*[<&]",
    re.DOTALL | re.IGNORECASE,
)
_INCLUDED = re.compile(r"\{%[-+]?\s*(?:extends|include|import|from)\s+(?:['\"]([^'\"]+))?")


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls_to(*_CLASSES, *_CLASSES_IN_SANDBOX):
        given = arguments.keyword(call, "autoescape")
        if not given or not (
            is_constant(given.value, True) or last_name(given.value) == "select_autoescape"
        ):
            yield call


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    given = arguments.keyword(call, "autoescape")
    if given and not is_constant(given.value, False):
        raise UnsureError("`autoescape` is computed; check what it is for HTML templates")
    if not given and arguments.is_unpacked(call):
        raise UnsureError("`autoescape` may be among the unpacked arguments")
    try:
        is_mixed, doubt = _check_renderings(module, call), ""
    except UnsureError as reason:
        is_mixed, doubt = False, str(reason)
    value, references, notes = "True", [], []
    if is_mixed:
        references = [reference(module, "jinja2.select_autoescape", call.func)]
        value = f"{references[0].text}()"
        notes = ["Template files that do not end in .html, .htm or .xml stay unescaped."]
    splices = (
        [module.source.replace(given.value, value)]
        if given
        else arguments.append(module.source, call, f"autoescape={value}")
    )
    return Rewrite(splices, references, notes, doubt=doubt)


def _check_renderings(module: Module, environment: ast.Call) -> bool:
    """Whether some of its templates are not HTML. Raises unless those that are get plain text."""
    loads = [Code(module, environment)]
    if last_name(environment.func) != "Template":
        loads = list(_method_calls(loads[0], "get_template", "from_string"))
    escaped: dict[str, bool] = {}
    for load in loads:
        for name, text in _templates(load):
            suffix = PurePosixPath(_TEMPLATE_SUFFIX.sub("", name)).suffix
            escaped[name] = suffix in _MARKUP if suffix else bool(_TAG.search(text))
            if escaped[name]:
                _check_template(name or f"the template at {load.where}", text)
                for rendering in _method_calls(load, "render", "render_async", "stream"):
                    _check_values(rendering)
            elif not name:
                raise UnsureError(
                    f"the template at {load.where} is not HTML; escaping would harm it"
                )
    if not any(escaped.values()):
        raise UnsureError("the templates that it is seen to load are not HTML, or there are none")
    is_mixed = not all(escaped.values())
    if is_mixed and any(
        name and is_html != name.endswith(_MARKUP) for name, is_html in escaped.items()
    ):
        raise UnsureError("it loads both HTML and other templates, with like file extensions")
    return is_mixed


def _method_calls(made: Code, *methods: str) -> Iterator[Code]:
    """The calls of these methods on an object. Raises if anything else is done with it."""
    module, node = made
    uses: Sequence[Code | None] = [made]
    match module.names.parent[node]:
        case ast.Assign([ast.Name() as target]):
            uses = list(mentions(module, target, target.id))
    for use in uses:
        call = use and use.module.names.parent.get(use.module.names.parent[use.node])
        if not (use and isinstance(call, ast.Call) and last_name(call.func) in methods):
            raise UnsureError(f"what is rendered cannot be followed from {(use or made).where}")
        yield Code(use.module, call)


def _templates(load: Code) -> Iterator[tuple[str, str]]:
    """The name and text of what a call loads, and of what that includes. A string has no name."""
    module, call = load
    given = getattr(call, "args", [])
    if not given or not tracing.is_always(module, given[0], lambda _, one: is_literal(one)):
        raise UnsureError(f"nothing shows which template is loaded at {load.where}")
    texts = list(tracing.texts_in(module, given[0]))
    queue, seen = texts, set[str]()
    if last_name(call) != "get_template":
        yield from (("", text) for text in texts)
        queue = [name for text in texts for name in _INCLUDED.findall(text)]
    while queue:
        seen.add(name := queue.pop())
        paths = [path for path in module.tree.paths if f"/{path}".endswith(f"/{name}")]
        if not paths:
            raise UnsureError(f"a template that {load.where} loads is not in the repository")
        text = "\n".join((module.tree.read(path) or b"").decode("latin-1") for path in paths)
        yield name, text
        queue += set(_INCLUDED.findall(text)) - seen


def _check_template(name: str, text: str) -> None:
    if _OPT_OUT.search(text):
        raise UnsureError(f"{name} marks a value as safe, which escaping would not reach")
    if _NOT_TEXT.search(text):
        raise UnsureError(f"{name} builds HTML in an expression, or puts a value into a script")


def _check_values(rendering: Code) -> None:
    module, call = rendering
    assert isinstance(call, ast.Call)
    for value in (*call.args, *(one.value for one in call.keywords)):
        if not tracing.is_always(module, value, _is_text):
            raise UnsureError(
                f"nothing shows that `{ast.unparse(value)[:40]}` at {rendering.where} is plain "
                "text; mark it with `|safe` if it is HTML already, or `|tojson` if it is JSON"
            )


def _is_text(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Constant(value):
            return not re.search(r"""[<>"]|&#?\w+;""", str(value))
        case ast.Dict(values=items) | ast.List(items) | ast.Tuple(items) | ast.JoinedStr(items):
            return items
    return tracing.is_number(module, node) or tracing.is_request(module, node)


RECIPE = PythonRecipe(
    weakness=Weakness.AUTOESCAPE_OFF,
    looks_for="Jinja environment without `autoescape`",
    mentions="jinja2",
    find=_find,
    reports=lambda *_: False,  # many environments render no HTML
    rewrite=_rewrite,
    keeps_behaviour=False,  # a value may be HTML already
    summary=(
        "Turned on Jinja's autoescaping. A value that is meant to hold HTML now shows as text, "
        "until it is marked with `|safe` or `Markup`."
    ),
)
