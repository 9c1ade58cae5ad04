"""Upgrades each vulnerable copy: within its range, through its parent, or by an override."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from codefix.packages.choices import clearing
from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError
from codefix.packages.javascript.client import Client
from codefix.packages.javascript.companions import Companions
from codefix.packages.javascript.engines import Engines
from codefix.packages.javascript.floating import Floating
from codefix.packages.javascript.notes import other_changes, reasons
from codefix.packages.javascript.registry import Registry, is_release, ordered
from codefix.packages.javascript.routes import ConflictError, Routes
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    DependencyGraph,
    ManifestKey,
    Need,
    PlannedPin,
)
from cypherfix_core.lockfiles.javascript.ranges import Spec

_ROUNDS = 16
_GENERATIONS = 4


class UpgradePlanner:
    """Plans a round at a time, for a raised parent brings needs that were not known before."""

    def __init__(
        self, client: Client, goal: UpgradeGoal, registry: Registry, generations: int
    ) -> None:
        self._client = client
        self._goal = goal
        self._registry = registry
        self.graph = self.base = client.graph()
        self._routes = Routes(registry, Engines(client, registry, self.base), generations)
        self.pins: list[PlannedPin] = []
        self.has_raised_a_parent = False

    def lock(self) -> None:
        """Raises `ConflictError` if the result is at odds with a peer or with `engines`."""
        for _ in range(_ROUNDS):
            planned = self._plan(self.graph)
            if not (pins := [pin for pin in planned if pin not in self.pins]):
                break
            self.pins += pins
            self._client.lock(pins)
            self.graph = self._client.graph()
        if unmet := next((pin for pin in self._companions(self.graph, []) if pin.beside), None):
            tool = self._client.workdir.manifests.tool
            raise ConflictError(f"{tool} left {unmet.need.copy}, which does not fit {unmet.beside}")
        if self._client.lockfile:
            Floating(self._routes, self.base, self.graph).check_engines()
        if any(pin.overrules for pin in self.pins):
            check_none_is_held_down(self.base, self.graph)

    def _plan(self, graph: DependencyGraph) -> list[PlannedPin]:
        vulnerable = self._vulnerable(graph)
        needs = [need for copy in vulnerable for need in graph.bringing(copy)]
        # While an override of the repository's holds a copy, no parent's range has a say.
        if pins := [pin for pin in self._raised_overrides(vulnerable) if pin not in self.pins]:
            needs = [need for need in needs if isinstance(need.holder, ManifestKey)]
        self._routes.fetch_specs(needs)
        pins += [pin for need in needs for pin in self._pins_for(graph, need)]
        self.has_raised_a_parent |= any(pin.need.copy.name != self._goal.name for pin in pins)
        if self._client.lockfile:
            pins += self._lowering(graph)
        pins = self._companions(graph, [pin for pin in pins if pin not in self.pins])
        pins.sort(key=lambda pin: ordered(pin.version))
        return list({(pin.need.holder, pin.need.alias): pin for pin in pins}.values())

    def _companions(self, graph: DependencyGraph, pins: Sequence[PlannedPin]) -> list[PlannedPin]:
        return Companions(self._routes, self.base, graph).added_to(pins)

    def _lowering(self, graph: DependencyGraph) -> list[PlannedPin]:
        def clear() -> list[str]:
            versions = {one for old in self._vulnerable(self.base) for one in self._clearing(old)}
            return sorted(versions, key=ordered)

        pinned = {Copy(pin.need.copy.name, pin.version) for pin in self.pins}
        return Floating(self._routes, self.base, graph).lowering(pinned, self._goal.name, clear)

    def _vulnerable(self, graph: DependencyGraph) -> list[Copy]:
        goal = self._goal
        copies = (c for c in graph.copies if c.name == goal.name and goal.is_vulnerable(c.version))
        return sorted(copies, key=lambda copy: ordered(copy.version))

    def _clearing(self, copy: Copy) -> list[str]:
        releases = self._registry.since(copy, self._goal.target(copy.version))
        clear = clearing(self._goal, copy.version, (release.version for release in releases))
        conflicts = {one.version: self._routes.engines.conflict(copy.name, one) for one in releases}
        if fitting := [version for version in clear if not conflicts[version]]:
            return fitting
        raise ConflictError(f"{conflicts[clear[0]]}; raise that first")

    def _raised_overrides(self, vulnerable: Sequence[Copy]) -> Iterator[PlannedPin]:
        for override in self._client.overrides():
            spec = Spec.of(override.spec)
            for copy in vulnerable:
                if (spec.name or override.alias) == copy.name and spec.admits(copy.version):
                    need = Need(override.place, override.alias, override.spec, copy)
                    yield self._routes.pin(need, self._clearing(copy)[0])

    def _pins_for(self, graph: DependencyGraph, need: Need) -> list[PlannedPin]:
        copy, spec = need.copy, self._routes.spec(need)
        if copy.is_bundled:
            reason = f"{copy} is bundled in the archive of another package ({copy.key})"
            raise PackageError(f"{reason}; upgrade that package", is_final=True)
        if not spec.is_from_registry:
            reason = f"{copy} does not come from a registry; point it at a source that has the fix"
            raise PackageError(reason, is_final=True)
        clear = self._clearing(copy)
        route = self._routes.to(graph, need, clear)
        if isinstance(need.holder, ManifestKey) or not set(route).issubset(self.pins):
            return route
        if need.is_peer:
            raise ConflictError(
                f"{need.holder} needs {copy.name} {spec.range} as its peer, not {clear[0]}, and no "
                f"later release of it fits here; replace {need.holder.name}, or upgrade by hand"
            )
        place = self._client.override_place(need.holder, need.alias)
        exact = spec.exactly(clear[0]) if spec.name else clear[0]
        return [PlannedPin(replace(need, holder=place), clear[0], exact, exact, need.holder)]


def check_none_is_held_down(base: DependencyGraph, graph: DependencyGraph) -> None:
    """An override for npm or Yarn 1 binds every release of the parent, and not just one."""
    had = {(str(need.holder), need.alias): need.copy for need in base.needs}
    for need in graph.needs:
        old, new = had.get((str(need.holder), need.alias), need.copy), need.copy
        if need.spec and is_release(old) and is_release(new):
            is_lower = ordered(new.version) < ordered(old.version)
            if is_lower and not Spec.of(need.spec).admits(new.version):
                raise ConflictError(
                    f"an override would also take {old} down to {new.version} for {need.holder}, "
                    f"which needs {need.spec}; make this upgrade by hand"
                )


def upgrade_package(client: Client, goal: UpgradeGoal) -> list[str]:
    original, registry = client.text(client.lockfile), Registry(client)
    files = {path: client.workdir.read(path) for path in client.workdir.manifests.files}
    why_not = "no later release of it that fits here does"
    planner = UpgradePlanner(client, goal, registry, _GENERATIONS)
    try:
        planner.lock()
    except PackageError as error:
        is_hopeless = error.is_final and not isinstance(error, ConflictError)
        if is_hopeless or not planner.has_raised_a_parent:
            raise
        why_not = f"raising it did not work ({error})"
        for path, content in files.items():
            client.put_back(path, content)
        planner = UpgradePlanner(client, goal, registry, generations=0)
        planner.lock()
    locked = {(copy.name, copy.version) for copy in planner.graph.copies}
    held = [
        pin
        for pin in planner.pins
        if (pin.need.copy.name, pin.version) in locked and not pin.is_lowering
    ]
    others = other_changes(planner.base, planner.graph, goal.name, held) if client.lockfile else ()
    return [*reasons(held, goal, registry, why_not), *others, *client.finish(original)]
