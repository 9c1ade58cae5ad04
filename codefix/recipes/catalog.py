"""The list of recipes, and the choice of one for a remediation's findings."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.recipes.actions import catalog as actions
from codefix.recipes.containers import catalog as containers
from codefix.recipes.go import catalog as go
from codefix.recipes.interface import Declined, Proposal, Recipe, UnsureError
from codefix.recipes.java import catalog as java
from codefix.recipes.javascript import catalog as javascript
from codefix.recipes.python import catalog as python
from cypherfix_core.records.changes import Origin
from cypherfix_core.records.findings import Finding
from cypherfix_core.records.repositories import Tree

RECIPES: tuple[Recipe, ...] = (
    *python.RECIPES,
    *javascript.RECIPES,
    *java.RECIPES,
    *go.RECIPES,
    *actions.RECIPES,
    *containers.RECIPES,
)


def has_recipe(finding: Finding) -> bool:
    """Whether a recipe would try. It may still decline when it sees the code."""
    return any(recipe.covers(finding) for recipe in RECIPES)


def propose(findings: Sequence[Finding], tree: Tree) -> Proposal:
    """Fix what can surely be fixed of one remediation, whose lines are correct for the tree."""
    first = next(filter(has_recipe, findings), None)
    if first is None or first.location is None:
        return _with_the_rest(Proposal((), Origin.REWRITE, "", (), ()), findings)
    path = first.location.path
    here = [one for one in findings if one.location and one.location.path == path]
    recipes = [recipe for recipe in RECIPES if recipe.covers(first)]
    if len(recipes) > 1:  # when all decline, the reason comes from one that knows the code
        recipes.sort(key=lambda recipe: not _sees_anything(recipe, path, tree))
    proposals = (_attempt(recipe, here, path, tree) for recipe in recipes)
    return _with_the_rest(max(proposals, key=lambda one: len(one.fixed)), findings)


def _sees_anything(recipe: Recipe, path: str, tree: Tree) -> bool:
    with suppress(UnsureError):
        return bool(recipe.detect(path, tree))
    return False


def _attempt(recipe: Recipe, findings: Sequence[Finding], path: str, tree: Tree) -> Proposal:
    covered = list(filter(recipe.covers, findings))
    try:
        return recipe.propose(covered, path, tree)
    except UnsureError as reason:
        declined = tuple(Declined(one.id, str(reason), hint=reason.hint) for one in covered)
        return Proposal((), Origin.REWRITE, "", (), declined)


def _with_the_rest(proposal: Proposal, findings: Sequence[Finding]) -> Proposal:
    answered = {*proposal.fixed, *(one.finding_id for one in proposal.declined)}
    rest = tuple(Declined(one.id, _why_not(one)) for one in findings if one.id not in answered)
    return replace(proposal, declined=proposal.declined + rest)


def _why_not(finding: Finding) -> str:
    if has_recipe(finding):
        return "it is about another file or weakness, and needs a change of its own"
    if finding.location is None:
        return "it names no file to change"
    path = PurePosixPath(finding.location.path)
    where = f"{path.suffix} files" if path.suffix else path.name  # so that like reasons add up
    return f"no recipe covers {finding.weakness or finding.rule} in {where}"
