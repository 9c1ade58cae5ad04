"""Chooses how each vulnerable copy goes: within its range, through its parent, or by override."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from codefix.packages.choices import clearing
from codefix.packages.goal import Goal
from codefix.packages.interface import PackageError
from codefix.packages.node.client import Client
from codefix.packages.node.graph import Copy, Graph, Need, Pin, Place
from codefix.packages.node.ranges import Spec
from codefix.packages.node.registry import Registry, ordered

_ROUNDS = 8


class Planner:
    """Plans a round at a time, for a raised parent brings needs that were not known before."""

    def __init__(self, client: Client, goal: Goal, registry: Registry, generations: int) -> None:
        self._client = client
        self._goal = goal
        self._registry = registry
        self._generations = generations  # of parents, the most that are raised for one copy
        self.graph = self._first = client.graph()
        self._tried: set[Pin] = set()

    def rounds(self) -> Iterator[list[Pin]]:
        """The caller locks each before it takes the next. They end when nothing new is left."""
        for _ in range(_ROUNDS):
            if not (pins := [pin for pin in self._plan(self.graph) if pin not in self._tried]):
                return
            self._tried.update(pins)
            yield pins
            self.graph = self._client.graph()

    def _plan(self, graph: Graph) -> list[Pin]:
        vulnerable = self._vulnerable(graph)
        needs = [need for copy in vulnerable for need in graph.needing(copy)]
        # While an override of the repository's holds a copy, no parent's range has a say.
        if pins := [pin for pin in self._held(vulnerable) if pin not in self._tried]:
            needs = [need for need in needs if isinstance(need.holder, Place)]
        pins += [pin for need in needs for pin in self._way_out(graph, need)]
        pins += self._overshot(graph)
        pins.sort(key=lambda pin: ordered(pin.version))
        return list({(pin.need.holder, pin.need.alias): pin for pin in pins}.values())

    def _vulnerable(self, graph: Graph) -> list[Copy]:
        goal = self._goal
        copies = (c for c in graph.copies if c.name == goal.name and goal.is_vulnerable(c.version))
        return sorted(copies, key=lambda copy: ordered(copy.version))

    def _clearing(self, copy: Copy) -> list[str]:
        releases = self._registry.since(copy, self._goal.target(copy.version))
        return clearing(self._goal, copy.version, (release.version for release in releases))

    def _held(self, vulnerable: Sequence[Copy]) -> Iterator[Pin]:
        for override in self._client.overrides():
            spec = Spec.of(override.spec)
            for copy in vulnerable:
                if (spec.name or override.alias) == copy.name and spec.admits(copy.version):
                    need = Need(override.place, override.alias, override.spec, copy)
                    yield self._pin(need, self._clearing(copy)[0])

    def _way_out(self, graph: Graph, need: Need) -> list[Pin]:
        copy, spec = need.copy, self._spec(need)
        if copy.is_bundled:
            reason = f"{copy} is bundled in the archive of another package ({copy.key})"
            raise PackageError(f"{reason}; upgrade that package", is_final=True)
        if not spec.is_from_registry:
            reason = f"{copy} does not come from a registry; point it at a source that has the fix"
            raise PackageError(reason, is_final=True)
        clear = self._clearing(copy)
        route = self._route(graph, need, clear, self._generations)
        if isinstance(need.holder, Place) or not self._tried.issuperset(route):
            return route
        place = self._client.override_place(need.holder, need.alias)
        exact = spec.exactly(clear[0]) if spec.name else clear[0]
        return [Pin(replace(need, holder=place), clear[0], exact, exact, need.holder)]

    def _route(self, graph: Graph, need: Need, wanted: list[str], generations: int) -> list[Pin]:
        """The pins that let a need have one of the wanted versions. Empty if there are none."""
        spec, parent = self._spec(need), need.holder
        if not wanted or not spec.is_from_registry:
            return []
        if isinstance(parent, Place):
            return [self._pin(need, wanted[0])]
        if version := next(filter(spec.admits, wanted), None):
            return [self._pin(need, version)]
        above = graph.needing(parent)
        if not generations or not all(self._spec(one).is_from_registry for one in above):
            return []
        fitting = [
            release.version
            for release in self._registry.since(parent)
            if release.version != parent.version
            if (its := release.spec_of(need.alias)) is None or any(map(Spec.of(its).admits, wanted))
        ]
        routes = [self._route(graph, one, fitting, generations - 1) for one in above]
        return [pin for route in routes for pin in route] if all(routes) else []

    def _overshot(self, graph: Graph) -> Iterator[Pin]:
        """For a raised parent, the tool takes the highest release that its new range admits."""
        name, at_first = self._goal.name, self._vulnerable(self._first)
        settled = {copy.version for copy in self._first.copies if copy.name == name}
        settled |= {pin.version for pin in self._tried if pin.need.copy.name == name}
        for need in graph.needs:
            copy = need.copy
            if copy.name == name and copy.version not in settled and isinstance(need.holder, Copy):
                clear = (version for old in at_first for version in self._clearing(old))
                lowest = min(filter(self._spec(need).admits, clear), key=ordered, default=None)
                if lowest and lowest != copy.version:
                    yield self._pin(need, lowest)

    def _pin(self, need: Need, version: str) -> Pin:
        spec = self._spec(need)
        stays = isinstance(need.holder, Copy) or (
            need.holder.keys[0] == "peerDependencies" and spec.admits(version)
        )
        final = spec.exactly(spec.range) if stays else spec.raised_to(version)
        return Pin(need, version, spec.exactly(version), final)

    def _spec(self, need: Need) -> Spec:
        if need.spec is not None or isinstance(need.holder, Place):
            return Spec.of(need.spec or "")
        self._registry.since(need.holder)
        release = self._registry.release(need.holder.name, need.holder.version)
        return Spec.of((release and release.spec_of(need.alias)) or need.copy.version)
