"""Follow a local variable from where it is built to where it is used."""

import ast
from bisect import bisect_right
from collections import defaultdict

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.evidence import is_logged
from codefix.recipes.python.names import NameIndex
from codefix.recipes.python.source import begins, ends

Step = ast.Assign | ast.AnnAssign | ast.AugAssign

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Variable:
    """For each use of a variable, the assignment and any `+=` that surely give it its value."""

    def __init__(self, names: NameIndex, mention: ast.Name) -> None:
        self._names = names
        self._bindings = sorted(names.bindings(mention.id, mention), key=self._bound_at)
        self._holders = {one for binding in self._bindings for one in names.ancestors(binding)}
        self._heads = {names.statement(binding) for binding in self._bindings}
        self._scopes = {names.scope[binding] for binding in self._bindings}
        self.steps = {use: self._steps(use) for use in names.reads(mention.id, mention)}
        self.uses: dict[ast.AST, list[ast.Name]] = defaultdict(list)
        for use, steps in self.steps.items():
            for step in steps:
                self.uses[step].append(use)
        self.uncertain = [use for use, steps in self.steps.items() if not steps]

    def sole_steps(self, use: ast.Name, *, stays_text: bool) -> list[Step]:
        """The steps of a value that may be changed, because only this use and logs read it."""
        names, steps = self._names, self.steps[use]
        if not steps:
            raise UnsureError(
                f"`{use.id}` is not built in one straight run of this function's code"
            )
        looped = any(isinstance(one, _LOOPS) for one in names.ancestors(steps[0]))
        unknown = (
            other
            for other in self.uncertain
            if looped
            or names.scope[other] is not names.scope[use]
            or begins(other) > ends(steps[0])
        )
        for other in (*self.uses[steps[0]], *unknown):
            if other is not use and not is_logged(names, other, as_text=stays_text):
                raise UnsureError(f"`{use.id}` is also used on line {other.lineno}")
        for binding in self._bindings[self._bound_before(use) :][:1]:
            if isinstance(step := names.parent[binding], ast.AugAssign):
                raise UnsureError(f"`{use.id}` is extended again on line {step.lineno}")
        return steps

    def _steps(self, use: ast.Name) -> list[Step]:
        names = self._names
        steps: list[Step] = []
        if self._scopes != {names.scope[use]}:
            return []
        for index in reversed(range(self._bound_before(use))):
            step = names.parent[self._bindings[index]]
            if not isinstance(step, Step) or not step.value or getattr(step, "targets", [])[1:]:
                return []
            if steps and names.block(steps[0]) is not names.block(step):
                return []
            steps.insert(0, step)
            if not isinstance(step, ast.AugAssign):
                return steps if self._always_reaches(step, use) else []
            if not isinstance(step.op, ast.Add):
                return []
        return []

    def _always_reaches(self, step: Step, use: ast.Name) -> bool:
        names = self._names
        for holder in names.ancestors(use):
            # A statement around the use may bind the name in its own head, or on an earlier turn.
            if isinstance(holder, _LOOPS) and holder in self._holders:
                return False
            if holder in self._heads and not isinstance(holder, Step):
                return False
            if isinstance(holder, ast.stmt) and names.block(holder) is names.block(step):
                return True
        return False

    def _bound_at(self, binding: ast.AST) -> tuple[int, int]:
        parent = self._names.parent[binding]
        return ends(parent) if isinstance(parent, Step) else begins(binding)

    def _bound_before(self, use: ast.Name) -> int:
        return bisect_right(self._bindings, begins(use), key=self._bound_at)
