"""The `rescan` check: the claimed findings are gone, and the change brought no serious one."""

from collections.abc import Iterator

from packaging.utils import canonicalize_name

from codefix.gate.hits import Comparison, compare_hits
from codefix.gate.interface import Bench, Candidate
from codefix.gate.pins import is_requirements_file, is_vulnerable, pinned_version, requirements_in
from codefix.gate.wording import counted, listing
from cypherfix_core.records.changes import Check, Edit, Origin, Result
from cypherfix_core.records.findings import Finding, Kind, Package
from cypherfix_core.weaknesses import Weakness


def check_rescan(candidate: Candidate, bench: Bench) -> Check:
    edits = {edit.path: edit for edit in candidate.edits}
    for claim in candidate.claims:
        if claim.location and claim.location.path not in edits:
            content = bench.tree.read(claim.location.path)
            edits[claim.location.path] = Edit(claim.location.path, content, content)
    in_code = [claim for claim in candidate.claims if claim.kind is not Kind.DEPENDENCY]
    found = compare_hits(list(edits.values()), in_code, bench)
    sure = [claim for claim in in_code if not _follows_values(claim)]
    if found.remaining and candidate.origin is Origin.AGENT and sure != in_code:
        found = compare_hits(list(edits.values()), sure, bench)
        found.unknown.append("the built-in scan cannot tell safely assembled SQL from unsafe")
    for claim in candidate.claims:
        if claim.kind is Kind.DEPENDENCY:
            _compare_pins(claim, list(edits.values()), found)

    notes = f"; new, but not blocking: {listing(found.tolerated)}" if found.tolerated else ""
    if found.remaining or found.brought:
        parts = (("still there", found.remaining), ("new", found.brought))
        detail = "; ".join(f"{label}: {listing(items)}" for label, items in parts if items)
        return Check("rescan", Result.FAILED, detail + notes)
    if found.unknown or not candidate.claims:
        detail = listing(found.unknown) or "the change claims no finding"
        return Check("rescan", Result.SKIPPED, detail + notes)
    gone = f"{counted(len(candidate.claims), 'finding')} gone"
    if in_code:
        return Check("rescan", Result.PASSED, f"{gone}, and no serious new one{notes}")
    return Check("rescan", Result.PASSED, f"{gone}: no pinned version is vulnerable to them{notes}")


def _follows_values(claim: Finding) -> bool:
    """Bandit reports all assembled SQL. Other scanners accept it once no value is spliced in."""
    return claim.weakness == Weakness.SQL_INJECTION and not claim.rule.endswith(("B608", "S608"))


def _compare_pins(claim: Finding, edits: list[Edit], found: Comparison) -> None:
    package = claim.package
    if package is None or package.ecosystem not in ("PyPI", ""):
        found.unknown.append(f"no scanner at hand reproduces {claim.rule}")
        return
    files = [edit for edit in edits if is_requirements_file(edit.path)]
    before = [state for edit in files for _, state in _states(edit.before, package)]
    after = [(edit.path, *pair) for edit in files for pair in _states(edit.after, package)]
    if vulnerable := [f"{text} in {path}" for path, text, state in after if state]:
        found.remaining += [f"{claim.rule} ({where})" for where in vulnerable]
    elif not any(before):
        found.unknown.append(
            f"no requirements file pins a {package.name} known to have {claim.rule}"
        )
    elif not after or any(state is None for _, _, state in after):
        found.unknown.append(
            f"cannot tell that the resolved {package.name} is clear of {claim.rule}"
        )


def _states(content: bytes | None, package: Package) -> Iterator[tuple[str, bool | None]]:
    """Each requirement on the package, and whether it is vulnerable; None when that is unknown."""
    for requirement in requirements_in(content).get(canonicalize_name(package.name), ()):
        if version := pinned_version(requirement):
            yield str(requirement), is_vulnerable(version, package)
        else:
            admits_reported = bool(package.version) and requirement.specifier.contains(
                package.version
            )
            yield str(requirement), admits_reported or None
