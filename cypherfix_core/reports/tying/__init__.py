"""Tie each observation to the one repository, and the file in it, that it is about."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cypherfix_core.masking import secrets_by_context
from cypherfix_core.records.findings import Hunk, Kind, Package
from cypherfix_core.reports.interface import Fix, Observation, Place, Target
from cypherfix_core.reports.tying.paths import ending_in, own_path, resolve
from cypherfix_core.reports.tying.pins import Fit, Pin, Pins
from cypherfix_core.reports.tying.sources import Sources
from cypherfix_core.reports.tying.suggestions import hunks_of
from cypherfix_core.reports.vocabulary.ecosystems import GO_STANDARD_LIBRARY
from cypherfix_core.reports.vocabulary.npm_ranges import Unversioned

# Where a package was installed or built into, as opposed to a file that asks for it.
_COPY = re.compile(
    r"(?:^|[/\\])(?:site-packages|dist-packages|node_modules)[/\\]"
    r"|\.(?:dist|egg)-info\b|\.(?:[jwe]ar|exe|dll|gemspec)(?:$|[:/])"
    r"|(?:^|[/\\])(?![A-Z]\w*file$)[\w-]++$"
)


class Tied(Struct, frozen=True, gc=False):
    observation: Observation
    repository: str | None = None
    path: str = ""  # in the repository, or else the scanner's own, made relative
    line: int = 0
    end_line: int = 0
    excerpt: Mapping[int, str] = {}
    is_missing: bool = False  # the repository has no such file
    nearby_secrets: tuple[str, ...] = ()  # in the excerpt, where one line alone does not show it
    suggestion: tuple[Hunk, ...] = ()


class _Candidate:
    """A repository that a report may be about. Its tree is costly, so it is opened on first use."""

    def __init__(self, target: Target, places: Mapping[str, Place], unparsed: set[str]) -> None:
        self.target = target
        self._unparsed = unparsed
        self._places = places

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.target.tree)

    @cached_property
    def files(self) -> Mapping[str, str]:
        return resolve(self._places, self.target, self.sources)

    @cached_property
    def pins(self) -> Pins:
        return Pins(self.sources, lambda path: self._unparsed.add(f"{self.target.name}/{path}"))


class _File(NamedTuple):
    candidate: _Candidate
    path: str | None  # None if the scanner's path leads to no file of it

    def lists(self, packages: Collection[Package]) -> bool:
        if self.path is None:
            return False
        path = self.candidate.pins.preferred(self.path)
        pins = (self.candidate.pins.find_in(path, package) for package in packages)
        return all(pin and pin.fit >= Fit.ALLOWED for pin in pins)


def tie(
    observations: Sequence[Observation], targets: Sequence[Target], unparsed: set[str]
) -> Iterator[Tied]:
    """Adds to `unparsed` the lockfiles that it needed and could not parse."""
    by_origin = defaultdict(list)
    for observation in observations:
        by_origin[observation.origin].append(observation)
    for origin, group in by_origin.items():
        yield from _Origin(group, _eligible(origin, targets), unparsed).tie()


def _eligible(origin: str, targets: Sequence[Target]) -> Sequence[Target]:
    if named := [target for target in targets if target.named]:
        return named
    if not origin:
        return targets
    if len(same := known_as(origin, targets)) == 1:
        return [replace(same[0], named=True)]
    # A local clone has no name on a forge, so it may still be the one.
    return same or [target for target in targets if not target.slug]


def known_as(origin: str, targets: Sequence[Target]) -> list[Target]:
    return [one for one in targets if slug_of(one.slug or one.name) == slug_of(origin)]


@lru_cache(4096)
def slug_of(origin: str) -> str:
    """The end of a repository's URL, as "owner/name"."""
    url = origin.lower().rpartition("@")[2].rstrip("/").removesuffix(".git")
    return "/".join(re.split("[/:]", url)[-2:])


class _Origin:
    """Ties the observations that name the same repository URL, or name none."""

    def __init__(
        self, observations: Sequence[Observation], targets: Sequence[Target], unparsed: set[str]
    ) -> None:
        self._by_path: dict[str, list[tuple[Observation, Place]]] = defaultdict(list)
        self._without_path = []
        for one in observations:
            if one.place and not (_dependency(one) and _is_copy(one.place.path)):
                self._by_path[one.place.path].append((one, one.place))
            else:
                self._without_path.append(one)
        places = {path: seen[-1][1] for path, seen in self._by_path.items()}
        self._candidates = [_Candidate(target, places, unparsed) for target in targets]
        self._named = self._candidates[0] if len(targets) == 1 and targets[0].named else None
        self._pinned_by: dict[tuple[Package, str], _Candidate | None] = {}

    def tie(self) -> Iterator[Tied]:
        for observation in self._without_path:
            yield from self._by_package(observation)
        for path, seen in sorted(self._by_path.items()):
            file = self._file_of(path, [one for one, _ in seen])
            own = own_path(seen[0][1])
            for observation, place in seen:
                tied = _at_place(observation, place, own, file)
                # An image has its files wherever its build put them.
                is_lost = observation.assets and (not file or tied.is_missing)
                pinned = self._by_package(observation) if is_lost else _affected_in(file, tied)
                yield from pinned if pinned and pinned[0].path else [tied]

    def _file_of(self, path: str, observations: Sequence[Observation]) -> _File | None:
        """Many repositories have a requirements.txt. What it lists may tell which is meant."""
        if self._named:
            return _File(self._named, self._named.files.get(path))
        files = [_File(one, one.files[path]) for one in self._candidates if path in one.files]
        packages = {one for seen in observations if (one := _listed(seen)) and not _affected(seen)}
        if len(files) != 1 and packages:
            hints = (_File(one, ending_in(path, one.sources.paths)) for one in self._candidates)
            files = [file for file in files or hints if file.lists(packages)]
        return files[0] if len(files) == 1 else None

    def _by_package(self, observation: Observation) -> list[Tied]:
        if not (package := _dependency(observation)):
            return [Tied(observation, self._named.target.name if self._named else None)]
        affected = _affected(observation)
        if not (found := self._named or self._pinning(package, affected)):
            return [Tied(observation)]
        pins = found.pins.find(package, affected)
        if observation.assets:  # an image's base brings packages that the repository has too
            pins = [pin for pin in pins if pin.fit >= Fit.ALLOWED]
        name = found.target.name
        return [_at_pin(observation, name, pin) for pin in pins] or [Tied(observation, name)]

    def _pinning(self, package: Package, affected: str) -> _Candidate | None:
        if _is_standard_library(package):  # no file lists it, so it goes with the other packages
            return self._pinning_all[0] if len(self._pinning_all) == 1 else None
        if (package, affected) not in self._pinned_by:
            likeliest = self._pinning_all or self._candidates
            fits = {one: _fit(one, package, affected) for one in likeliest}
            best = max(fits.values(), default=Fit.OTHER_VERSION)
            fitting = [one for one, fit in fits.items() if fit == best >= Fit.ALLOWED]
            self._pinned_by[package, affected] = fitting[0] if len(fitting) == 1 else None
        return self._pinned_by[package, affected]

    @cached_property
    def _pinning_all(self) -> list[_Candidate]:
        """The candidates that pin every package reported without a file, if there is any."""
        wanted = {(package, _affected(o)) for o in self._without_path if (package := _listed(o))}
        return [
            one
            for one in self._candidates
            if wanted and all(_fit(one, *key) is Fit.PINNED for key in wanted)
        ]


