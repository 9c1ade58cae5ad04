"""Upgrades one package with its ecosystem's tool, or updates a lockfile after an edit."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import NoReturn

from codefix.packages.catalog import TOOLS, manifests_holding, manifests_owning
from codefix.packages.goal import UpgradeGoal
from codefix.packages.installs import Installs, files_of
from codefix.packages.interface import Manifests, PackageError, Workdir
from codefix.recipes.interface import Declined, Proposal
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Edit, Origin
from cypherfix_core.records.findings import Finding, Kind, fingerprint
from cypherfix_core.records.repositories import Tree
from cypherfix_core.versions import Version, parse_versions
from sandbox.folders import remove_tree, write_below

WorkdirOpener = Callable[[Manifests], AbstractContextManager[Workdir]]


class _NeedsSandboxError(Exception):
    pass


class _ReadOnlyWorkdir(Workdir):
    """Reads manifests from a tree, and refuses whatever would take a sandbox."""

    store = PurePosixPath("/")

    def __init__(self, manifests: Manifests, tree: Tree) -> None:
        self.manifests = manifests
        self._tree = tree

    def read(self, path: str) -> bytes | None:
        if (content := self._tree.read(path)) is None and path in self._tree.paths:
            raise _NeedsSandboxError  # a real workdir reads larger files than a tree does
        return content

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise _NeedsSandboxError

    attempt = run = seed = remember = write = restore = _refuse


def is_upgrade(finding: Finding) -> bool:
    """Whether an upgrade would be tried, judged without reading any file."""
    return bool(finding.kind is Kind.DEPENDENCY and finding.package and finding.location)


def manifests_id(findings: Sequence[Finding], tree: Tree) -> str:
    """The same for all upgrades that change the same manifests. Empty if this is no upgrade."""
    if findings and all(map(is_upgrade, findings)):
        with suppress(PackageError):
            manifests = _manifests(findings, tree)
            return fingerprint(manifests.tool, manifests.root, sorted(manifests.files))
    return ""


def propose_upgrade(
    findings: Sequence[Finding],
    tree: Tree,
    open_workdir: WorkdirOpener,
    unstacked_versions: Callable[[Manifests, str], Sequence[str] | None] = lambda *_: None,
) -> Proposal:
    """The findings are about one package in one file."""
    try:
        with open_workdir(_manifests(findings, tree)) as workdir:
            scanned = unstacked_versions(workdir.manifests, _name(findings))
            return _upgrade(findings, tree, workdir, scanned)
    except PackageError as error:
        return _nothing(Declined(f.id, str(error), needs_person=error.is_final) for f in findings)


def made_beneath(
    findings: Sequence[Finding],
    tree: Tree,
    unstacked_versions: Callable[[Manifests, str], Sequence[str] | None],
    proposal: Proposal,
) -> Proposal:
    """A proposal without edits, which claims what the base has and the changes beneath cleared.

    The base is not fixed until those are merged, so the remediation must stay with them.
    """
    cleared = [one.finding_id for one in proposal.declined if one.already_fixed]
    with suppress(PackageError):
        manifests, name = _manifests(findings, tree), _name(findings)
        on_base = (unstacked_versions(manifests, name) if cleared else None) or ()
        advisories = UpgradeGoal(findings, TOOLS[manifests.tool].ecosystem, on_base).advisories
        if fixed := tuple(key for key in cleared if any(map(advisories[key].affects, on_base))):
            summary = f"An upgrade before this one moves {name} too, so no more has to change."
            others = tuple(one for one in proposal.declined if one.finding_id not in fixed)
            return Proposal((), Origin.UPGRADE, summary, fixed, others)
    return proposal


def preview_upgrade(findings: Sequence[Finding], tree: Tree) -> Proposal | None:
    """`propose_upgrade` for as long as it only reads. None once it would write or run a command."""
    try:
        return propose_upgrade(findings, tree, lambda one: nullcontext(_ReadOnlyWorkdir(one, tree)))
    except _NeedsSandboxError:
        goal = UpgradeGoal(findings, TOOLS[_manifests(findings, tree).tool].ecosystem, ())
        has_fix = any(advisory.fixes for advisory in goal.advisories.values())
        return None if has_fix else _nothing(_out_of_reach(goal, ()))


def is_made_in(findings: Sequence[Finding], tree: Tree, open_workdir: WorkdirOpener) -> bool:
    """Whether a tree has the package, in no version that an upgrade would raise."""
    with open_workdir(manifests := _manifests(findings, tree)) as workdir:
        tool = TOOLS[manifests.tool]
        versions = tool.versions(workdir, _name(findings))
    advisories = UpgradeGoal(findings, tool.ecosystem, ()).advisories.values()
    states = {one.affects(version) for one in advisories if one.fixes for version in versions}
    return states == {False}


def _manifests(findings: Sequence[Finding], tree: Tree) -> Manifests:
    path = next(one.location.path for one in findings if one.location)
    ecosystem = max(one.package.ecosystem for one in findings if one.package)
    if (manifests := manifests_owning(tree, path, ecosystem)) is None:
        raise PackageError(f"no package tool that CypherFix knows keeps {path}")
    return manifests


def _name(findings: Sequence[Finding]) -> str:
    return next(one.package.name for one in findings if one.package)


def _upgrade(
    findings: Sequence[Finding], tree: Tree, workdir: Workdir, scanned: Sequence[str] | None
) -> Proposal:
    tool, name = TOOLS[workdir.manifests.tool], _name(findings)
    before = tool.versions(workdir, name)
    if not before:
        gone = f"{findings[0].location} no longer brings in {name}"
        return _nothing(Declined(f.id, gone, already_fixed=True, is_absent=True) for f in findings)
    goal = UpgradeGoal(findings, tool.ecosystem, scanned or before)
    declined = tuple(_out_of_reach(goal, before))
    fixed = tuple(key for key in goal.advisories if key not in {d.finding_id for d in declined})
    if not fixed:
        return _nothing(declined)

    notes = tool.upgrade(workdir, goal)
    after = tool.versions(workdir, name)
    if left := list(filter(goal.is_vulnerable, after)):
        raise PackageError(f"{tool.name} left {name} {listed(left)} in place")
    kept = {key: reason for key, reason in goal.kept_open(after).items() if key in fixed}
    declined += tuple(Declined(key, reason, needs_person=True) for key, reason in kept.items())
    if not (fixed := tuple(key for key in fixed if key not in kept)):
        return _nothing(declined)
    notes = [*notes, *(f"One copy stays: {reason}." for reason in goal.left.values())]
    edits = (Edit(path, tree.read(path), workdir.read(path)) for path in workdir.manifests.files)
    summary = " ".join(dict.fromkeys([*_describe(goal, before, after), *notes]))
    changed = tuple(edit for edit in edits if edit.after != edit.before)
    majors = tuple(sorted(goal.majors))
    made = listed(new for _, new in _steps(goal, before, after) if new)
    return Proposal(
        changed, Origin.UPGRADE, summary, fixed, declined, majors=majors, upgraded_to=made
    )


def _out_of_reach(goal: UpgradeGoal, versions: Sequence[str]) -> Iterator[Declined]:
    has = f"{goal.name} {listed(versions)}"
    for key, advisory in goal.advisories.items():
        affected = [advisory.affects(version) for version in versions]
        if not advisory.fixes:
            reason = f"the advisory names no fixed version of {goal.name} to upgrade to"
            yield Declined(key, reason, needs_person=True)
        elif not any(affected) and None in affected:
            yield Declined(key, f"cannot tell which release {has} is", needs_person=True)
        elif not any(affected):
            yield Declined(key, f"it already has {has}, which has the fix", already_fixed=True)


def _steps(
    goal: UpgradeGoal, before: Sequence[str], after: Sequence[str]
) -> Iterator[tuple[Version, Version | None]]:
    """Each vulnerable version, and the one that took its place."""
    for old in parse_versions(filter(goal.is_vulnerable, before), goal.ecosystem):
        later = (one for one in parse_versions(after, goal.ecosystem) if one > old)
        yield old, min(later, default=None)


def _describe(goal: UpgradeGoal, before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    for old, new in _steps(goal, before, after):
        if new is None:
            yield f"{goal.name} {old} is no longer needed."
            continue
        is_lowest = [new] == parse_versions([goal.target(old.text)], goal.ecosystem)
        which = "the lowest version that" if is_lowest else "which"
        yield (
            f"Raised {goal.name} from {old} to {new}, "
            f"{which} clears every reported advisory with a fix."
        )
        if goal.record_rise(goal.name, old.text, new.text):
            yield "This is a major upgrade: read its release notes for breaking changes."
        if new.is_prerelease:
            yield f"{new} is a pre-release: no final release is known to clear them all."


def _nothing(declined: Iterable[Declined]) -> Proposal:
    return Proposal((), Origin.UPGRADE, "", (), tuple(declined))


def relock(tree: Tree, path: str, installs: Installs, work: Path) -> tuple[Edit, ...]:
    """The edits that the manifest at `path` calls for. Raises `PackageError`."""
    manifests = manifests_owning(tree, path) or manifests_holding(tree, path)
    if manifests is None:
        raise PackageError(f"no package tool that CypherFix knows keeps {path}")
    folder = Path(tempfile.mkdtemp(prefix="relock-", dir=work))
    try:
        root = folder / "checkout"
        (root / manifests.root).mkdir(parents=True)
        for name, content in files_of(tree, manifests).items():
            write_below(root, PurePosixPath(name), content)
        with installs.workdir(root, manifests) as workdir:
            TOOLS[manifests.tool].relock(workdir)
            edits = [Edit(name, tree.read(name), workdir.read(name)) for name in manifests.files]
    finally:
        remove_tree(folder)
    return tuple(edit for edit in edits if edit.after not in (None, edit.before))
