"""The `rescan` check: the claimed findings are gone, and the change adds no serious one."""

from collections import defaultdict
from collections.abc import Sequence

from codefix.gate.interface import Candidate, Workspace
from codefix.gate.rescan.hits import Comparison
from codefix.gate.rescan.scanners import detectors
from codefix.gate.rescan.scanners.builtin import compare_builtin
from codefix.gate.rescan.scanners.comparing import compare_scans
from codefix.packages.catalog import TOOLS, manifests_owning
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Manifests, PackageError
from cypherfix_core.prose import counted, listed
from cypherfix_core.records.changes import Check, Edit, Origin, Result
from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.weaknesses import Weakness


def check_rescan(candidate: Candidate, workspace: Workspace) -> Check:
    edits = {edit.path: edit for edit in candidate.edits}
    for claim in candidate.claims:
        if claim.location and claim.location.path not in edits:
            content = workspace.tree.read(claim.location.path)
            edits[claim.location.path] = Edit(claim.location.path, content, content)
    in_code = [claim for claim in candidate.claims if claim.kind is not Kind.DEPENDENCY]
    found = compare_builtin(list(edits.values()), in_code, workspace)
    sure = [claim for claim in in_code if not _follows_values(claim)]
    if found.remaining and candidate.origin in (Origin.AGENT, Origin.OUTSIDE) and sure != in_code:
        found = compare_builtin(list(edits.values()), sure, workspace)
        found.unknown.append("the built-in scan cannot tell safely assembled SQL from unsafe")
        found.reproduced += filter(_follows_values, in_code)
    for scanner in workspace.scanners:
        found += compare_scans(scanner, list(edits.values()), in_code, workspace)
    by_whom = ""
    if unseen := [claim for claim in in_code if claim not in found.reproduced]:
        is_recipes = candidate.origin is Origin.REWRITE
        ours = detectors.compare_detected(
            list(edits.values()), unseen, workspace, is_recipes=is_recipes
        )
        found += ours
        by_whom = f", according to {detectors.NAME}" if ours.reproduced else ""
    if found.guarded:
        flagged = listed(found.guarded)
        found.unknown.append(f"the scanner cannot tell whether a new guard holds: {flagged}")
    found.unknown += [_not_reproduced(claim) for claim in in_code if claim not in found.reproduced]
    in_packages = [claim for claim in candidate.claims if claim.kind is Kind.DEPENDENCY]
    compare_versions(candidate.edits, in_packages, workspace, found)

    notes = f"; new, but not blocking: {listed(found.tolerated)}" if found.tolerated else ""
    if found.remaining or found.introduced:
        parts = (("still there", found.remaining), ("new", found.introduced))
        detail = "; ".join(f"{label}: {listed(items)}" for label, items in parts if items)
        return Check("rescan", Result.FAILED, detail + by_whom + notes)
    if found.unknown or not candidate.claims:
        detail = listed(found.unknown) or "the change claims no finding"
        return Check("rescan", Result.SKIPPED, detail + notes)
    gone = f"{counted(len(candidate.claims), 'finding')} gone"
    if in_code:
        return Check("rescan", Result.PASSED, f"{gone}, and no serious new one{by_whom}{notes}")
    return Check("rescan", Result.PASSED, f"{gone}: no resolved version is vulnerable{notes}")


def _follows_values(claim: Finding) -> bool:
    """Bandit reports all assembled SQL. Other scanners accept it once no value is spliced in."""
    return claim.weakness == Weakness.SQL_INJECTION and not claim.rule.endswith(("B608", "S608"))


def _not_reproduced(claim: Finding) -> str:
    place = f" at {claim.location}" if claim.location else ""
    return f"no scanner at hand reproduces {claim.rule}{place} on the base"


def compare_versions(
    edits: Sequence[Edit], claims: Sequence[Finding], workspace: Workspace, found: Comparison
) -> None:
    by_package: defaultdict[tuple[Manifests, str], list[Finding]] = defaultdict(list)
    for claim in claims:
        package, place = claim.package, claim.location
        owner = (
            package and place and manifests_owning(workspace.tree, place.path, package.ecosystem)
        )
        if package and isinstance(owner, Manifests):
            by_package[owner, package.name].append(claim)
        else:
            found.unknown.append(f"no scanner at hand reproduces {claim.rule}")
    for (manifests, name), findings in by_package.items():
        try:
            before, after = (_versions(workspace, each, manifests, name) for each in ((), edits))
            scanned = workspace.unstacked_versions(manifests, name) or before
        except PackageError as error:
            found.unknown.append(f"cannot tell which {name} is resolved ({error})")
            continue
        goal = UpgradeGoal(findings, TOOLS[manifests.tool].ecosystem, scanned)
        for claim in findings:
            advisory = goal.advisories[claim.id]
            affects = advisory.affects
            left = sorted(set(filter(affects, after)))
            if not all(advisory.is_about_another_copy(one, after) for one in left):
                found.remaining.append(f"{claim.rule} ({name} {', '.join(left)})")
            elif left:
                found.unknown.append(f"another copy, {name} {listed(left)}, still has {claim.rule}")
            elif not any(map(affects, before)):
                found.unknown.append(f"the base resolves no {name} known to have {claim.rule}")
            elif None in map(affects, after):
                found.unknown.append(f"cannot tell that {name} is now clear of {claim.rule}")


def _versions(
    workspace: Workspace, edits: Sequence[Edit], manifests: Manifests, name: str
) -> Sequence[str]:
    with workspace.workdir(edits, manifests) as workdir:
        return TOOLS[manifests.tool].versions(workdir, name)