def _dependency(observation: Observation) -> Package | None:
    return observation.package if observation.kind is Kind.DEPENDENCY else None


def _listed(observation: Observation) -> Package | None:
    """Its package, if a manifest could list it."""
    package = _dependency(observation)
    return None if package and _is_standard_library(package) else package


def _is_standard_library(package: Package) -> bool:
    return (package.ecosystem, package.name) == ("Go", GO_STANDARD_LIBRARY)


def _affected(observation: Observation) -> str:
    return observation.affected if isinstance(observation, Unversioned) else ""


@lru_cache(4096)
def _is_copy(path: str) -> bool:
    return bool(_COPY.search(path))


def _fit(candidate: _Candidate, package: Package, affected: str) -> Fit:
    pins = candidate.pins.find(package, affected)
    return pins[0].fit if pins else Fit.OTHER_VERSION


def _at_pin(observation: Observation, repository: str, pin: Pin) -> Tied:
    pinned = _as_pinned(observation, pin)
    return Tied(pinned, repository, pin.path, pin.line, pin.line, {pin.line: pin.text})


def _as_pinned(observation: Observation, pin: Pin | None) -> Observation:
    """The file knows best: the version, a Go package's module, and whether it is shipped."""
    if not (package := observation.package) or not pin or pin.fit is not Fit.PINNED:
        return observation
    version = pin.version if _affected(observation) else package.version
    return replace(
        observation,
        package=replace(package, name=pin.name, version=version),
        is_development=observation.is_development or pin.is_development,
    )


def _affected_in(file: _File | None, tied: Tied) -> list[Tied]:
    """One result for each locked version that is in the report's affected range."""
    seen = tied.observation
    if not (file and seen.package and (affected := _affected(seen))):
        return []
    pins = file.candidate.pins.find(seen.package, affected)
    its = (pin for pin in pins if pin.path == tied.path and pin.fit is Fit.PINNED)
    return [_at_pin(seen, file.candidate.target.name, pin) for pin in its]


def _at_place(observation: Observation, place: Place, own: str, file: _File | None) -> Tied:
    if not file:
        tied = Tied(observation, None, own, place.line, place.end_line, place.snippet)
        return _with_secrets(tied, {})
    found = file.candidate
    name, sources = found.target.name, found.sources
    if file.path is None and own in sources.paths:
        return Tied(observation, name, is_missing=True)  # an outside file with the same name
    path = own if file.path is None else file.path
    if package := observation.package:
        named, path = path, found.pins.preferred(path)
        pin = found.pins.find_in(path, package)
        observation = _as_pinned(observation, pin)
        # Scanners say line 1 when they do not know.
        line = pin.line if pin else place.line if place.line > 1 and path == named else 0
        place = Place(path=path, line=line, end_line=line)
    is_missing = bool(path) and path not in sources.paths
    excerpt = sources.excerpt(path, place)
    tied = Tied(observation, name, path, place.line, place.end_line, excerpt, is_missing)
    if observation.fix and observation.kind is Kind.CODE and place.line:
        tied = replace(tied, suggestion=_suggestion(observation.fix, place, sources, path))
    return tied if package or not excerpt else _with_secrets(tied, sources.secrets_by_context(path))


def _suggestion(fix: Fix, place: Place, sources: Sources, path: str) -> tuple[Hunk, ...]:
    """Nothing, if it shows a line that only the rest of the file reveals to be secret."""
    hunks, secret = hunks_of(fix, place, sources.raw_lines(path)), sources.secrets_by_context(path)
    lines = (line.strip() for one in hunks for line in one.before.split("\n"))
    return () if any(secret.get(line) for line in lines) else hunks


def _with_secrets(tied: Tied, in_file: Mapping[str, list[str]]) -> Tied:
    lines = [line.strip() for line in tied.excerpt.values()]
    known = in_file, secrets_by_context("\n".join(lines))
    values = tuple(value for line in lines for found in known for value in found.get(line, ()))
    return replace(tied, nearby_secrets=values) if values else tied
