"""Follows a value back through the repository: assignments, callers, returns and imports."""

import ast
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import arguments
from codefix.recipes.python.callers import Code, Function, calls_of, definitions, is_self
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import is_constant, last_name

MAX_STEPS = 2_000

# True accepts a node, False looks further back, and a list accepts it if all of those are.
Judge = Callable[[Module, ast.AST], bool | Sequence[ast.AST]]

_WEB_FRAMEWORKS = ("django", "rest_framework", "starlette", "fastapi", "aiohttp")
_REQUEST_FIELDS = {"GET", "POST", "COOKIES", "query_params", "path_params", "match_info"}
_ROUTES = {"route", "get", "post", "put", "patch", "delete"}
_ADDING = {"append", "extend", "insert", "add", "update", "setdefault"}
_TRIMMING = {"strip", "lstrip", "rstrip", "lower", "upper"}


def is_always(module: Module, node: ast.AST, judge: Judge) -> bool:
    """Whether every way by which the value comes about ends at something that is accepted."""
    seen, queue, is_shown = {node}, [Code(module, node)], False
    while queue:
        code = queue.pop()
        verdict = judge(*code)
        if verdict is True:
            is_shown = True
            continue
        steps = [Code(code.module, one) for one in verdict] if verdict else _steps(*code)
        if not steps or None in steps or len(seen) > MAX_STEPS:
            return False
        queue += [step for step in steps if step and step.node not in seen]
        seen.update(step.node for step in steps if step)
    return is_shown


def trail(module: Module, node: ast.AST, *, with_parts: bool = False) -> Iterator[Code]:
    """Everything that the value is seen to be, nearest first, or also to be made from."""
    seen, queue = {node}, deque([Code(module, node)])
    while queue:
        yield (code := queue.popleft())
        if len(seen) > MAX_STEPS:
            raise UnsureError("the value comes from too many places to follow")
        steps = list(filter(None, _steps(*code)))
        if with_parts and not steps:
            steps = [Code(code.module, one) for one in _parts(code.node)]
        queue += [step for step in steps if step.node not in seen]
        seen.update(step.node for step in steps)


def texts_in(module: Module, node: ast.AST) -> dict[str, Code]:
    """The string literals that the value is seen to be made from."""
    return {
        code.node.value: code
        for code in trail(module, node, with_parts=True)
        if isinstance(code.node, ast.Constant) and isinstance(code.node.value, str)
    }


def makers(module: Module, node: ast.AST) -> set[str]:
    """The imports that an object is seen to come from, or that annotate it."""
    found = set()
    for owner, one in trail(module, node):
        if isinstance(named := annotation(owner, one) or one, ast.expr):
            found.add(owner.names.maker(named))
    return found - {""}


def annotation(module: Module, node: ast.AST) -> ast.expr | None:
    """The declared type of a parameter or variable, without any `| None`."""
    holder = module.names.parent.get(node)
    is_target = isinstance(holder, ast.AnnAssign) and holder.target is node
    declared: ast.expr | None = getattr(holder if is_target else node, "annotation", None)
    match declared:
        case ast.BinOp(kind, ast.BitOr(), ast.Constant(None)):
            return kind
        case ast.Subscript(outer, kind) if last_name(outer) == "Optional":
            return kind
    return declared


