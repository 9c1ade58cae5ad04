"""The sets of hand-written requirements that are installed together, and what each resolves to."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from posixpath import basename, dirname

from msgspec import Struct
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python.compiled import Header
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.needs import NeedsCollector
from codefix.packages.python.planning import UvResolver
from codefix.packages.python.programs import UnsatisfiableError
from codefix.packages.python.projects import PROJECT_FILES
from codefix.packages.python.requirements import load
from codefix.packages.python.runtimes import Runtime, on_any_platform, runtimes_of
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.requirements import parse_requirement


class _ManifestTree:
    misnamed: Collection[str] = ()

    def __init__(self, workdir: Workdir) -> None:
        self.paths: Collection[str] = workdir.manifests.files
        self._workdir = workdir

    def read(self, path: str) -> bytes | None:
        return self._workdir.read(path)


class Requirements(Struct, frozen=True):
    wanted: list[Requirement]
    limits: list[Requirement]
    indexes: list[str]
    unread: list[str]  # what is taken from an address, which only a build could describe
    files: list[str]

    def lines(self) -> frozenset[str]:
        return frozenset([*map(str, self.wanted), *(f"-c {one}" for one in self.limits)])

    def on(self, runtime: Runtime) -> list[Requirement]:
        return [one for one in (*self.wanted, *self.limits) if runtime.admits(one.marker)]


class Selection(Struct, frozen=True):
    """Files that one `pip install` is given. A project's file stands for the project."""

    paths: tuple[str, ...]
    extras: tuple[str, ...] | None = None  # and groups; None for those that tests need

    def read(self, workdir: Workdir) -> Requirements:
        """As the files are now."""
        collector = NeedsCollector(Folder(_ManifestTree(workdir), workdir.manifests.root))
        for path in self.paths:
            if basename(path) in PROJECT_FILES:
                collector.add_project(dirname(path) or ".", self.extras)
            else:
                collector.add_file(path)
        needs = collector.needs
        if needs.problem:
            raise UnsatisfiableError(needs.problem)
        indexes = [line for line in needs.requirements if line.startswith("-")]
        parsed = {one: _parsed(one) for one in needs.requirements if one not in indexes}
        unread = [line.split("@")[0].strip() for line, one in parsed.items() if not one]
        limits = filter(None, map(_parsed, needs.constraints))
        return Requirements(
            [*filter(None, parsed.values())], [*limits], indexes, unread, collector.files
        )


class FreshInstall:
    """What a selection resolves to on one runtime, before the upgrade and as the files change."""

    def __init__(self, workdir: Workdir, selection: Selection, runtime: Runtime) -> None:
        self.runtime = runtime
        self.requirements = selection.read(workdir)
        self.resolver = UvResolver(
            workdir, runtime.options, self.requirements.indexes, skips_builds=True
        )
        self._workdir = workdir
        self._selection = selection
        self._results: dict[frozenset[str], list[PinnedRelease]] = {}
        self.before = self.resolve()

    def __str__(self) -> str:
        return f"{', '.join(self._selection.paths)} for {self.runtime}"

    def resolve(self) -> list[PinnedRelease]:
        now = self.requirements = self._selection.read(self._workdir)
        if (lines := now.lines()) not in self._results:
            self._results[lines] = self.resolver.newest(map(str, now.wanted), map(str, now.limits))
        return self._results[lines]


def fresh_installs(workdir: Workdir, selection: Selection, default: str) -> list[FreshInstall]:
    """One for each way in which the markers fall, on the lowest Python for which it resolves.

    Raises `UnsatisfiableError` if it resolves for none, nor for the `default` Python.
    """
    given = selection.read(workdir)
    markers = sorted({str(one.marker) for one in (*given.wanted, *given.limits) if one.marker})
    compiled_for = {one for path in given.files if (one := _compiled_for(workdir, path))}
    alike = defaultdict(list)
    for runtime in on_any_platform(compiled_for) or runtimes_of(workdir, markers, default):
        alike[tuple(map(runtime.admits, markers))].append(runtime)
    found: list[FreshInstall] = []
    for runtimes in alike.values():
        for runtime in runtimes:
            with suppress(UnsatisfiableError):
                found.append(FreshInstall(workdir, selection, runtime))
                break
    return found or [FreshInstall(workdir, selection, Runtime(default))]


def named(requirements: Sequence[Requirement], package: str) -> Iterator[Requirement]:
    name = canonicalize_name(package)
    return (one for one in requirements if canonicalize_name(one.name) == name)


def _compiled_for(workdir: Workdir, path: str) -> str | None:
    try:
        return Header(load(workdir.read, path)).python
    except PackageError:  # a wheel that the repository carries
        return None


def _parsed(line: str) -> Requirement | None:
    requirement = parse_requirement(line.partition(" --")[0])
    return requirement if requirement and not requirement.url else None
