"""Load YAML with the safe loader, which builds plain data and never arbitrary objects."""

import ast
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from cypherfix_core.weaknesses import Weakness

_FUNCTIONS = [f"yaml.{how}load{what}" for how in ("", "unsafe_", "full_") for what in ("", "_all")]
_UNSAFE = {"Loader", "UnsafeLoader", "FullLoader"}
_UNSAFE_IN_C = {f"C{name}" for name in _UNSAFE}
_REGISTRATION = (
    r"^(?!.*Safe)(.*\b(yaml|C?(Full|Unsafe)?Loader|loader)\.|[ \t]*|class .*\()"
    r"(add_(multi_)?constructor\(|add_(implicit|path)_resolver\(|YAMLObject\b)"
)


def _find(module: Module) -> Iterator[ast.Call]:
    for call in module.calls_to(*_FUNCTIONS):
        loader = arguments.argument(call, 1, "Loader")
        if loader is None or last_name(loader) not in ("SafeLoader", "CSafeLoader"):
            yield call


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    source, names = module.source, module.names
    if arguments.is_unpacked(call):
        raise UnsureError("the loader may be among the unpacked arguments")
    loader = arguments.argument(call, 1, "Loader")
    origins = names.origins(loader) if loader else set()
    classes = {origin.rpartition(".")[2] for origin in origins if origin.startswith("yaml.")}
    if classes and classes <= {"BaseLoader", "CBaseLoader", "SafeLoader", "CSafeLoader"}:
        raise UnsureError("this loader already builds only plain data; dismiss the finding")
    if loader and not (classes and classes <= _UNSAFE | _UNSAFE_IN_C):
        name = last_name(loader)
        raise UnsureError(f"`{name}` is the project's own loader; base it on yaml.SafeLoader")
    _check_tags(module)
    notes = []
    if module.calls_to("yaml.dump", "yaml.dump_all"):
        notes.append("This file also calls `yaml.dump`, which writes such tags, even for tuples.")
    if loader and classes <= _UNSAFE_IN_C:
        safe = reference(module, "yaml.CSafeLoader", loader)
        return Rewrite([source.replace(loader, safe.text)], [safe], notes)
    many = names.qualified(call.func).endswith("_all")
    safe = reference(module, "yaml.safe_load_all" if many else "yaml.safe_load", call.func)
    splices = [source.replace(call.func, safe.text)]
    if loader:
        splices.append(arguments.remove(source, call, arguments.keyword(call, "Loader") or loader))
    return Rewrite(splices, [safe], notes)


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
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=False,  # whoever writes the data may use Python's tags
    summary=(
        "Loaded YAML with the safe loader. Plain data loads as before; "
        "a document with `!!python/` tags now raises ConstructorError."
    ),
)
