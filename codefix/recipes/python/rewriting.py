"""The shared recipe mechanism, applied to Python's syntax tree."""

import ast
from typing import TypeVar

from codefix.recipes.python.module import Module
from codefix.recipes.rewriting import Rewrite as Rewrite
from codefix.recipes.rewriting import Rewriter

Place = TypeVar("Place", bound=ast.expr | ast.stmt)


class PythonRecipe(Rewriter[Module, Place], frozen=True, kw_only=True):
    source: type[Module] = Module
