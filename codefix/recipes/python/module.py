"""Everything that a recipe may know of a Python file and the repository around it."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import imports
from codefix.recipes.python.flow import Variable
from codefix.recipes.python.names import FUNCTIONS, NameIndex, last_name
from codefix.recipes.python.source import SourceFile, last_line
from codefix.recipes.rewriting import Rewrite, Source, references_of, splices_of
from cypherfix_core.file_roles import is_shipped
from cypherfix_core.records.repositories import Tree

_ASKS_PYTHON = re.compile(r"\b(__name__|hasattr|getattr\(ssl|version_info)\b")


class Module(Source[ast.expr | ast.stmt]):
    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        self.source = SourceFile(self.content)
        self.names = NameIndex(self.source.root)
        self._variables: dict[ast.AST, Variable] = {}
        self._peers: dict[str, Module | None] = {path: self}

    @classmethod
    def reads(cls, path: str) -> bool:
        return path.endswith((".py", ".pyw"))

    def lines_of(self, place: ast.expr | ast.stmt) -> tuple[int, int]:
        return place.lineno, last_line(place)

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        splices = splices_of(rewrites)
        return self.source.apply(splices + imports.tidy(self, splices, references_of(rewrites)))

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

    @cached_property
    def reads_by_name(self) -> dict[str, list[ast.expr]]:
        """The variables and attributes that are read, by their last name."""
        found: dict[str, list[ast.expr]] = defaultdict(list)
        for node in self.names.nodes:
            if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
                found[last_name(node)].append(node)
        return found

    def condition(self, node: ast.AST) -> ast.expr | None:
        """A condition under which the node runs, unless it only asks how Python was started."""
        tests = (one for one in self._conditions(node) if not _ASKS_PYTHON.search(ast.unparse(one)))
        return next(tests, None)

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

    def peer(self, path: str) -> "Module | None":
        """Another file of the repository, if it parses."""
        if path not in self._peers:
            try:
                self._peers[path] = peer = Module(path, self.tree)
                peer._peers, peer.shipped = self._peers, self.shipped
            except UnsureError:
                self._peers[path] = None
        return self._peers[path]

    def mentioning(self, word: str) -> list["Module | None"]:
        """The shipped Python files that hold the word, with None for one that does not parse."""
        plain = word.encode()
        whole = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(plain))
        found = (
            path for path, text in self.shipped.items() if plain in text and whole.search(text)
        )
        return [self.peer(path) for path in found]

    @cached_property
    def shipped(self) -> dict[str, bytes]:
        """The content of each shipped Python file."""
        paths = (path for path in self.tree.paths if path.endswith(".py") and is_shipped(path))
        return {path: self.tree.read(path) or b"" for path in sorted({*paths, self.path})}

    def search(self, pattern: str, suffixes: tuple[str, ...] = (".py",)) -> dict[str, str]:
        return super().search(pattern, suffixes)
