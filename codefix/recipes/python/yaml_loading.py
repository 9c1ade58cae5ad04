"""Load YAML with the safe loader, which builds plain data and never arbitrary objects."""

import ast
import re
from collections.abc import Iterator, Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments, stored
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.tracing import is_always
from cypherfix_core.weaknesses import Weakness

_FUNCTIONS = [f"yaml.{how}load{what}" for how in ("", "unsafe_", "full_") for what in ("", "_all")]
_UNSAFE = {"Loader", "UnsafeLoader", "FullLoader"}
_UNSAFE_IN_C = {f"C{name}" for name in _UNSAFE}
_TAG = re.compile(r"^%TAG|(^|[\s,[{])!(?!!(str|int|float|bool|map|seq|set|binary)\b)[!<\w]", re.M)
_NO_EVIDENCE = (
    "nothing shows who writes this YAML; if it never holds Python's tags, use the safe loader"
)
_REGISTRATION = (
    r"^(?!.*Safe)(.*\b(yaml|C?(Full|Unsafe)?Loader|loader)\.|[ \t]*|class .*\()"
    r"(add_(multi_)?constructor\(|add_(implicit|path)_resolver\(|YAMLObject\b)"
)


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls_to(*_FUNCTIONS):
        loader = arguments.argument(call, 1, "Loader")
        if loader is None or last_name(loader) not in ("SafeLoader", "CSafeLoader"):
            yield call


def _loader_classes(module: Module, call: ast.Call) -> set[str]:
    loader = arguments.argument(call, 1, "Loader")
    origins = module.names.origins(loader) if loader else set()
    return {origin.rpartition(".")[2] for origin in origins if origin.startswith("yaml.")}


def _is_unsafe(module: Module, call: ast.Call) -> bool:
    if arguments.argument(call, 1, "Loader") is None:
        return not arguments.is_unpacked(call)
    return bool(_loader_classes(module, call) & (_UNSAFE | _UNSAFE_IN_C))


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    source, names = module.source, module.names
    if arguments.is_unpacked(call):
        raise UnsureError("the loader may be among the unpacked arguments")
    loader = arguments.argument(call, 1, "Loader")
    classes = _loader_classes(module, call)
    if classes and classes <= {"BaseLoader", "CBaseLoader", "SafeLoader", "CSafeLoader"}:
        raise UnsureError("this loader already builds only plain data; dismiss the finding")
    if loader and not (classes and classes <= _UNSAFE | _UNSAFE_IN_C):
        name = last_name(loader)
        raise UnsureError(f"`{name}` is the project's own loader; base it on yaml.SafeLoader")
    _check_tags(module)
    data = arguments.argument(call, 0, "stream")
    doubt = _doubt(module, data) if data else _NO_EVIDENCE
    if loader and classes <= _UNSAFE_IN_C:
        safe = reference(module, "yaml.CSafeLoader", loader)
        return Rewrite([source.replace(loader, safe.text)], [safe], doubt=doubt)
    many = names.qualified(call.func).endswith("_all")
    safe = reference(module, "yaml.safe_load_all" if many else "yaml.safe_load", call.func)
    splices = [source.replace(call.func, safe.text)]
    if loader:
        splices.append(arguments.remove(source, call, arguments.keyword(call, "Loader") or loader))
    return Rewrite(splices, [safe], doubt=doubt)


def _doubt(module: Module, data: ast.expr) -> str:
    """Who writes the data: it needs a writer of plain YAML, and the product none of objects."""
    for peer in filter(None, module.mentioning("yaml")):
        for call in peer.calls_to("yaml.dump", "yaml.dump_all"):
            if not _dumps_plainly(peer, call):
                return (
                    f"`yaml.dump` at {peer.path}:{call.lineno} may write Python's tags, as it does "
                    "for a tuple or an object; use yaml.safe_dump there first"
                )
    return "" if is_always(module, data, _is_plain) else _NO_EVIDENCE


def _is_plain(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    """Accepts plain YAML, and a file that the repository holds or writes as such."""
    if path := stored.file_read(module, node):
        names = stored.file_names(module, path)
        return bool(names) and all(_is_plain_file(module, name) for name in names)
    match node:
        case ast.Constant(str(text)):
            return not _TAG.search(text)
        case ast.Call(ast.Attribute(inner, "read" | "decode" | "strip")):
            return [inner]
    return _dumps_plainly(module, node)


def _is_plain_file(module: Module, name: str) -> bool:
    shown = [not _TAG.search(text) for text in stored.contents(module, name)]
    shown += [is_always(*code, _dumps_plainly) for code in stored.written_to(module, name)]
    return bool(shown) and all(shown)


def _dumps_plainly(module: Module, node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = module.names.qualified(node.func)
    if name in ("yaml.dump", "yaml.dump_all"):
        dumper = arguments.keyword(node, "Dumper")
        is_safe = dumper is not None and last_name(dumper.value).endswith("SafeDumper")
        return is_safe or (bool(node.args) and stored.is_plain_data(module, node.args[0]))
    return name in ("yaml.safe_dump", "yaml.safe_dump_all", "json.dump", "json.dumps")


def _check_tags(module: Module) -> None:
    """Tags are registered for the whole program, on loaders other than the safe one."""
    if "!!python/" in module.source.text:
        raise UnsureError("this file uses !!python/ tags, which the safe loader refuses")
    for path in module.search("!!python/", (".yaml", ".yml")).values():
        raise UnsureError(f"{path} uses !!python/ tags, which the safe loader refuses")
    for path in module.search(_REGISTRATION).values():
        raise UnsureError(f"{path} registers custom tags; register them on yaml.SafeLoader first")


RECIPE = PythonRecipe(
    weakness=Weakness.UNSAFE_YAML,
    looks_for="unsafe call to PyYAML",
    mentions="yaml",
    find=_find,
    reports=_is_unsafe,
    rewrite=_rewrite,
    keeps_behaviour=False,  # whoever writes the data may use Python's tags
    summary=(
        "Loaded YAML with the safe loader. Plain data loads as before; "
        "a document with `!!python/` tags now raises ConstructorError."
    ),
)
