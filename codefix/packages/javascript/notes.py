"""Tells a reviewer of everything that an upgrade moved, and why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from codefix.packages.goal import UpgradeGoal
from codefix.packages.javascript.registry import Registry
from cypherfix_core.lockfiles.javascript.graph import DependencyGraph, ManifestKey, PlannedPin
from cypherfix_core.prose import listed


def reasons(
    pins: Sequence[PlannedPin], goal: UpgradeGoal, registry: Registry, why_not: str
) -> Iterator[str]:
    for pin in pins:
        old, place = pin.need.copy, pin.need.holder
        if pin.overrules and isinstance(place, ManifestKey):
            yield (
                f"{pin.overrules} does not accept {old.name} {pin.version}, and {why_not}. "
                f"So `{' > '.join(place.keys)}` in {place.path} overrides its range: check that "
                f"the two work together, and remove the override once {pin.overrules.name} "
                "accepts the fix."
            )
        elif old.name != goal.name:
            why = f"the lowest version that lets go of the vulnerable {goal.name}"
            why = f"to go with {pin.beside}" if pin.beside else why
            yield f"Raised {old.name} from {old.version} to {pin.version}, {why}."
            if goal.record_rise(old.name, old.version, pin.version):
                yield f"That is a major upgrade of {old.name}: read its release notes."
        before, after = (registry.known(old.name, one) for one in (old.version, pin.version))
        if before and after and after.is_esm_only and not before.is_esm_only:
            yield (
                f"{old.name} {pin.version} is ESM-only, and {old.version} was not: "
                "code that loads it with `require` may break."
            )


def other_changes(
    before: DependencyGraph, after: DependencyGraph, vulnerable: str, told: Sequence[PlannedPin]
) -> Iterator[str]:
    """The list is whole however long, for it is what a reviewer checks the lockfile against."""
    known = {(p.need.copy.name, one) for p in told for one in (p.need.copy.version, p.version)}
    versions: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, copies in enumerate((before.added_to(after), after.added_to(before))):
        for copy in copies:
            if copy.name != vulnerable and (copy.name, copy.version) not in known:
                versions[copy.name][side].append(copy.version)
    changes: dict[str, list[str]] = {"Also moved": [], "Added": [], "Removed": []}
    for name, sides in sorted(versions.items()):
        old, new = ("/".join(dict.fromkeys(side)) for side in sides)
        if old and new:
            changes["Also moved"].append(f"{name} from {old} to {new}")
        else:
            changes["Added" if new else "Removed"].append(f"{name} {old or new}")
    yield from (f"{verb} {listed(some, len(some))}." for verb, some in changes.items() if some)
