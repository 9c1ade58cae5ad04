"""Works out which installs a suite needs, and whether a run had those that a change alters."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from codefix.gate.interface import BaseTests, Candidate, Suite, TestStatus
from codefix.gate.suites.runners import RUNNERS
from codefix.gate.suites.runs import Run
from codefix.packages.catalog import TOOLS, is_manifest, manifests_above, manifests_holding
from codefix.packages.interface import Manifests
from codefix.source.edited import EditedTree
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Kind
from cypherfix_core.records.repositories import Tree

PYTHON = "PyPI"

_SIDE_BY_SIDE = "npm"  # its packages lie beside their manifests; the others' are found by variables
_ASIDE = {"node_modules", "vendor", "site-packages", "testdata", "fixtures", "examples", "docs"}


def ecosystem_of(manifests: Manifests) -> str:
    return TOOLS[manifests.tool].ecosystem


def needed_by(suite: Suite, tree: Tree) -> list[Manifests]:
    if suite.runner == "command":
        return _outermost(tree, suite.arguments[0])
    runs_it = TOOLS[suite.arguments[1]] if suite.runner == "build" else RUNNERS[suite.runner]
    languages = set(runs_it.languages)
    above = manifests_above(tree, suite.root)
    return in_one_sandbox(one for one in above if languages.intersection(TOOLS[one.tool].languages))


def in_one_sandbox(wanted: Iterable[Manifests]) -> list[Manifests]:
    """Drops installs without files, and keeps the first of any that cannot share a sandbox."""
    kept: dict[tuple[str, str], Manifests] = {}
    for one in (one for one in wanted if one.files):
        ecosystem = ecosystem_of(one)
        kept.setdefault((ecosystem, one.root if ecosystem == _SIDE_BY_SIDE else ""), one)
    return list(kept.values())


def altered_manifests(tree: Tree, edits: Sequence[Edit]) -> dict[str, Manifests]:
    """Maps each edited file that is or was a manifest to the manifests that it belongs to."""
    after = EditedTree(tree, edits)
    paths = (edit.path for edit in edits)
    found = {p: manifests_holding(after, p) or manifests_holding(tree, p) for p in paths}
    return {path: manifests for path, manifests in found.items() if manifests}


def alters_python(tree: Tree, edits: Sequence[Edit]) -> bool:
    return PYTHON in map(ecosystem_of, altered_manifests(tree, edits).values())


def untested_packages(
    candidate: Candidate, tree: Tree, runs: Sequence[tuple[BaseTests, Run]]
) -> str | None:
    """Why runs that passed say nothing about the packages that the change asks for, if so."""
    altered = altered_manifests(tree, candidate.edits)
    for base, run in runs:
        if run.other_python and PYTHON in map(ecosystem_of, altered.values()):
            return f"with {run.other_python}, which lacks the changed packages; write `python`"
        for name in map(label, altered.values()):
            if failure := run.installs.failures.get(name):
                return f"not on the changed packages, as {failure.reason}"
            # Tests that fail on the base are left out, which would hide those an upgrade breaks.
            failing = run.named(TestStatus.FAILED, TestStatus.ERROR)
            if failing and (failure := base.installs.failures.get(name)):
                names = listed(sorted(failing))
                return f"the change may be what breaks {names}, as on the base {failure.reason}"
    claims_one = any(claim.kind is Kind.DEPENDENCY for claim in candidate.claims)
    if not claims_one and candidate.origin is not Origin.UPGRADE:
        return None
    if not altered:
        return "not on the upgraded package, as no manifest that CypherFix installs has changed"
    # A changed `requirements.in` is installed by way of the changed file that was made from it.
    installed = {path for _, run in runs for path in run.installs.installed if path in altered}
    if missed := [p for p, one in altered.items() if installed.isdisjoint([p, *one.files])]:
        return f"not on an install of {listed(missed)}"
    return None


def label(manifests: Manifests) -> str:
    """Names an install. The name is the same before and after a change."""
    where = "" if manifests.root == "." else f" in {manifests.root}/"
    return f"the {ecosystem_of(manifests)} install{where}"


def _outermost(tree: Tree, command: str) -> list[Manifests]:
    """Finds each ecosystem's outermost manifests, those that the command names first."""
    folders = {f for path in tree.paths if is_manifest(path) for f in PurePosixPath(path).parents}
    found: dict[tuple[str, PurePosixPath], Manifests] = {}
    for folder in sorted(folders, key=lambda folder: (len(folder.parts), folder)):
        if str(folder) in command or _ASIDE.isdisjoint(folder.parts):
            for one in manifests_above(tree, str(folder)):
                root = PurePosixPath(one.root)
                if not any((ecosystem_of(one), outer) in found for outer in root.parents):
                    found.setdefault((ecosystem_of(one), root), one)
    return in_one_sandbox(sorted(found.values(), key=lambda one: one.root not in command))
