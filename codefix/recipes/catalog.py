"""The list of recipes, and the choice among them for a remediation's findings."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from codefix.recipes import suggestions
from codefix.recipes.actions import catalog as actions
from codefix.recipes.actions.pinning import ListRefs, Pinner
from codefix.recipes.containers import catalog as containers
from codefix.recipes.go import catalog as go
from codefix.recipes.interface import Declined, Detection, Proposal, Recipe, UnsureError
from codefix.recipes.java import catalog as java
from codefix.recipes.javascript import catalog as javascript
from codefix.recipes.python import catalog as python
from codefix.source.edited import EditedTree
from codefix.source.locate import follow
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
    """Whether a recipe or a scanner's own fix would be tried. It may yet be declined."""
    return bool(finding.suggestion) or _is_covered(finding)


def _is_covered(finding: Finding) -> bool:
    return any(recipe.covers(finding) for recipe in RECIPES)


def propose(findings: Sequence[Finding], tree: Tree, list_refs: ListRefs | None = None) -> Proposal:
    """Fix what can surely be fixed of one remediation, whose lines are correct for the tree."""
    recipes = RECIPES
    if list_refs:
        recipes = tuple(
            one.asking(list_refs) if isinstance(one, Pinner) else one for one in RECIPES
        )
    ours = _by_recipe(recipes, findings, tree)
    if ours.edits or not any(one.suggestion for one in findings):
        return ours
    return _by_suggestion(findings, tree, ours)


def _by_suggestion(findings: Sequence[Finding], tree: Tree, ours: Proposal) -> Proposal:
    paths = {one: one.location.path for one in findings if one.suggestion and one.location}
    path = next(iter(paths.values()))
    offered = [one for one in paths if paths[one] == path]
    objections: dict[str, Declined] = {}
    for recipe in RECIPES:
        if recipe.reads(path):
            objections |= {one.finding_id: one for one in _objections(recipe, offered, path, tree)}
    usable = [one for one in offered if one.id not in objections]
    theirs = suggestions.apply(usable, path, tree.read(path) or b"")
    answered = {one.id for one in offered}
    rest = (one for one in ours.declined if one.finding_id not in answered)
    return replace(theirs, declined=(*theirs.declined, *objections.values(), *rest))


def _objections(
    recipe: Recipe, findings: Sequence[Finding], path: str, tree: Tree
) -> tuple[Declined, ...]:
    """A suggestion never overrides a recipe that knows the code, whatever its rule is called."""
    if not (seen := _detected(recipe, path, tree)):
        return ()
    asked = [
        replace(one, weakness=recipe.weakness)
        for one in findings
        if recipe.covers(one) or any(_is_at(one, place) for place in seen)
    ]
    return _attempt(recipe, asked, path, tree).declined if asked else ()


def _is_at(finding: Finding, place: Detection) -> bool:
    at = finding.location
    return at is not None and at.line <= place.end_line and place.line <= at.end_line


def _by_recipe(among: Sequence[Recipe], findings: Sequence[Finding], tree: Tree) -> Proposal:
    """Weaknesses may share a place, so each is fixed in the file as the one before left it."""
    covered = [(one, one.location.path) for one in findings if one.location and _is_covered(one)]
    whole = Proposal((), Origin.REWRITE, "", (), ())
    if not covered:
        return _with_the_rest(whole, findings)
    path = covered[0][1]
    for weakness in sorted({one.weakness for one, _ in covered}):
        alike = [one for one, at in covered if (one.weakness, at) == (weakness, path)]
        for edit in whole.edits:
            alike = follow(alike, edit.before or b"", edit.after or b"")
        if alike:
            edited = EditedTree(tree, whole.edits) if whole.edits else tree
            whole = _joined(whole, _best_attempt(among, alike, path, edited))
    return _with_the_rest(whole, findings)


def _best_attempt(
    among: Sequence[Recipe], findings: Sequence[Finding], path: str, tree: Tree
) -> Proposal:
    recipes = [recipe for recipe in among if recipe.covers(findings[0])]
    if len(recipes) > 1:  # when all decline, the reason comes from one that knows the code
        recipes.sort(key=lambda recipe: not _detected(recipe, path, tree))
    proposals = (_attempt(recipe, findings, path, tree) for recipe in recipes)
    return max(proposals, key=lambda one: len(one.fixed))


def _joined(first: Proposal, then: Proposal) -> Proposal:
    """Of two proposals for one file, where the second starts from the first's result."""
    declined = first.declined + then.declined
    if not (first.edits and then.edits):
        return replace(first if first.edits else then, declined=declined)
    return Proposal(
        (replace(first.edits[0], after=then.edits[0].after),),
        Origin.REWRITE,
        f"{first.summary} {then.summary}",
        first.fixed + then.fixed,
        declined,
        first.keeps_behaviour and then.keeps_behaviour,
    )


def _detected(recipe: Recipe, path: str, tree: Tree) -> list[Detection]:
    with suppress(UnsureError):
        return recipe.detect(path, tree)
    return []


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
    if _is_covered(finding):
        return "it is about another file, and needs a change of its own"
    if finding.location is None:
        return "it names no file to change"
    path = PurePosixPath(finding.location.path)
    where = f"{path.suffix} files" if path.suffix else path.name  # so that like reasons add up
    return f"no recipe covers {finding.weakness or finding.rule} in {where}"
