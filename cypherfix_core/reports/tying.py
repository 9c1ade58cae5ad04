"""Tie each observation to the one repository, and the file in it, that it is about."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.records.findings import Package
from cypherfix_core.reports.interface import Observation, Place, Target
from cypherfix_core.reports.paths import plain_path, resolve
from cypherfix_core.reports.pins import Fit, Pins
from cypherfix_core.reports.sources import Sources


class Tied(Struct, frozen=True):
    observation: Observation
    repository: str | None = None
    path: str = ""  # in the repository, or else the scanner's own, made relative
    line: int = 0
    end_line: int = 0
    excerpt: Mapping[int, str] = {}
    is_missing: bool = False  # the repository has no such file


class _Candidate:
    """A target, with what is looked up in it once for a whole report."""

    def __init__(self, target: Target, places: Mapping[str, Place]) -> None:
        self.target = target
        self.sources = Sources(target.tree)
        self.files = resolve(places, target, self.sources)

    @cached_property
    def pins(self) -> Pins:
        return Pins(self.sources)


def tie(observations: Sequence[Observation], targets: Sequence[Target]) -> Iterator[Tied]:
    by_origin = defaultdict(list)
    for observation in observations:
        by_origin[observation.origin].append(observation)
    for origin, group in by_origin.items():
        places = {o.place.path: o.place for o in group if o.place}
        candidates = [_Candidate(target, places) for target in _eligible(origin, targets)]
        plain = {path: plain_path(path) for path in places}
        for observation in sorted(group, key=lambda o: o.place.path if o.place else ""):
            if observation.place:
                yield _by_path(observation, observation.place, plain, candidates)
            else:
                yield from _by_package(observation, candidates)


def _eligible(origin: str, targets: Sequence[Target]) -> Sequence[Target]:
    if named := [target for target in targets if target.named]:
        return named
    if not origin:
        return targets
    same = [target for target in targets if _slug(target.slug or target.name) == _slug(origin)]
    if len(same) == 1:
        return [replace(same[0], named=True)]
    # A local clone has no name on a forge, so it may still be the one.
    return same or [target for target in targets if not target.slug]


def _slug(url: str) -> list[str]:
    return re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:]


def _only(fitting: list[_Candidate], candidates: list[_Candidate]) -> _Candidate | None:
    if len(candidates) == 1 and candidates[0].target.named:
        return candidates[0]
    return fitting[0] if len(fitting) == 1 else None


def _by_path(
    observation: Observation, place: Place, plain: Mapping[str, str], candidates: list[_Candidate]
) -> Tied:
    found = _only([c for c in candidates if place.path in c.files], candidates)
    path = plain[place.path]
    if not found:
        return Tied(observation, None, path, place.line, place.end_line, place.snippet)
    name, sources = found.target.name, found.sources
    if place.path not in found.files and path in sources.paths:
        return Tied(observation, name, is_missing=True)  # a namesake of a file outside it
    path = found.files.get(place.path, path)
    is_missing = bool(path) and path not in sources.paths
    if package := observation.package:
        # Scanners say line 1 when they do not know.
        if not (line := _line_of(package, path, found)) and place.line > 1:
            line = place.line
        excerpt = sources.excerpt(path, Place(path=path, line=line, end_line=line))
        return Tied(observation, name, path, line, line, excerpt, is_missing)
    excerpt = sources.excerpt(path, place)
    return Tied(observation, name, path, place.line, place.end_line, excerpt, is_missing)


def _line_of(package: Package, path: str, found: _Candidate) -> int:
    pins = found.pins.find(package) if package.ecosystem == "PyPI" else ()
    return next((pin.line for pin in pins if pin.path == path), 0)


def _by_package(observation: Observation, candidates: list[_Candidate]) -> list[Tied]:
    package = observation.package
    is_python = package is not None and package.ecosystem == "PyPI"
    pins = {c: c.pins.find(package) if package and is_python else [] for c in candidates}
    best = max((found[0].fit for found in pins.values() if found), default=Fit.OTHER_VERSION)
    fitting = [c for c, found in pins.items() if found and found[0].fit == best >= Fit.ALLOWED]
    if not (found := _only(fitting, candidates)):
        return [Tied(observation)]
    name, lines = found.target.name, found.sources.lines
    return [
        Tied(observation, name, p.path, p.line, p.line, {p.line: lines(p.path)[p.line - 1]})
        for p in pins[found]
    ] or [Tied(observation, name)]
