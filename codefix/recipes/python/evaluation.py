"""Parse data with `ast.literal_eval` instead of running it with `eval`."""

import ast

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.evidence import sources
from codefix.recipes.python.imports import reference
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name, words
from codefix.recipes.python.rewriting import PythonRecipe, Rewrite
from codefix.recipes.python.source import parse_expression
from cypherfix_core.weaknesses import Weakness

_COMPUTING = {"calc", "calculate", "calculator", "compute", "evaluate"}
_CODE = {"code", "expr", "expression", "formula", "equation", "statement", "stmt", "script"}
_CODE |= {"cmd", "command", "condition", "cond", "func", "function", "fn", "lambda", "callback"}
_CODE |= {"cls", "class", "classname", "klass", "module", "method", "name", "type", "compile"}
_CODE |= {"repl", "math", "rule", *_COMPUTING}
_BYTES = {"recv", "check_output", "b64decode", "urlsafe_b64decode", "encode", "get_data"}
_BYTES |= {"body", "content", "decompress"}
_OFTEN_UNUSED = ("self", "cls", "request", "args", "kwargs")
_METHODS_OF_DATA = {name for kind in (str, dict, list, set, int, float) for name in dir(kind)}


def _find(module: Module) -> list[ast.Call]:
    return module.calls_to("eval", "exec", "builtins.eval")


def _rewrite(module: Module, call: ast.Call) -> Rewrite:
    names = module.names
    if names.qualified(call.func) == "exec":
        raise UnsureError("`exec` runs statements, which no parser of data can replace")
    if len(call.args) != 1 or call.keywords or isinstance(call.args[0], ast.Starred):
        raise UnsureError("`eval` is given namespaces, so it is meant to run code")
    for value in sources(names, call.args[0]):
        _check_input(module, value)
    _check_result(module, call)
    _check_surroundings(module, call)
    literal_eval = reference(module, "ast.literal_eval", call.func)
    return Rewrite([module.source.replace(call.func, literal_eval.text)], [literal_eval])


def _check_input(module: Module, value: ast.expr) -> None:
    name = last_name(value)
    match value:
        case ast.Constant(value=str(text)) if text and not _is_literal(text):
            raise UnsureError("the text that is evaluated is code, not a literal")
        case ast.BinOp() | ast.JoinedStr() | ast.Call(func=ast.Attribute(attr="format" | "join")):
            raise UnsureError("the text that is evaluated is assembled here, so it is likely code")
        case ast.Call(ast.Name("repr" | "ascii")):
            raise UnsureError("the `repr` of an object may call its class, which is code")
        case ast.Call(func=ast.Attribute(value=inner, attr="strip" | "lower" | "replace")):
            _check_input(module, inner)
    if _CODE.intersection(words(name)[-1:]) or name == "source":
        raise UnsureError(f"`{name}` evidently holds code or a name, not a literal")
    is_request_data = name == "data" and module.names.qualified(value) == "flask.request.data"
    if is_request_data or (name in _BYTES and isinstance(value, ast.Call | ast.Attribute)):
        raise UnsureError(f"`{name}` gives bytes, which ast.literal_eval refuses; decode them")


def _check_result(module: Module, call: ast.Call) -> None:
    names = module.names
    uses: list[ast.expr] = [call]
    match holder := names.parent[call]:
        case ast.Expr():
            raise UnsureError("the result is unused, so `eval` is there to run code")
        case _ if call in (getattr(holder, "test", None), *getattr(holder, "ifs", ())):
            raise UnsureError("`eval` tests a condition, which is code")
        case ast.Assign(targets=[ast.Name(id=name)]):
            uses += [use for use in names.reads(name, call) if use.lineno > call.lineno]
    for use in uses:
        parent = names.parent[use]
        is_called = isinstance(parent, ast.Call) and parent.func is use
        if is_called or (isinstance(parent, ast.Attribute) and parent.attr not in _METHODS_OF_DATA):
            raise UnsureError(f"line {use.lineno} uses the result as an object, not as plain data")


def _check_surroundings(module: Module, call: ast.Call) -> None:
    names = module.names
    scope = names.scope[call]
    if _COMPUTING.intersection(words(function := getattr(scope, "name", ""))):
        raise UnsureError(f"`{function}` evidently computes expressions, not just literals")
    caught = module.caught(call)
    if "NameError" in caught and not caught & {"ValueError", "Exception"}:
        raise UnsureError("the code handles NameError, where ast.literal_eval raises ValueError")
    for node in () if scope is names.root else ast.walk(scope):
        match node:
            case ast.arg(name) | ast.Name(name, ast.Store()) if not names.reads(name, node):
                is_result = names.value_of(node) is call
                if not (is_result or name in _OFTEN_UNUSED or name.startswith("_")):
                    raise UnsureError(f"no code reads `{name}`, so it may be meant for `eval`")


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(parse_expression(text))
    except (SyntaxError, ValueError, TypeError):
        return False
    return True


RECIPE = PythonRecipe(
    weakness=Weakness.EVAL,
    looks_for="call to the built-in `eval`",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=False,  # callers may send arithmetic or names
    summary=(
        "Replaced `eval` with `ast.literal_eval`. Numbers, strings, lists, dicts and other "
        "literals parse as before; names, calls and arithmetic now raise ValueError."
    ),
)
