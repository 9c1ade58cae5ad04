"""What each name in a file refers to: its scope, its bindings, and the import behind it."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator

from codefix.recipes.interface import UnsureError

MAX_DEPTH = 200

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class NameIndex:
    """An index of a syntax tree, built in one pass."""

    def __init__(self, root: ast.Module) -> None:
        self.root = root
        self.nodes: list[ast.AST] = []
        self.parent: dict[ast.AST, ast.AST] = {}
        self.scope: dict[ast.AST, ast.AST] = {}
        self.imports: dict[ast.alias, str] = {}  # the dotted name that each one binds
        self.fields: dict[str, list[ast.expr]] = defaultdict(list)  # what `self.NAME` is given
        self._reads: dict[tuple[ast.AST, str], list[ast.Name]] = defaultdict(list)
        self._bindings: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        self._outer: set[tuple[ast.AST, str]] = set()  # declared global or nonlocal
        self._modules: set[str] = set()
        self._blocks: dict[ast.stmt, list[ast.stmt]] = {}
        self._index()

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parent:
            node = self.parent[node]
            yield node

    def statement(self, node: ast.AST) -> ast.stmt:
        return next(one for one in (node, *self.ancestors(node)) if isinstance(one, ast.stmt))

    def block(self, statement: ast.stmt) -> list[ast.stmt]:
        """The list of statements that this one is in."""
        if statement not in self._blocks:
            for field in ("body", "orelse", "finalbody"):
                block = getattr(self.parent[statement], field, [])
                self._blocks |= dict.fromkeys(block, block)
        return self._blocks[statement]

    def adopt(self, expression: ast.expr, parent: ast.expr) -> None:
        """Index an expression that was parsed out of a string, as a part of that string."""
        self.parent[expression] = parent
        for node in ast.walk(expression):
            self.scope[node] = self.scope[parent]
            self.parent |= dict.fromkeys(ast.iter_child_nodes(node), node)

    def bindings(self, name: str, at: ast.AST) -> list[ast.AST]:
        """Everything that binds the variable which `name` means at that node."""
        return self._bindings.get((self._owner(name, self.scope[at]), name), [])

    def reads(self, name: str, at: ast.AST) -> list[ast.Name]:
        """Every use of the variable which `name` means at that node."""
        return self._reads.get((self._owner(name, self.scope[at]), name), [])

    def assigned(self, name: ast.Name) -> list[ast.expr]:
        """The expressions that are assigned or added to a variable, anywhere."""
        values = (self.value_of(binding) for binding in self.bindings(name.id, name))
        return [value for value in values if value]

    def value_of(self, target: ast.AST) -> ast.expr | None:
        match self.parent[target]:
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.AugAssign(value=value):
                return value
            case ast.withitem(context_expr=value) | ast.NamedExpr(value=value):
                return value
        return None

    def unused(self, name: str, at: ast.AST) -> str:
        """A name that is free at that node."""
        while self.bindings(name, at) or self.reads(name, at):
            name += "_"
        return name

    def origins(self, node: ast.expr) -> set[str]:
        """The dotted names that an expression may stand for. Empty unless all are imported."""
        if isinstance(node, ast.Attribute):
            return {f"{origin}.{node.attr}" for origin in self.origins(node.value)}
        if not isinstance(node, ast.Name):
            return set()
        if bindings := self.bindings(node.id, node):
            # `except ImportError: yaml = None` does not make it something else.
            real = [one for one in bindings if not is_constant(self.value_of(one), None)]
            found = {self.imports[one] if isinstance(one, ast.alias) else "" for one in real}
            return set() if "" in found else found
        if hasattr(builtins, node.id):
            return {node.id}
        stars = (one for one in self.bindings("*", node) if isinstance(one, ast.alias))
        return {self.imports[star].removesuffix("*") + node.id for star in stars}

    def qualified(self, node: ast.expr) -> str:
        """`yaml.load` for `y.load` after `import yaml as y`. Empty when it is not certain."""
        origins = self.origins(node)
        return origins.pop() if len(origins) == 1 else ""

    def maker(self, node: ast.expr, hops: int = 6) -> str:
        """The import that an object came from: `sqlite3.connect` for a cursor made from one."""
        if (name := self.qualified(node)) or not hops:
            return name
        match node:
            case ast.Call(func=inner) | ast.Await(value=inner):
                return self.maker(inner, hops)
            case ast.Attribute(value=ast.Name(id="self")):
                values = self.fields.get(node.attr, [])
            case ast.Attribute(value=inner):
                return self.maker(inner, hops)
            case ast.Name() if all(map(self.value_of, self.bindings(node.id, node))):
                values = self.assigned(node)
            case _:
                return ""
        real = {ast.dump(value): value for value in values if not is_constant(value, None)}
        makers = {self.maker(value, hops - 1) for value in real.values()} if len(real) < 4 else ()
        return next(iter(makers)) if len(makers) == 1 else ""

    def is_imported(self, package: str) -> bool:
        """Whether the file imports the package, or anything from it."""
        return any(f"{name}.".startswith(f"{package}.") for name in self._modules)

    def _owner(self, name: str, start: ast.AST) -> ast.AST:
        scope = start
        while scope is not self.root:
            visible = scope is start or not isinstance(scope, ast.ClassDef)
            if visible and (scope, name) in self._bindings:
                break
            scope = self.scope[scope]
        return scope

    def _index(self) -> None:
        bound: list[tuple[str, ast.AST]] = []
        stack: list[tuple[ast.AST, ast.AST, int]] = [(self.root, self.root, 0)]
        while stack:
            node, scope, depth = stack.pop()
            if depth > MAX_DEPTH:
                raise UnsureError(f"the file's code is nested more than {MAX_DEPTH} levels deep")
            self.nodes.append(node)
            self.scope[node] = self.scope[scope] if self._runs_outside(node, scope) else scope
            if name := self._note(node, scope):
                bound.append((name, node))
            opens = isinstance(node, (*FUNCTIONS, ast.ClassDef, *_COMPREHENSIONS))
            for child in reversed(list(ast.iter_child_nodes(node))):
                if not isinstance(child, ast.expr_context):
                    self.parent[child] = node
                    stack.append((child, node if opens else self.scope[node], depth + 1))
        # Declared names go last, when the scopes that own them are known.
        for name, node in sorted(
            bound, key=lambda one: (self.scope[one[1]], one[0]) in self._outer
        ):
            scope = self.scope[node]
            owner = self._owner(name, scope) if (scope, name) in self._outer else scope
            self._bindings[owner, name].append(node)
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self._reads[self._owner(node.id, self.scope[node]), node.id].append(node)

    def _runs_outside(self, node: ast.AST, scope: ast.AST) -> bool:
        """Defaults, decorators, bases and `:=` targets belong to the scope around theirs."""
        parent = self.parent.get(node)
        if isinstance(parent, ast.NamedExpr):
            return node is parent.target and isinstance(scope, _COMPREHENSIONS)
        owners = (ast.arguments, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
        return isinstance(parent, owners) and isinstance(node, ast.expr)

    def _note(self, node: ast.AST, scope: ast.AST) -> str | None:
        """Index one node, and return the name that it binds."""
        match node:
            case ast.Name(ctx=ast.Load()):
                return None
            case ast.Name(id=name) | ast.arg(arg=name):
                return name
            case ast.Attribute(ctx=ast.Store()) if value := self.value_of(node):
                self.fields[node.attr].append(value)
            case ast.alias():
                return self._note_import(node)
            case ast.Global() | ast.Nonlocal():
                self._outer.update((scope, name) for name in node.names)
            case ast.stmt() | ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar():
                return getattr(node, "name", None)
        return None

    def _note_import(self, alias: ast.alias) -> str:
        statement = self.parent[alias]
        if isinstance(statement, ast.ImportFrom):
            full = target = f"{'.' * statement.level}{statement.module or ''}.{alias.name}"
        else:
            full, target = alias.name, alias.name if alias.asname else bound_name(alias)
        self.imports[alias] = target
        self._modules.add(full)
        return bound_name(alias)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def is_constant(node: ast.AST | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def last_name(node: ast.AST) -> str:
    """What the author calls a value: `c` in `a.b.c`, `a.c()` and `a["c"]`."""
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
        case ast.Subscript(slice=ast.Constant(value=str(key))):
            return key
        case ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_]):
            return key
        case ast.Call(func=inner) | ast.Subscript(value=inner) | ast.Await(value=inner):
            return last_name(inner)
    return ""
