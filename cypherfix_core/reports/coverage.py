"""Turn a report's scans into what they cover, in the terms of the project's repositories."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC
from functools import lru_cache

from msgspec.structs import replace

from cypherfix_core.masking import mask
from cypherfix_core.records.findings import Package
from cypherfix_core.records.scans import Coverage, scope_of
from cypherfix_core.reports.interface import Place, Reading, Scan, Target
from cypherfix_core.reports.tying import Tied, known_as, slug_of
from cypherfix_core.reports.tying.paths import folder_in, own_path, plain_path, resolve
from cypherfix_core.reports.tying.sources import Sources


@lru_cache(maxsize=4096)
def scope_in(tool: str, repository: str | None, origin: str, subject: str) -> str:
    """A repository that the project does not list is known by the name that the report gives."""
    return mask(scope_of(tool, repository or slug_of(origin), subject))


def cover(
    reading: Reading, results: Sequence[Tied], targets: Sequence[Target]
) -> Iterator[Coverage]:
    """For each scan, what it covers in every repository that it touches, and outside them."""
    scans = reading.scans
    if any(gap.is_failure and not gap.file for gap in reading.gaps):
        scans = [replace(scan, has_failed=True) for scan in scans]
    by_name = {target.name: target for target in targets}
    found: dict[tuple[str, str, str], dict[str | None, list[Tied]]] = defaultdict(dict)
    votes: dict[str, Counter[str | None]] = defaultdict(Counter)
    for tied in results:
        seen = tied.observation
        found[seen.tool, seen.origin, seen.subject].setdefault(tied.repository, []).append(tied)
        votes[seen.origin][tied.repository] += 1
    stated = {origin: _stated(origin, targets) for origin in {scan.origin for scan in scans}}
    for scan in scans:
        its, voted = found[scan.tool, scan.origin, scan.subject], votes[scan.origin]
        certain = stated[scan.origin] or _most_voted(voted)
        if not (certain or voted or scan.origin):
            certain = _repository_with_files(scan, targets)
        for name in sorted(filter(None, {certain, *its})):
            coverage = _coverage(scan, by_name[name], its.get(name, ()))
            yield replace(coverage, is_certain=name == certain)
        yield replace(
            _coverage(scan, None, its.get(None, ())),
            is_certain=bool(scan.origin) and not certain,
            is_stray=not (certain or voted or scan.origin),
        )


def _stated(origin: str, targets: Sequence[Target]) -> str | None:
    names = [target.name for target in targets if target.named]
    if origin and not names:
        names = [target.name for target in known_as(origin, targets)]
    return names[0] if len(names) == 1 else None


def _most_voted(votes: Counter[str | None]) -> str | None:
    """One file with the same name must not make a report cover another repository."""
    return next((name for name, count in votes.most_common(1) if 2 * count > votes.total()), None)


def _repository_with_files(scan: Scan, targets: Sequence[Target]) -> str | None:
    """The only repository that has most of the files."""
    if not (places := _places(scan.files or (), scan.root)):
        return None
    names = [one.name for one in targets if 2 * len(_resolved(places, one)) > len(places)]
    return names[0] if len(names) == 1 else None


def _coverage(scan: Scan, target: Target | None, results: Sequence[Tied]) -> Coverage:
    known = {one.observation.place.path: one.path for one in results if one.observation.place}
    paths: Mapping[str, str] = known
    if listed := {*(scan.files or ()), *scan.unread} - known.keys():
        if target:
            places = _places({*listed, *known}, scan.root)
            paths = _resolved(places, replace(target, named=True)) | known
        else:
            paths = {path: own_path(at) for path, at in _places(listed, scan.root).items()} | known
    folder = target and scan.root and scan.files is None and folder_in(scan.root, target.tree.paths)
    read = {paths[path] for path in scan.files or () if path in paths}
    unread = {paths[path] for path in scan.unread if path in paths}
    return Coverage(
        scope=scope_in(scan.tool, target.name if target else None, scan.origin, scan.subject),
        repository=target.name if target else None,
        branch=mask(scan.branch),
        at=scan.at.replace(tzinfo=scan.at.tzinfo or UTC).timestamp() if scan.at else None,
        is_whole=scan.is_whole,
        is_partial=scan.is_partial,
        has_failed=scan.has_failed,
        hidden=frozenset(scan.hidden),
        rules=frozenset(map(mask, scan.rules)) if scan.files is not None else frozenset(),
        files=None if scan.files is None else frozenset({*read, *known.values()}),
        folders=frozenset([folder]) if folder else _folders(known),
        unread=frozenset({*unread, *map(plain_path, scan.unread)}),
        unsure=frozenset(scan.unsure),
        packages=None if scan.packages is None else _inventory(scan.packages, results),
        manifests=frozenset(one.path for one in results if one.observation.package),
    )


def _inventory(packages: Collection[Package], results: Sequence[Tied]) -> frozenset[str] | None:
    """None unless it holds each vulnerable package, spelt as its findings spell it."""
    listed = {(one.name, one.version) for one in packages}
    found = filter(None, (tied.observation.package for tied in results))
    if not listed.issuperset((one.name, one.version) for one in found):
        return None
    return frozenset(f"{name} {mask(version)}" for name, version in listed)


def _places(files: Collection[str], root: str) -> dict[str, Place]:
    return {path: Place(path=path, root=root) for path in files}


def _resolved(places: Mapping[str, Place], target: Target) -> dict[str, str]:
    return resolve(places, target, Sources(target.tree))


def _folders(paths: Mapping[str, str]) -> frozenset[str]:
    """A scanner that calls backend/api.py "api.py" ran in backend/."""
    folders = set()
    for written, path in paths.items():
        if path == written or not path.endswith(ending := f"/{plain_path(written)}"):
            return frozenset()
        folders.add(path.removesuffix(ending))
    return frozenset(folders)
