"""The shared recipe mechanism, applied to Python's syntax tree."""

import ast
from collections.abc import Sequence
from typing import TypeVar

from codefix.recipes.python import imports
from codefix.recipes.python.module import Module
from codefix.recipes.python.source import last_line
from codefix.recipes.rewriting import Rewrite as Rewrite
from codefix.recipes.rewriting import Rewriter, Source, references_of, splices_of

Place = TypeVar("Place", bound=ast.expr | ast.stmt)


class PythonSource(Module, Source[ast.expr | ast.stmt]):
    @classmethod
    def reads(cls, path: str) -> bool:
        return path.endswith((".py", ".pyw"))

    def lines_of(self, place: ast.expr | ast.stmt) -> tuple[int, int]:
        return place.lineno, last_line(place)

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        splices = splices_of(rewrites)
        return self.source.apply(splices + imports.tidy(self, splices, references_of(rewrites)))


class PythonRecipe(Rewriter[PythonSource, Place], frozen=True, kw_only=True):
    source: type[PythonSource] = PythonSource
