"""Whether a value is seen to come from a visitor or from another server."""

import ast

from codefix.recipes.python.module import Module
from codefix.recipes.python.tracing import is_request, trail

_LIBRARIES = ("flask.request.", "bottle.request.", "requests.", "httpx.", "urllib.request.")


def comes_from_outside(module: Module, value: ast.AST) -> bool:
    return any(_is_outside(*code) for code in trail(module, value, with_parts=True))


def _is_outside(module: Module, node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name("request"), "body" | "FILES" | "POST" | "GET"):
            if module.names.is_imported("django"):
                return True
    is_made = isinstance(node, ast.expr) and module.names.maker(node).startswith(_LIBRARIES)
    return is_made or is_request(module, node) is True
