"""Parse data with `ast.literal_eval` instead of running it with `eval`."""

import ast
from collections.abc import Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import stored
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.source import parse_expression
from codefix.recipes.python.tracing import is_always, trail
from cypherfix_core.weaknesses import Weakness

_READING = {"read", "readline", "readlines", "splitlines", "strip", "rstrip", "decode"}
_NO_EVIDENCE = (
    "nothing shows that the text is always a literal; if it never holds arithmetic or names, "
    "parse it with ast.literal_eval"
)


def _find(module: Module) -> list[ast.Call]:
    return module.calls_to("eval", "exec", "builtins.eval")


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    names = module.names
    if names.qualified(call.func) == "exec":
        raise UnsureError("`exec` runs statements, which no parser of data can replace")
    if len(call.args) != 1 or call.keywords or isinstance(call.args[0], ast.Starred):
        raise UnsureError("`eval` is given namespaces, so it is meant to run code")
    for code in trail(module, call.args[0]):
        text = code.node.value if isinstance(code.node, ast.Constant) else None
        if isinstance(text, str) and text and not _is_literal(text):
            raise UnsureError(f"the text from {code.where} is code, not a literal")
    literal_eval = reference(module, "ast.literal_eval", call.func)
    doubt = "" if is_always(module, call.args[0], _holds_literal) else _NO_EVIDENCE
    if "NameError" in (caught := module.caught(call)) and not caught & {"ValueError", "Exception"}:
        doubt = "the code handles NameError, where ast.literal_eval raises ValueError"
    splice = module.source.replace(call.func, literal_eval.text)
    return Rewrite([splice], [literal_eval], doubt=doubt)


def _holds_literal(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    """Accepts a literal's text, and a file that the repository holds or writes with only that."""
    if path := stored.file_read(module, node):
        is_bytes = "read_bytes" in (code := ast.unparse(node)) or "'rb'" in code
        names = stored.file_names(module, path)
        return not is_bytes and bool(names) and all(_is_literal_file(module, one) for one in names)
    match node:
        case ast.Call(ast.Attribute(inner, method)) if method in _READING:
            return [inner]
        case ast.For(iter=lines) | ast.comprehension(iter=lines):
            return [lines]
    return _spells_literal(module, node)


def _spells_literal(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    match node:
        case ast.Constant(str(text)):
            return _is_literal(text)
        case ast.BinOp(line, ast.Add(), ast.Constant("\n")):
            return [line]
        case ast.Call(function, [value]) if name := module.names.qualified(function):
            # `str` leaves a text without its quotes, so that it may be any code.
            shapes = (ast.List, ast.Dict)
            is_container = name in ("str", "print") and is_always(
                module, value, lambda _, one: isinstance(one, shapes)
            )
            return (name == "repr" or is_container) and stored.is_plain_data(module, value)
    return False


def _is_literal_file(module: Module, name: str) -> bool:
    shown = [
        _is_literal(text) or all(map(_is_literal, filter(None, text.splitlines() or ["?"])))
        for text in stored.contents(module, name)
    ]
    shown += [is_always(*code, _spells_literal) for code in stored.written_to(module, name)]
    return bool(shown) and all(shown)


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(parse_expression(text))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return False
    return True


RECIPE = PythonRecipe(
    weakness=Weakness.EVAL,
    looks_for="call to the built-in `eval`",
    mentions=r"\b(eval|exec)\b",
    find=_find,
    reports=lambda _, call: bool(call.args) and not isinstance(call.args[0], ast.Constant),
    rewrite=_rewrite,
    keeps_behaviour=False,  # people may edit a file, or call from outside
    summary=(
        "Replaced `eval` with `ast.literal_eval`. Numbers, strings, lists, dicts and other "
        "literals parse as before; names, calls and arithmetic now raise ValueError."
    ),
)
