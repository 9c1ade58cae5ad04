"""Everything that a recipe may know of a Python file and the repository around it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.flow import Variable
from codefix.recipes.python.names import FUNCTIONS, NameIndex, last_name, words
from codefix.recipes.python.source import SourceFile
from cypherfix_core.records.repositories import Tree

_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(tests?|testing|docs?|examples?|site-packages|node_modules)/"
    r"|(^|/)(test_[^/]*|[^/]*_test\.py|tests\.py|conftest\.py)$"
)


class Module:
    def __init__(self, path: str, tree: Tree) -> None:
        self.path = path
        self.tree = tree
        if (content := tree.read(path)) is None:
            raise UnsureError(f"{path} is absent, kept in LFS or too large to read")
        self.content = content
        self.source = SourceFile(self.content)
        self.names = NameIndex(self.source.root)
        self._variables: dict[ast.AST, Variable] = {}
        self._searches: dict[tuple[str, tuple[str, ...]], dict[str, str]] = {}

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.names.nodes if isinstance(node, ast.Call)]

    @cached_property
    def quote(self) -> str:
        """The quotation mark that the file prefers."""
        text = self.source.text.replace('"""', "")
        return "'" if text.count("'") > text.count('"') else '"'

    def calls_to(self, *names: str) -> list[ast.Call]:
        return [call for name in names for call in self._calls_by_name.get(name, ())]

    @cached_property
    def _calls_by_name(self) -> dict[str, list[ast.Call]]:
        calls = defaultdict(list)
        for call in self.calls:
            calls[self.names.qualified(call.func)].append(call)
        return calls

    def variable(self, mention: ast.Name) -> Variable:
        key = next(iter(self.names.bindings(mention.id, mention)), mention)
        if key not in self._variables:
            self._variables[key] = Variable(self.names, mention)
        return self._variables[key]

    def assignments(self) -> Iterator[tuple[ast.expr, ast.expr]]:
        """The target and value of each plain assignment."""
        for node in self.names.nodes:
            if isinstance(node, ast.Assign) and len(node.targets) == 1:
                yield node.targets[0], node.value

    def is_opted_into(self, node: ast.AST, options: set[str]) -> bool:
        """Whether the node runs only under a condition that mentions one of these words."""
        said = (set(words(self.source.of(test))) for test in self._conditions(node))
        return any(one & options and not one & {"hasattr", "getattr"} for one in said)

    def caught(self, node: ast.AST) -> set[str]:
        """The exceptions that are handled around a node, in its own function."""
        return {
            last_name(kind) if kind else "Exception"
            for holder in self._around(node)
            if isinstance(holder, ast.stmt)
            and isinstance(attempt := self.names.parent[holder], ast.Try)
            and self.names.block(holder) is attempt.body
            for handler in attempt.handlers
            for kind in getattr(handler.type, "elts", [handler.type])
        }

    def _conditions(self, node: ast.AST) -> Iterator[ast.expr]:
        """Yields the conditions around the node, and those of earlier `if ...: return call()`."""
        for holder in self._around(node):
            if isinstance(holder, ast.If | ast.IfExp):
                yield holder.test
            if isinstance(holder, ast.stmt):
                block = self.names.block(holder)
                for earlier in block[: block.index(holder)]:
                    match earlier:
                        case ast.If(test, [*_, ast.Return(ast.Call())]):
                            yield test

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        return takewhile(lambda one: not isinstance(one, FUNCTIONS), self.names.ancestors(node))

    def search(self, pattern: str, suffixes: tuple[str, ...] = (".py",)) -> dict[str, str]:
        """Each text that matches here or in the repository's product code, and a file with it."""
        if (pattern, suffixes) not in self._searches:
            found = self._searches[pattern, suffixes] = {}
            regex = re.compile(pattern.encode(), re.MULTILINE)
            for path in sorted(self.tree.paths):
                wanted = path == self.path or not _NOT_THE_PRODUCT.search(path)
                if wanted and path.endswith(suffixes):
                    for match in regex.finditer(self.tree.read(path) or b""):
                        found.setdefault(match[0].decode(errors="replace"), path)
        return self._searches[pattern, suffixes]
