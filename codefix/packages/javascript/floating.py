"""A tool takes the newest release that a new range admits. This takes such copies back down."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from codefix.packages.javascript.registry import is_release, ordered
from codefix.packages.javascript.routes import ConflictError, Routes
from cypherfix_core.lockfiles.javascript.graph import Copy, DependencyGraph, PlannedPin
from cypherfix_core.versions import is_major, parse_versions


class Floating:
    def __init__(self, routes: Routes, base: DependencyGraph, graph: DependencyGraph) -> None:
        self._routes = routes
        self._registry = routes.registry
        self._base = base
        self._graph = graph

    def lowering(
        self, pinned: Collection[Copy], vulnerable: str, clear: Callable[[], Sequence[str]]
    ) -> list[PlannedPin]:
        """`clear` lists the releases that the `vulnerable` package may have."""
        graph, routes = self._graph, self._routes
        new = [c for c in graph.added_to(self._base) if is_release(c) and not c.is_bundled]
        new = [copy for copy in new if Copy(copy.name, copy.version) not in pinned]
        routes.fetch_specs(need for copy in new for need in graph.needing(copy))
        self._registry.fetch(new if routes.engines else ())
        free = list(filter(self._has_a_choice, new))
        self._registry.fetch_since(filter(None, map(self._locked_before, free)))
        lower = {}
        for copy in free:
            specs = [routes.spec(need) for need in graph.needing(copy)]
            versions = clear() if copy.name == vulnerable else self._in_order_of_choice(copy)
            best = next((one for one in versions if all(s.admits(one) for s in specs)), None)
            if best and ordered(best) < ordered(copy.version):
                lower[copy] = best
        # What a lowered holder needs is known only in the next round.
        first = [c for c in lower if not any(need.holder in lower for need in graph.needing(c))]
        return [
            replace(routes.pin(need, lower[copy]), spec=spec.exactly(spec.range), is_lowering=True)
            for copy in first or lower
            for need in graph.bringing(copy)
            if (spec := routes.spec(need))
        ]

    def check_engines(self) -> None:
        new = self._graph.added_to(self._base) if self._routes.engines else []
        self._registry.fetch(new)
        if conflict := next(filter(None, map(self._conflict, new)), None):
            raise ConflictError(f"{conflict}; raise that first")

    def _has_a_choice(self, copy: Copy) -> bool:
        """Not if a range is exact, or is overridden."""
        specs = [self._routes.spec(need) for need in self._graph.needing(copy)]
        return all(one.admits(copy.version) and one.range != copy.version for one in specs)

    def _in_order_of_choice(self, copy: Copy) -> Iterator[str]:
        """A line that is new to the project stays at its newest, which has the fewest faults."""
        if (old := self._locked_before(copy)) and self._registry.known(copy.name, copy.version):
            yield old.version
            yield from (one.version for one in self._routes.later(old) if not one.deprecated)
        if self._conflict(copy):
            releases = self._routes.later(old or Copy(copy.name, "0.0.0"))
            yield from (release.version for release in reversed(releases))

    def _locked_before(self, copy: Copy) -> Copy | None:
        """The highest copy on the same major line that the base has below this one."""
        new = ordered(copy.version)
        olds = parse_versions((c.version for c in self._base.copies if c.name == copy.name), "npm")
        below = [one for one in olds if one < new and not is_major(one, new, "npm")]
        return Copy(copy.name, max(below).text) if below else None

    def _conflict(self, copy: Copy) -> str | None:
        needs = self._graph.needing(copy)
        release = self._registry.release(copy.name, copy.version) if self._routes.engines else None
        holders = [need.holder for need in needs if isinstance(need.holder, Copy)]
        return self._routes.engines.conflict(copy.name, release, holders) if release else None
