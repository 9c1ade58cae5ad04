"""Turn on Jinja's escaping for templates that produce HTML."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.evidence import texts
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name, words
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

_CLASSES = ("jinja2.Environment", "jinja2.environment.Environment", "jinja2.Template")
_CLASSES_IN_SANDBOX = ("jinja2.sandbox.SandboxedEnvironment",)
_MARKUP = (".html", ".htm", ".xml")  # what `select_autoescape` escapes by default
_TEMPLATE_SUFFIX = re.compile(r"\.(j2|jinja2?|tmpl|tpl|template|in)$")
_SHORT_FILE_LINES = 200
_TAG = re.compile(r"</[a-zA-Z]\w*>|<(br|hr|img|input|meta)\b|text/html")
_OPT_OUT = re.compile(r"\|\s*safe\b|\{%[-+]?\s*autoescape\s+[fF]alse|\bMarkup\(")
_ESCAPERS = ("html.escape", "cgi.escape", "xml.sax.saxutils.escape")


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
    templates = set(_templates(module, call))
    markup = {name for name in templates if _is_markup(module, name)}
    if templates and not markup:
        example = min(templates)
        raise UnsureError(
            f"its templates, such as {example}, are not HTML; escaping would harm them"
        )
    if not templates and not _is_near_html(module, call):
        raise UnsureError("its templates may be text that is not HTML, which escaping would harm")
    if any(map(_OPT_OUT.search, [module.source.text, *(_text_of(module, one) for one in markup)])):
        raise UnsureError("a value is marked as safe, which escaping would not reach")
    for escaping in module.calls_to(*_ESCAPERS):
        raise UnsureError(f"line {escaping.lineno} escapes a value, which would be escaped twice")
    value, references, notes = "True", [], []
    if markup != templates:
        if not all(name.endswith(_MARKUP) for name in markup):
            raise UnsureError("it loads both HTML and other templates, with like file extensions")
        references = [reference(module, "jinja2.select_autoescape", call.func)]
        value = f"{references[0].text}()"
        notes = ["Template files that do not end in .html, .htm or .xml stay unescaped."]
    if given:
        return Rewrite([module.source.replace(given.value, value)], references, notes)
    return Rewrite(arguments.append(module.source, call, f"autoescape={value}"), references, notes)


def _templates(module: Module, environment: ast.Call) -> Iterator[str]:
    """The templates that the file asks for by name, and those in its loader's folder."""
    for call in module.calls:
        if last_name(call.func) == "get_template" and call.args:
            yield from (name for name in texts(module.names, call.args[0]) if "." in name)
    if loader := arguments.keyword(environment, "loader"):
        folders = [PurePosixPath(text).name for text in texts(module.names, loader.value)]
        if last_name(loader.value) == "PackageLoader":
            folders = folders[1:] or ["templates"]
        inside = [path for path in module.tree.paths if set(folders) & set(path.split("/")[:-1])]
        home = module.path.rpartition("/")[0]
        nearby = [path for path in inside if path.startswith(home)] or inside
        yield from (path for path in nearby if not path.endswith((".py", ".css", ".png", ".ico")))


def _is_markup(module: Module, template: str) -> bool:
    name = _TEMPLATE_SUFFIX.sub("", template)
    if PurePosixPath(name).suffix:
        return name.endswith(_MARKUP)
    return bool(_TAG.search(_text_of(module, template)))


def _text_of(module: Module, template: str) -> str:
    """Returns the text of every file that the template's name could mean."""
    paths = (path for path in module.tree.paths if f"/{path}".endswith(f"/{template}"))
    return "\n".join((module.tree.read(path) or b"").decode("latin-1") for path in paths)


def _is_near_html(module: Module, call: ast.Call) -> bool:
    """With no template to look at, go by the code: in a long file, by this function alone."""
    source, scope = module.source, module.names.scope[call]
    is_long = len(source.lines) > _SHORT_FILE_LINES
    nearby = source.of(scope) if is_long and isinstance(scope, ast.stmt) else source.text
    return "html" in words(nearby) or bool(_TAG.search(nearby))


RECIPE = PythonRecipe(
    weakness=Weakness.AUTOESCAPE_OFF,
    looks_for="Jinja environment without `autoescape`",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=False,  # a value may be HTML already
    summary=(
        "Turned on Jinja's autoescaping. A value that is meant to hold HTML now shows as text, "
        "until it is marked with `|safe` or `Markup`."
    ),
)
