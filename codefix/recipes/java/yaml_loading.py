"""Let SnakeYAML 1 build only plain data, and no class that a document names."""

import re

from tree_sitter import Node

from codefix.recipes.interface import UnsureError
from codefix.recipes.java.names import call_on, declared_type, method
from codefix.recipes.java.source import JavaSource
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import arguments, field, line, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_LIBRARY = "org.yaml:snakeyaml"
_SAFE = "org.yaml.snakeyaml.constructor.SafeConstructor"
_OPTIONS = "org.yaml.snakeyaml.LoaderOptions"
_TAKES_OPTIONS = (1, 26)  # and from 2.0 on, needs them
_PLAIN_TYPES = {"Map", "HashMap", "LinkedHashMap", "List", "ArrayList", "Object", "String"}
_PLAIN_TYPES |= {"Integer", "Long", "Double", "Boolean"}
_CLASS_TAG = r"!!(?:\w+\.)+\w+"


def _find(source: JavaSource) -> list[Node]:
    made = source.names.created("org.yaml.snakeyaml.Yaml")
    return [one for one in made if not arguments(one) and _loads(source, one)]


def _loads(source: JavaSource, made: Node) -> list[Node]:
    variable = source.names.holder(made)
    calls = map(call_on, source.names.reads(variable) if variable else [made])
    return [call for call in calls if call and method(call).startswith("load")]


def _rewrite(source: JavaSource, made: Node) -> Rewrite:
    version = source.build.version(_LIBRARY)
    if not version:
        raise UnsureError("the build states no version of SnakeYAML; from 2.0 on, this is safe")
    if version >= (2,):
        raise UnsureError("SnakeYAML 2 builds no class that a document names; dismiss it")
    types = [_SAFE, _OPTIONS] if version >= _TAKES_OPTIONS else [_SAFE]
    given = "".join(f"(new {source.name_for(one)}" for one in types) + "()" + ")" * len(types)
    splice = source.replace(field(made, "arguments") or made, given)
    return Rewrite([splice], types, doubt=_doubt(source, made))


def _loads_input(source: JavaSource, made: Node) -> bool:
    documents = (one for call in _loads(source, made) for one in arguments(call)[:1])
    return not all(map(source.is_own_file, documents)) and bool(_rewrite(source, made))


def _doubt(source: JavaSource, made: Node) -> str:
    try:
        direct = call_on(made)
        calls = [direct] if direct else list(source.calls_on(source.local(made, "loader")))
    except UnsureError as reason:
        return str(reason)
    for call in calls:
        if method(call) != "load" or not _wants_plain_data(source, call):
            return f"line {line(call)} does not show that it wants only maps, lists and scalars"
    for tag, path in source.search(_CLASS_TAG, (".yml", ".yaml")).items():
        return f"{path} has the tag `{tag}`, which would no longer load"
    for path in source.search(r"(?i)yaml(\(\))?\.dump(All)?\(", (".java",)).values():
        return f"{path} writes YAML, which names the class of any object in it"
    return ""


def _wants_plain_data(source: JavaSource, call: Node) -> bool:
    parent = call.parent
    assert parent
    if parent.type == "expression_statement":
        return True
    variable = source.names.holder(call)
    wanted = field(parent, "type") or (declared_type(variable) if variable else None)
    words = re.findall(r"\w+(?![\w.])", text(wanted))
    return bool(words) and words[0] != "Object" and _PLAIN_TYPES.issuperset(words)


RECIPE = Rewriter(
    source=JavaSource,
    weakness=Weakness.UNSAFE_YAML,
    looks_for="`new Yaml()` that loads a document",
    mentions=r"snakeyaml",
    find=_find,
    related=_loads,
    reports=_loads_input,
    rewrite=_rewrite,
    keeps_behaviour=False,
    severity=Severity.HIGH,
    summary="Gave SnakeYAML a `SafeConstructor`. A document that names a Java class is refused.",
)
