"""Who writes the data that a value is read from, and whether that is plain data."""

import ast
import re
from collections.abc import Iterator, Sequence

from codefix.recipes.python import arguments
from codefix.recipes.python.callers import Code
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name
from codefix.recipes.python.tracing import annotation, is_always, texts_in, trail

_FILE_NAME = re.compile(r"(?:^|/)([\w.-]*\w\.\w+)$")
_OPENERS = ("open", "io.open", "codecs.open")
_SCALARS = {"str", "int", "float", "bool", "len"}
_CONTAINERS = {"dict", "list", "Dict", "List", "None"}


def file_read(module: Module, node: ast.AST) -> ast.expr | None:
    """The path of the file that this call opens or reads."""
    match node:
        case ast.Call(function, [path, *_]) if module.names.qualified(function) in _OPENERS:
            return path
        case ast.Call(ast.Attribute(path, "open" | "read_text" | "read_bytes")):
            return path
    return None


def file_names(module: Module, path: ast.expr) -> set[str]:
    """The names that a path is seen to end with."""
    return {found[1] for text in texts_in(module, path) if (found := _FILE_NAME.search(text))}


def contents(module: Module, name: str) -> list[str]:
    """The text of each file in the repository with that name."""
    paths = (path for path in module.tree.paths if path.rpartition("/")[2] == name)
    return [(module.tree.read(path) or b"").decode("utf-8-sig", "replace") for path in paths]


def written_to(module: Module, name: str) -> Iterator[Code]:
    """What shipped code writes to a file of that name: a text, or the call that gets the file."""
    for peer in dict.fromkeys([module, *filter(None, module.mentioning(name))]):
        for call in peer.calls:
            match call:
                case ast.Call(ast.Attribute(path, "write_text" | "write_bytes"), [text, *_]):
                    yield from [Code(peer, text)] if name in file_names(peer, path) else []
                case ast.Call(ast.Attribute(file, "write" | "writelines"), [text]):
                    yield from [Code(peer, text)] if _is_open_to(peer, file, name) else []
                case _ if last_name(call.func) in ("print", "dump", "safe_dump", "dump_all"):
                    given = [*call.args[1:], *(one.value for one in call.keywords)]
                    if any(_is_open_to(peer, one, name) for one in given):
                        yield Code(peer, call)


def _is_open_to(module: Module, file: ast.expr, name: str) -> bool:
    for owner, node in trail(module, file):
        if (path := file_read(owner, node)) and isinstance(node, ast.Call):
            mode = arguments.argument(node, int(path in node.args), "mode")
            if mode and re.search("[wax+]", ast.unparse(mode)) and name in file_names(owner, path):
                return True
    return False


def is_plain_data(module: Module, value: ast.AST) -> bool:
    """Whether the value is shown to be made of lists, dicts, texts and numbers alone."""
    return is_always(module, value, _is_plain)


def _is_plain(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Constant() | ast.JoinedStr():
            return True
        case ast.List(items):
            return items
        case ast.Dict(keys, values):
            return [*filter(None, keys), *values]
        case ast.Call(function):
            return module.names.qualified(function) in {*_SCALARS, "json.load", "json.loads"}
    declared = ast.unparse(kind) if (kind := annotation(module, node)) else ""
    named = set(re.findall(r"\w+", declared))
    return bool(named & _SCALARS) and named <= _SCALARS | _CONTAINERS