def is_number(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    """A judge that accepts Python's own integers and floats."""
    match node:
        case ast.Constant(value):
            return isinstance(value, int | float)
        case ast.Call(function):
            return module.names.qualified(function) in ("int", "float", "len", "time.time")
        case ast.For(iter=ast.Call(function)) | ast.comprehension(iter=ast.Call(function)):
            return module.names.qualified(function) == "range"
        case ast.BinOp() | ast.UnaryOp() | ast.AugAssign():
            return _parts(node)
    declared = annotation(module, node)
    return declared is not None and module.names.qualified(declared) in ("int", "float")


def is_request(module: Module, node: ast.AST) -> bool | Sequence[ast.AST]:
    """A judge that accepts what a visitor sends. That this can be code is the flaw."""
    match node:
        case ast.Call(ast.Attribute(inner, method)) if method in _TRIMMING:
            return [inner]
        case ast.Subscript(fields) | ast.Call(ast.Attribute(fields, "get"), [_]):
            return _holds_request(module, fields)
        case ast.Call(ast.Attribute(fields, "get"), [_, default]):
            is_empty = is_constant(default, None) or ast.unparse(default) == "''"
            return _holds_request(module, fields) and (is_empty or [default])
        case ast.arg(name):
            function = module.names.parent[module.names.parent[node]]
            routes = getattr(function, "decorator_list", [])
            paths = (ast.unparse(one) for one in routes if last_name(one) in _ROUTES)
            return any(mark in path for path in paths for mark in (f"{name}>", f"{{{name}}}"))
    return False


def _holds_request(module: Module, fields: ast.expr) -> bool:
    if module.names.maker(fields).startswith(("flask.request.", "bottle.request.")):
        return True
    is_field = isinstance(fields, ast.Attribute) and fields.attr in _REQUEST_FIELDS
    return is_field and any(map(module.names.is_imported, _WEB_FRAMEWORKS))


def _steps(module: Module, node: ast.AST) -> Sequence[Code | None]:
    """What the value is one step earlier. None stands for a source that cannot be seen."""
    names = module.names
    found: Sequence[ast.AST | None] = []
    match node:
        case ast.Name(ctx=ast.Store()):
            found = _assigned(module, node)
        case ast.arg():
            return _passed(module, node)
        case ast.Attribute(owner, field) if is_self(owner):
            found = _field_values(module, node, field)
        case ast.Attribute(owner, field) if names.maker(owner) == "argparse.ArgumentParser":
            found = [*_option_defaults(module, field), None]
        case ast.Name() | ast.Attribute():
            return definitions(module, node)
        case ast.Call(ast.Attribute(attr="get" | "getenv"), [_, default]):
            found = [default, None]
        case ast.Call(function):
            return _returned(module, function)
        case ast.IfExp() | ast.BoolOp():
            found = node.values if isinstance(node, ast.BoolOp) else [node.body, node.orelse]
        case ast.Await() | ast.FormattedValue(conversion=-1, format_spec=None):
            found = [node.value]
    return [Code(module, one) if one else None for one in found]


def _field_values(module: Module, node: ast.AST, field: str) -> list[ast.AST]:
    names = module.names
    classes = [one for one in names.ancestors(node) if isinstance(one, ast.ClassDef)][:1]
    bindings = (one for kind in classes for one in names.bindings(field, kind.body[0]))
    return [*names.fields.get(field, []), *(one for one in bindings if names.scope[one] in classes)]


def _assigned(module: Module, target: ast.Name) -> Sequence[ast.AST | None]:
    match holder := module.names.parent[target]:
        case ast.For(iter=items) | ast.comprehension(iter=items):
            given = module.names.assigned(items) if isinstance(items, ast.Name) else [items]
            listed = getattr(given[0], "elts", []) if len(given) == 1 else []
            return [*listed, *_later_changes(module, items)] if listed else [holder]
        case ast.AugAssign():
            return [holder]
    value = module.names.value_of(target)
    is_container = isinstance(value, ast.List | ast.Dict | ast.Set)
    return [value, *(_later_changes(module, target) if is_container else [])]


def _later_changes(module: Module, variable: ast.expr) -> list[None]:
    """An unknown source, if the variable's list or dict is added to."""
    reads = module.names.reads(variable.id, variable) if isinstance(variable, ast.Name) else []
    for use in (module.names.parent[read] for read in reads):
        if isinstance(getattr(use, "ctx", None), ast.Store) or getattr(use, "attr", "") in _ADDING:
            return [None]
    return []


def _passed(module: Module, parameter: ast.arg) -> list[Code | None]:
    signature = module.names.parent[parameter]
    function = module.names.parent[signature]
    assert isinstance(signature, ast.arguments)
    positional = signature.posonlyargs + signature.args
    if not isinstance(function, Function) or parameter in (signature.vararg, signature.kwarg):
        return []
    defaults = dict(zip(positional[::-1], signature.defaults[::-1], strict=False))
    keywords = dict(zip(signature.kwonlyargs, signature.kw_defaults, strict=True))
    default = defaults.get(parameter) or keywords.get(parameter)
    if positional and positional[0].arg in ("self", "cls"):
        if parameter is positional[0]:
            return []
        positional = positional[1:]
    position = positional.index(parameter) if parameter in positional else MAX_STEPS
    found: list[Code | None] = [Code(module, default)] if default else []
    for call in calls_of(module, function):
        if not call or not isinstance(call.node, ast.Call) or arguments.is_unpacked(call.node):
            found.append(None)
        elif given := arguments.argument(call.node, position, parameter.arg):
            found.append(Code(call.module, given))
    return found


def _returned(module: Module, function: ast.expr) -> list[Code | None]:
    called = definitions(module, function)
    if isinstance(function, ast.Attribute) and is_self(function.value):
        methods = (one for one in module.names.nodes if isinstance(one, Function))
        called = [Code(module, one) for one in methods if one.name == function.attr]
    found: list[Code | None] = []
    for owner, one in called:
        if not isinstance(one, Function):
            return []
        inside = [node for node in ast.walk(one) if owner.names.scope.get(node) is one]
        if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inside):
            return []
        results = (node.value for node in inside if isinstance(node, ast.Return))
        found += [Code(owner, result) if result else None for result in results]
    return found


def _option_defaults(module: Module, field: str) -> Iterator[ast.expr]:
    for call in module.calls:
        if last_name(call.func) == "add_argument" and (given := arguments.keyword(call, "default")):
            spelled = [*call.args, *(one.value for one in call.keywords if one.arg == "dest")]
            if field in (ast.unparse(one).strip("'-").replace("-", "_") for one in spelled):
                yield given.value


def _parts(node: ast.AST) -> list[ast.AST]:
    """What a value is computed from. The key by which it is looked up is no part of it."""
    match node:
        case ast.Subscript(whole) | ast.Call(ast.Attribute(whole, "get" | "getenv" | "pop")):
            return [whole]
        case ast.Call(function, given, keywords):
            receiver = [function.value] if isinstance(function, ast.Attribute) else []
            return [*receiver, *given, *(one.value for one in keywords)]
        case ast.For(iter=items) | ast.comprehension(iter=items):
            return [items]
        case ast.AugAssign(value=value):
            return [value]
        case ast.expr():
            return [one for one in ast.iter_child_nodes(node) if isinstance(one, ast.expr)]
    return []
