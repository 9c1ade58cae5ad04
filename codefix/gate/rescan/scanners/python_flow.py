"""Follows names in Python, which Bandit does not: to a query's assembly, and to a loader's base."""

import ast
import re
from collections.abc import Iterator

from codefix.gate.sources import functions_in, own_nodes, parse_python, text_of
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.scan import Hit

MOST_SUBCLASSES = 8

_SAFE_LOADER = re.compile(r"yaml\.(\w+\.)?C?(Safe|Base)Loader")
_BUILDS_OBJECTS = re.compile(
    r"(Unsafe|Full|\b)Constructor\b|construct_python_(object|name|module)|python/(object|name|module)"
)


def lines_feeding(content: bytes | None, line: int) -> set[int]:
    """Those of the statement at `line`, and of the assignments in its function that it draws on."""
    module = parse_python(content) or ast.Module([], [])
    around = [function for _, function in functions_in(module) if line in _lines(function)]
    nodes = ast.walk(around[-1] if around else module)
    earlier = [one for one in nodes if isinstance(one, ast.stmt) and one.lineno <= line]
    if not earlier:
        return set()
    *earlier, use = sorted(earlier, key=lambda statement: statement.lineno)
    lines = {n for part in own_nodes(use) if isinstance(part, ast.expr) for n in _lines(part)}
    wanted = _names(use, ast.Load)
    for statement in reversed(earlier):
        if assigned := wanted & _names(statement, ast.Store):
            if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
                lines.update(_lines(statement))
            # One in a branch may not run, so an earlier value can still arrive.
            if not isinstance(statement, ast.AugAssign) and statement.col_offset <= use.col_offset:
                wanted -= assigned
            wanted |= _names(statement, ast.Load)
    return lines


def _lines(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _names(statement: ast.stmt, context: type) -> set[str]:
    names = (node for node in own_nodes(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


class SafeCalls:
    """Knows the safe spellings that Bandit flags all the same."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def is_safe(self, hit: Hit, path: str) -> bool:
        if hit.rule == "B506":
            loaders = list(self._arguments(hit, path, "load", "Loader", 1))
            return bool(loaders) and all(self._is_safe_loader(name, path) for name in loaders)
        if hit.rule == "B202":
            filters = set(self._arguments(hit, path, "extractall", "filter", 3))
            return filters == {"tarfile.data_filter"}
        return False

    def _arguments(
        self, hit: Hit, path: str, function: str, keyword: str, position: int
    ) -> Iterator[str]:
        """One argument of each call to `function` in the hit, as written, or "" if it has none."""
        for call in (node for node in self._nodes(path) if isinstance(node, ast.Call)):
            is_in_hit = hit.line <= call.lineno <= hit.end_line
            if is_in_hit and ast.unparse(call.func).rpartition(".")[2] == function:
                values = [one.value for one in call.keywords if one.arg == keyword]
                yield next(map(ast.unparse, values + call.args[position:]), "")

    def _is_safe_loader(self, name: str, path: str, depth: int = 0) -> bool:
        if depth > MOST_SUBCLASSES or _BUILDS_OBJECTS.search(text_of(self._tree.read(path))):
            return False
        first, dot, rest = name.partition(".")
        sources: list[tuple[str, str]] = []  # for each binding of the name: a name, and its file
        for node in self._nodes(path):
            match node:
                case ast.ClassDef(name=defined) if defined == name:
                    sources += [(ast.unparse(base), path) for base in node.bases] or [("", path)]
                case ast.Assign([ast.Name(assigned)], value) if assigned == name:
                    sources.append((ast.unparse(value), path))
                case ast.Import(aliases) | ast.ImportFrom(names=aliases):
                    module = node.module if isinstance(node, ast.ImportFrom) else None
                    package = f"{module}." if module else ""
                    bound = (one for one in aliases if (one.asname or one.name) == first)
                    sources += [self._imported(package + one.name + dot + rest) for one in bound]
        return bool(sources) and all(
            self._is_safe_loader(source, file, depth + 1)
            if file
            else _SAFE_LOADER.fullmatch(source)
            for source, file in sources
        )

    def _imported(self, dotted: str) -> tuple[str, str]:
        """Its name in the repository's file that has it, or else its whole name and no file."""
        module, _, name = dotted.rpartition(".")
        endings = tuple(f"/{module.replace('.', '/')}{end}" for end in (".py", "/__init__.py"))
        files = [path for path in self._tree.paths if f"/{path}".endswith(endings)]
        return (name, files[0]) if len(files) == 1 and module != "yaml" else (dotted, "")

    def _nodes(self, path: str) -> Iterator[ast.AST]:
        return ast.walk(parse_python(self._tree.read(path)) or ast.Module([], []))
