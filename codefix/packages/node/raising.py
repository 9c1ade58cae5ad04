"""Carries out an upgrade's plan, and tells a reviewer what it took."""

from collections.abc import Iterator, Sequence
from itertools import islice

from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError
from codefix.packages.node.client import Client
from codefix.packages.node.graph import Pin, Place
from codefix.packages.node.planning import Planner
from codefix.packages.node.registry import Registry, ordered
from cypherfix_core.versions import is_major

_GENERATIONS = 4
_ROUNDS = 2 * _GENERATIONS


def raise_package(client: Client, goal: Goal) -> list[str]:
    original, registry = client.text(client.lockfile), Registry(client)
    pins: list[Pin] = []
    why_not = "no later release of it that fits here does"
    try:
        _lock(Planner(client, goal, registry, _GENERATIONS), client, pins)
    except PackageError as error:
        if error.is_final or all(pin.need.copy.name == goal.name for pin in pins):
            raise
        why_not = f"raising it did not work ({error})"
        client.site.restore()
        pins.clear()
        _lock(Planner(client, goal, registry, generations=0), client, pins)
    return [*_notes(pins, goal, registry, why_not), *client.finish(original)]


def _lock(planner: Planner, client: Client, begun: list[Pin]) -> None:
    for pins in islice(planner.rounds(), _ROUNDS):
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
