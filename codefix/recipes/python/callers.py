"""Finds what an imported name means in the repository, and who calls a function."""

import ast
import io
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name

Function = ast.FunctionDef | ast.AsyncFunctionDef

_COMMON_METHODS = {name for kind in (str, list, dict, set, io.StringIO) for name in dir(kind)}
_TRANSPARENT = {"staticmethod", "classmethod", "cache", "lru_cache"}


class Code(NamedTuple):
    """A node, and the file that it is in."""

    module: Module
    node: ast.AST

    @property
    def where(self) -> str:
        return f"{self.module.path}:{getattr(self.node, 'lineno', 1)}"


def definitions(module: Module, node: ast.expr, hops: int = 4) -> list[Code]:
    """What binds a name or a dotted name in the repository, through its imports."""
    if dotted := module.names.qualified(node):
        return _imported(module, dotted, hops)
    if isinstance(node, ast.Name):
        return [Code(module, one) for one in module.names.bindings(node.id, node)]
    return []


def _imported(module: Module, dotted: str, hops: int) -> list[Code]:
    package, _, name = dotted.lstrip(".").rpartition(".")
    if not hops or (owner := _module_named(module, package, dotted.startswith("."))) is None:
        return []
    found = []
    for binding in owner.names.bindings(name, owner.names.root):
        if isinstance(binding, ast.alias):
            found += _imported(owner, owner.names.imports[binding], hops - 1)
        else:
            found.append(Code(owner, binding))
    return found


def _module_named(importer: Module, package: str, is_relative: bool) -> Module | None:
    """Looks from the importer's folder upwards, and then in `src`."""
    folders = [*PurePosixPath(importer.path).parents, PurePosixPath("src")]
    for folder in folders if package or is_relative else ():
        stem = folder.joinpath(*package.split("."))
        for path in (f"{stem}.py", str(stem / "__init__.py"))[not package :]:
            if path in importer.shipped and (is_relative or path != importer.path):
                return importer.peer(path)
    return None


def mentions(module: Module, binding: ast.AST, name: str) -> Iterator[Code | None]:
    """Each use of a function, class or variable. None stands for a file that does not parse."""
    is_global = module.names.scope[binding] is module.names.root
    for peer in module.mentioning(name) if is_global else [module]:
        if peer is None:
            yield None
            continue
        aliases = {one.asname or name for one in peer.names.imports if one.name == name}
        for node in (node for one in sorted({name, *aliases}) for node in peer.reads_by_name[one]):
            if Code(module, binding) in definitions(peer, node):
                yield Code(peer, node)


def calls_of(module: Module, function: Function) -> list[Code | None]:
    """The calls of a function in shipped code. None stands for callers that cannot be seen."""
    owner = module.names.parent[function]
    if not isinstance(owner, ast.ClassDef):
        uses = list(mentions(module, function, function.name))
    elif function.name == "__init__":
        uses = list(mentions(module, owner, owner.name))
    else:
        uses = list(_method_uses(module, function.name))
    calls = [use and _call_of(use) for use in uses]
    is_registered = not {last_name(one) for one in function.decorator_list} <= _TRANSPARENT
    return [*calls, None] if is_registered or not calls else calls


def _method_uses(module: Module, name: str) -> Iterator[Code | None]:
    """Receivers have no known type, so other files count only if no other method has the name."""
    peers = module.mentioning(name)
    defining = [one for one in peers if one and f"def {name}(" in one.source.text]
    is_unique = defining == [module] and name not in _COMMON_METHODS
    if not is_unique or None in peers:
        yield None
    for peer in filter(None, peers if is_unique else [module]):
        for node in peer.reads_by_name[name]:
            if isinstance(node, ast.Attribute) and (is_unique or is_self(node.value)):
                is_library = peer.names.qualified(node) and not definitions(peer, node.value)
                yield from [] if is_library else [Code(peer, node)]


def _call_of(use: Code) -> Code | None:
    call = use.module.names.parent[use.node]
    return Code(use.module, call) if isinstance(call, ast.Call) and call.func is use.node else None


def is_self(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")
