"""Stop an XML parser from reading the files and addresses that a document names."""

import ast
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, imports
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name
from codefix.recipes.python.outside import comes_from_outside
from codefix.recipes.python.project import Project
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.tracing import trail
from cypherfix_core.weaknesses import Weakness

_HAS_INTERNAL = (5,)  # from this lxml, `resolve_entities` may be "internal"
# The lxml from which each resolves only internal entities by default.
_LXML = {
    "lxml.etree.XMLParser": _HAS_INTERNAL,
    "lxml.etree.ETCompatXMLParser": (6, 1),
    "lxml.etree.iterparse": (6, 1),
}
_PARSING = {"parse", "parseString", "fromstring", "XML", "iterparse", "feed"}
_DEFUSED = {
    f"xml.{ours}.{function}": f"defusedxml.{theirs}.{function}"
    for ours, theirs, functions in (
        ("etree.ElementTree", "ElementTree", "parse fromstring XML"),
        ("dom.minidom", "minidom", "parse parseString"),
    )
    for function in functions.split()
}
_EXTERNAL = ("xml.sax.handler.feature_external_ges", "xml.sax.handler.feature_external_pes")
_DOCUMENTS = (".xml", ".dtd", ".xsl", ".xslt", ".svg", ".py")


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls:
        name = module.names.qualified(call.func)
        is_plain = name in _DEFUSED and len(call.args) == 1 and not call.keywords
        if is_plain or (name in _LXML and _resolves_entities(module, call, name)):
            yield call
        elif last_name(call.func) == "setFeature":
            match call.args:
                case [feature, ast.Constant(True | 1)]:
                    if module.names.qualified(feature) in _EXTERNAL:
                        yield call


def _resolves_entities(module: Module, call: ast.Call, name: str) -> bool:
    if given := arguments.keyword(call, "resolve_entities"):
        return is_constant(given.value, True)
    oldest = Project(module.path, module.tree).oldest("lxml")
    return not arguments.is_unpacked(call) and (oldest or ()) < _LXML[name]


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    project, name = Project(module.path, module.tree), module.names.qualified(call.func)
    if name in _DEFUSED:
        if project.oldest("defusedxml") is None:
            raise UnsureError(
                "the fix needs defusedxml, which the project does not depend on",
                f"Add defusedxml to the project's dependencies, and call `{_DEFUSED[name]}`.",
            )
        reference = imports.reference(module, _DEFUSED[name], call.func)
        splices = [module.source.replace(call.func, reference.text)]
        return Rewrite(splices, [reference], doubt=_doubt(module, call))
    if name not in _LXML:
        return Rewrite([module.source.replace(call.args[1], "False")], doubt=_doubt(module, call))
    for option in ("load_dtd", "dtd_validation", "attribute_defaults"):
        if (given := arguments.keyword(call, option)) and not is_constant(given.value, False):
            raise UnsureError(f"`{option}` shows that documents rely on a DTD; give it a resolver")
    value = f"{module.quote}internal{module.quote}"  # with `False`, their text is silently lost
    if given := arguments.keyword(call, "resolve_entities"):
        splices = [module.source.replace(given.value, value)]
    else:
        splices = arguments.append(module.source, call, f"resolve_entities={value}")
    if (project.oldest("lxml") or ()) < _HAS_INTERNAL:
        return Rewrite(splices, doubt="the fix needs lxml 5 or later; require that first")
    return Rewrite(splices, doubt=_doubt(module, call))


def _doubt(module: Module, place: ast.Call) -> str:
    """The project's own documents may be put together from entities. An outsider's may not."""
    for path in module.search(r"<!ENTITY\b", _DOCUMENTS).values():
        return f"{path} declares an entity, so legitimate documents may do so too"
    parsings = _parsings(module, place)
    if parsings and all(comes_from_outside(module, one.args[0]) for one in parsings):
        return ""
    return "nothing shows where the documents come from, and trusted ones may use entities"


def _parsings(module: Module, place: ast.Call) -> list[ast.Call]:
    """The calls that give a document to the parser."""
    calls = [one for one in module.calls if last_name(one.func) in _PARSING and one.args]
    if place in calls:
        return [place]
    is_setting = isinstance(place.func, ast.Attribute) and place.func.attr == "setFeature"
    made = _calls_behind(module, _receivers(place)) if is_setting else {place}
    return [
        call
        for call in calls
        if made & _calls_behind(module, [*_receivers(call), arguments.argument(call, 1, "parser")])
    ]


def _receivers(call: ast.Call) -> list[ast.expr | None]:
    return [call.func.value] if isinstance(call.func, ast.Attribute) else []


def _calls_behind(module: Module, values: list[ast.expr | None]) -> set[ast.Call]:
    nodes = (code.node for value in values if value for code in trail(module, value))
    return {node for node in nodes if isinstance(node, ast.Call)}


def _lxml_parsings(module: Module, place: ast.Call) -> list[ast.Call]:
    """Bandit reports the standard library's parsing whatever the parser's settings are."""
    return _parsings(module, place) if module.names.qualified(place.func) in _LXML else []


def _is_flaw(module: Module, call: ast.Call) -> bool:
    """The standard library reads no file unless it is told to, and the lxml in use may not."""
    is_asked = last_name(call.func) == "setFeature" or arguments.keyword(call, "resolve_entities")
    return bool(is_asked) and not _rewrite(module, call).doubt


RECIPE = PythonRecipe(
    weakness=Weakness.XXE,
    looks_for="XML parser that resolves entities",
    mentions=r"\bl?xml\b",
    find=_find,
    related=_lxml_parsings,
    rewrite=_rewrite,
    reports=_is_flaw,
    keeps_behaviour=False,
    summary=(
        "Stopped the XML parser from resolving external entities in documents that come from "
        "outside. No shipped file declares an entity."
    ),
)
