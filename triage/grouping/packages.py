"""Groups advisories against packages: one package of one project, or one image's system."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from packaging.utils import canonicalize_name

from cypherfix_core.records.findings import Finding, Kind
from cypherfix_core.reports.vocabulary.ecosystems import ecosystem_of_file
from triage.grouping.keys import FileOwner, Grouped, Key, owner_of
from triage.upgrades import plain_version

_LOCKFILES = {
    "package.json": "package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock",
    "pyproject.toml": "uv.lock poetry.lock pdm.lock pylock.toml",
    "Pipfile": "Pipfile.lock",
    "go.mod": "go.sum",
    "Cargo.toml": "Cargo.lock",
    "Gemfile": "Gemfile.lock",
    "composer.json": "composer.lock",
    "pubspec.yaml": "pubspec.lock",
    "mix.exs": "mix.lock",
}
_MANIFEST_OF = {lock: manifest for manifest, locks in _LOCKFILES.items() for lock in locks.split()}
_USUAL_MANIFEST = {
    "PyPI": "requirements.txt",
    "npm": "package.json",
    "Go": "go.mod",
    "crates.io": "Cargo.toml",
    "Maven": "pom.xml",
}
_IGNORING_CASE = ("NuGet", "Packagist")


def group_images(findings: Iterable[Finding]) -> Grouped:
    images: defaultdict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        images[finding.repository or "", *[asset.name for asset in finding.assets]].append(finding)
    for (repository, *names), members in images.items():
        yield Key(repository, Kind.IMAGE, tuple(sorted(names))), members


def group_dependencies(findings: Iterable[Finding]) -> Grouped:
    packages: defaultdict[tuple[FileOwner, str, str], dict[str, list[Finding]]] = defaultdict(dict)
    for finding in findings:
        owner, path = owner_of(finding), finding.location.path if finding.location else ""
        if package := finding.package:
            ecosystem = package.ecosystem or _ecosystem_of(path)
            files = packages[owner, ecosystem, _spelled(package.name, ecosystem)]
            files.setdefault(path, []).append(finding)
        else:
            yield owner.key(Kind.DEPENDENCY, finding.id), [finding]
    for (owner, ecosystem, name), files in packages.items():
        unplaced = files.pop("", [])
        projects = _projects(files)
        if unplaced:
            _place(unplaced, projects, ecosystem, is_tied=bool(owner.repository))
        for project, members in projects.items():
            # An SBOM may hold namesakes from several ecosystems.
            within = () if _is_manifest(project.rpartition("/")[2]) else (ecosystem,)
            yield owner.key(Kind.DEPENDENCY, project, *within, name), members


def _projects(files: dict[str, list[Finding]]) -> defaultdict[str, list[Finding]]:
    """A manifest and its lockfile change together. A second lockfile needs a change of its own."""
    projects: defaultdict[str, list[Finding]] = defaultdict(list)
    locked = set()
    for path in sorted(files):
        manifest = _manifest(path)
        projects[path if manifest != path and manifest in locked else manifest] += files[path]
        if manifest != path:
            locked.add(manifest)
    return projects


def _place(
    unplaced: Sequence[Finding],
    projects: dict[str, list[Finding]],
    ecosystem: str,
    *,
    is_tied: bool,
) -> None:
    """Adds each finding that names no file to the only project that it can be about."""
    if not projects and is_tied:
        # The id then stays when a later scanner names that file.
        projects[_USUAL_MANIFEST.get(ecosystem, ecosystem)] = list(unplaced)
        return
    with_version = [finding for finding in unplaced if _version(finding)]
    for batch in (with_version, [finding for finding in unplaced if not _version(finding)]):
        clues: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for project, members in projects.items():
            for member in members:
                for clue in _clues(member):
                    clues[clue].add(project)
        everywhere = set(projects) if is_tied else set()
        for finding in batch:
            version, advisory = _version(finding), _advisory(finding)
            if version:
                unversioned = ("unversioned", "" if is_tied else advisory)
                fitting = clues["version", version] or clues[unversioned]
            else:
                fitting = clues["advisory", advisory] or everywhere
            apart = f"{ecosystem} {version}".strip()
            projects.setdefault(min(fitting) if len(fitting) == 1 else apart, []).append(finding)


def _clues(finding: Finding) -> Iterator[tuple[str, str]]:
    yield "advisory", _advisory(finding)
    if version := _version(finding):
        yield "version", version
    else:
        yield from (("unversioned", ""), ("unversioned", _advisory(finding)))


def _version(finding: Finding) -> str:
    version = plain_version(finding.package.version) if finding.package else ""
    return version.removesuffix(".0").removesuffix(".0")


def _advisory(finding: Finding) -> str:
    return finding.advisories[0] if finding.advisories else finding.id


def _manifest(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + _MANIFEST_OF.get(name, name)


@lru_cache(4096)
def _is_manifest(name: str) -> bool:
    return name in _LOCKFILES or name.endswith((".txt", ".in")) or bool(ecosystem_of_file(name))


@lru_cache(4096)
def _ecosystem_of(path: str) -> str:
    return ecosystem_of_file(re.sub(r"\.in$", ".txt", path))


@lru_cache(4096)
def _spelled(name: str, ecosystem: str) -> str:
    if ecosystem == "PyPI":
        return canonicalize_name(name)
    return name.lower() if ecosystem in _IGNORING_CASE else name
