"""Finds the pins that take a locked copy to another version, by itself or through its parents."""

from collections.abc import Iterable

from codefix.packages.interface import PackageError
from codefix.packages.javascript.engines import Engines
from codefix.packages.javascript.registry import Registry, Release
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    DependencyGraph,
    ManifestKey,
    Need,
    PlannedPin,
)
from cypherfix_core.lockfiles.javascript.ranges import Spec


class ConflictError(PackageError):
    """No releases fit both each other and the project."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason, is_final=True)


class Routes:
    def __init__(self, registry: Registry, engines: Engines, generations: int) -> None:
        self.registry = registry
        self.engines = engines
        self._generations = generations  # of parents, the most that are raised for one copy

    def to(
        self, graph: DependencyGraph, need: Need, wanted: list[str], generation: int = 0
    ) -> list[PlannedPin]:
        """The pins that let a need have one of the wanted versions. Empty if there are none."""
        spec, parent = self.spec(need), need.holder
        if not wanted or not spec.is_from_registry:
            return []
        if isinstance(parent, ManifestKey):
            return [self.pin(need, wanted[0])]
        if version := next(filter(spec.admits, wanted), None):
            return [self.pin(need, version)]
        above = graph.bringing(parent)
        if generation == self._generations or not all(self.spec(n).is_from_registry for n in above):
            return []
        fitting = [
            release.version
            for release in self.later(parent)
            if (its := release.spec_of(need.alias)) is None or any(map(Spec.of(its).admits, wanted))
        ]
        routes = [self.to(graph, one, fitting, generation + 1) for one in above]
        return [pin for route in routes for pin in route] if all(routes) else []

    def later(self, copy: Copy) -> list[Release]:
        """The later releases that run on the project's Node.js."""
        releases = (one for one in self.registry.since(copy) if one.version != copy.version)
        return [one for one in releases if not self.engines.conflict(copy.name, one)]

    def pin(self, need: Need, version: str) -> PlannedPin:
        spec = self.spec(need)
        stays = isinstance(need.holder, Copy) or (
            need.holder.keys[0] == "peerDependencies" and spec.admits(version)
        )
        final = spec.exactly(spec.range) if stays else spec.raised_to(version)
        return PlannedPin(need, version, spec.exactly(version), final)

    def spec(self, need: Need) -> Spec:
        if need.spec is not None or isinstance(need.holder, ManifestKey):
            return Spec.of(need.spec or "")
        release = self.registry.release(need.holder.name, need.holder.version)
        return Spec.of((release and release.spec_of(need.alias)) or need.copy.version)

    def fetch_specs(self, needs: Iterable[Need]) -> None:
        """Prepares `spec` for all of them, with one command."""
        holders = (need.holder for need in needs if need.spec is None)
        self.registry.fetch(holder for holder in holders if isinstance(holder, Copy))
