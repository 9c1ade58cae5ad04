"""Finds what must rise with a package: its family, its peers, and those whose peer it is."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from codefix.packages.javascript.registry import is_release, ordered
from codefix.packages.javascript.routes import ConflictError, Routes
from cypherfix_core.lockfiles.javascript.graph import (
    Copy,
    DependencyGraph,
    ManifestKey,
    Need,
    PlannedPin,
)
from cypherfix_core.lockfiles.javascript.ranges import Spec
from cypherfix_core.semver import in_range

_MOST_STEPS = 200


class Companions:
    """Completes one round's pins, and mends the peers that earlier rounds left unmet."""

    def __init__(self, routes: Routes, base: DependencyGraph, graph: DependencyGraph) -> None:
        self._routes = routes
        self._registry = routes.registry
        self._base = base
        self._graph = graph
        self._pins: list[PlannedPin] = []
        self._moving: dict[Copy, str] = {}

    def added_to(self, pins: Sequence[PlannedPin]) -> list[PlannedPin]:
        self._add(pins)
        for _ in range(_MOST_STEPS):
            if family := list(self._families()):
                self._add(family)
            elif unmet := next(self._unmet_peers(), None):
                self._mend(*unmet)
            else:
                return self._pins
        raise ConflictError("the peer dependencies of the new releases do not settle")

    def _add(self, pins: Sequence[PlannedPin]) -> None:
        self._pins += pins
        for pin in pins:
            planned = self._moving.get(pin.need.copy, pin.version)
            self._moving[pin.need.copy] = max(planned, pin.version, key=ordered)

    def _at(self, copy: Copy) -> Copy:
        return Copy(copy.name, self._moving.get(copy, copy.version))

    def _direct(self) -> list[Need]:
        needs = (need for need in self._graph.direct if is_release(need.copy))
        return [need for need in needs if self._routes.spec(need).is_from_registry]

    def _families(self) -> Iterator[PlannedPin]:
        """A family is released together, and its members may work only at one version."""
        direct = self._direct()
        for copy in dict.fromkeys(need.copy for need in direct if need.copy in self._moving):
            new = self._at(copy)
            alike = [
                need
                for need in direct
                if need.copy.version == copy.version and need.copy.name != copy.name
                if ordered(self._at(need.copy).version) < ordered(new.version)
            ]
            self._registry.fetch_since([copy, *(need.copy for need in alike)], new.version)
            for need in alike:
                if self._is_released_with(new, need.copy.name):
                    yield replace(self._routes.pin(need, new.version), beside=new)

    def _is_released_with(self, new: Copy, name: str) -> bool:
        ours, its = (self._registry.known(one, new.version) for one in (new.name, name))
        if not ours or not its or self._routes.engines.conflict(name, its):
            return False
        if ours.source and its.source:
            return ours.source == its.source
        return name in ours.peers or new.name in its.peers

    def _unmet_peers(self) -> Iterator[tuple[Copy, Spec, Copy]]:
        """Each is a holder, its range, and the copy that it gets."""
        graph = self._graph
        changed = dict.fromkeys([*self._moving, *graph.added_to(self._base)])
        holders = [*changed, *(graph.peers or ())]
        if graph.peers is None:  # the registry is asked, and only about the likely ones
            direct = [need.copy for need in self._direct()]
            holders += direct if not changed.keys().isdisjoint(direct) else []
        self._registry.fetch(map(self._at, holders if graph.peers is None else self._moving))
        aliases = {need.alias for need in graph.needs if need.copy in changed}
        for holder in dict.fromkeys(holders):
            for alias, wanted in self._peers(graph, holder, self._moving.get(holder)).items():
                if holder not in changed and alias not in aliases:
                    continue
                for peer in _unmet(graph, holder, alias, wanted, self._moving):
                    if not self._was_unmet(holder.name, alias):
                        yield holder, Spec.of(wanted), peer

    def _peers(
        self, graph: DependencyGraph, holder: Copy, version: str | None = None
    ) -> Mapping[str, str]:
        if graph.peers is not None and not version:
            return graph.peers.get(holder, {})
        release = self._registry.release(holder.name, version or holder.version)
        return release.peers if release else {}

    def _was_unmet(self, name: str, alias: str) -> bool:
        """The project lives with that already."""
        return any(
            _unmet(self._base, copy, alias, self._peers(self._base, copy).get(alias, "*"), {})
            for copy in self._base.copies
            if copy.name == name
        )

    def _mend(self, holder: Copy, wanted: Spec, peer: Copy) -> None:
        asking, asked = self._at(holder), self._at(peer)
        admitted = [one.version for one in self._routes.later(asked) if wanted.admits(one.version)]
        if self._raise(peer, admitted, beside=asking):
            return
        accepting = [
            one.version
            for one in self._routes.later(asking)
            if Spec.of(one.peers.get(peer.name, "*")).admits(asked.version)
        ]
        if not self._raise(holder, accepting, beside=asked):
            raise ConflictError(
                f"{asking} needs {peer.name} {wanted.range} as its peer, not {asked.version}, and "
                "no later releases of the two fit each other and this project; replace "
                f"{holder.name}, or make this upgrade by hand"
            )

    def _raise(self, copy: Copy, versions: list[str], beside: Copy) -> bool:
        # A holder that moves asks anew, and a later round sees what it got.
        needs = [need for need in self._graph.bringing(copy) if need.holder not in self._moving]
        routes = [self._routes.to(self._graph, need, versions) for need in needs]
        if not versions or not all(routes):
            return False
        self._add([replace(pin, beside=beside) for route in routes for pin in route])
        if self._at(copy).version not in versions:
            self._moving[copy] = versions[0]
        return True


def _unmet(
    graph: DependencyGraph, holder: Copy, alias: str, wanted: str, moving: Mapping[Copy, str]
) -> list[Copy]:
    """The copies that a holder gets as this peer, and does not accept."""
    spec = Spec.of(wanted)
    named = [need for need in graph.needs if need.alias == alias]
    own = [need for need in named if need.holder == holder]
    above = {_owner(need) for need in graph.needing(holder)}
    given = (need.copy for need in own or named if own or _owner(need) in above)
    return [
        copy
        for copy in given
        if is_release(copy) and spec.is_range
        if not in_range(spec.range, moving.get(copy, copy.version), with_prereleases=True)
    ]


def _owner(need: Need) -> Copy | str:
    return need.holder.path if isinstance(need.holder, ManifestKey) else need.holder
