"""Carries out an upgrade's plan, and tells a reviewer what it took."""

from collections.abc import Iterator, Sequence

from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError
from codefix.packages.node.client import Client
from codefix.packages.node.graph import Pin, Place
from codefix.packages.node.planning import Planner
from codefix.packages.node.registry import Registry, ordered
from cypherfix_core.versions import is_major

_GENERATIONS = 4


def raise_package(client: Client, goal: Goal) -> list[str]:
    original, registry = client.text(client.lockfile), Registry(client)
    pins: list[Pin] = []
    why_not = "no later release of it that fits here does"
    planner = Planner(client, goal, registry, _GENERATIONS)
    try:
        _lock(planner, client, pins)
    except PackageError as error:
        if error.is_final or all(pin.need.copy.name == goal.name for pin in pins):
            raise
        why_not = f"raising it did not work ({error})"
        client.site.restore()
        pins.clear()
        planner = Planner(client, goal, registry, generations=0)
        _lock(planner, client, pins)
    locked = {(copy.name, copy.version) for copy in planner.graph.copies}
    held = [pin for pin in pins if (pin.need.copy.name, pin.version) in locked]
    return [*_notes(held, goal, registry, why_not), *client.finish(original)]


def _lock(planner: Planner, client: Client, begun: list[Pin]) -> None:
    for pins in planner.rounds():
        begun += pins
        client.lock(pins)


def _notes(pins: Sequence[Pin], goal: Goal, registry: Registry, why_not: str) -> Iterator[str]:
    for pin in pins:
        old, place = pin.need.copy, pin.need.holder
        if pin.overrules and isinstance(place, Place):
            yield (
                f"{pin.overrules} does not accept {old.name} {pin.version}, and {why_not}. "
                f"So `{' > '.join(place.keys)}` in {place.path} overrides its range: check that "
                f"the two work together, and remove the override once {pin.overrules.name} "
                "accepts the fix."
            )
        elif old.name != goal.name:
            yield (
                f"Raised {old.name} from {old.version} to {pin.version}, "
                f"the lowest version that lets go of the vulnerable {goal.name}."
            )
            if is_major(ordered(old.version), ordered(pin.version), goal.ecosystem):
                yield f"That is a major upgrade of {old.name}: read its release notes."
        before, after = (registry.release(old.name, one) for one in (old.version, pin.version))
        if before and after and after.is_esm_only and not before.is_esm_only:
            yield (
                f"{old.name} {pin.version} is ESM-only, and {old.version} was not: "
                "code that loads it with `require` may break."
            )
