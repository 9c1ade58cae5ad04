"""What uv.lock and poetry.lock have in common: a table for each release, and what it requires."""

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import Struct
from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import PackageError, Workdir
from codefix.packages.python import ranges
from codefix.packages.python.entries import PinnedRelease
from codefix.packages.python.planning import Resolution, UvResolver, oldest_python, other_moves
from codefix.packages.python.programs import UnsatisfiableError
from codefix.packages.python.projects import toml_of
from codefix.packages.python.requirements import TextFile, reachable
from codefix.packages.python.runtimes import sandbox_python
from codefix.packages.tables import Table, table, tables

_BLOCK = re.compile(r"^\[\[package\]\]\n(?:(?!\[\[package\]\]|\[metadata\]|\[extras\]).*\n)*", re.M)


class LockedPackage(Struct, frozen=True):
    name: str
    version: str
    requires: frozenset[str]
    index: str | None  # empty for the default one; None for a path, a repository or an archive
    data: Table

    @property
    def entry(self) -> PinnedRelease:
        return PinnedRelease(self.name, self.version)


class Lockfile:
    def __init__(self, document: TextFile, parse: Callable[[Table], LockedPackage]) -> None:
        self.document = document
        self.text = document.text.replace("\r\n", "\n")
        self.data = toml_of(document)
        self.packages = list(map(parse, tables(self.data.get("package"))))
        in_poetry = table(self.data, "metadata").get("python-versions", "")
        self._pythons = str(self.data.get("requires-python", in_poetry))

    def copies(self, package: str) -> list[LockedPackage]:
        return [one for one in self.packages if one.name == canonicalize_name(package)]

    def versions(self, package: str) -> list[str]:
        return [copy.version for copy in self.copies(package)]

    def parents(self, name: str) -> Iterator[str]:
        return (one.name for one in self.packages if name in one.requires)

    def plan(
        self,
        workdir: Workdir,
        goal: UpgradeGoal,
        options: Sequence[str],
        marker_of: Callable[[LockedPackage, Sequence[LockedPackage]], str],
        *,
        with_parents: bool = True,
    ) -> Resolution:
        """Plans for each vulnerable copy in turn, since they belong to different platforms."""
        single = [p for p in self.packages if p.index is not None and len(self.copies(p.name)) == 1]
        moves: dict[PinnedRelease, PinnedRelease] = {}
        notes: list[str] = []
        copies = self.copies(goal.name)
        for copy in (one for one in copies if goal.is_vulnerable(one.version)):
            if copy.index is None:
                raise PackageError(f"{copy.name} comes from a path or an address, not an index")
            if len(copies) > 1:  # for a single one, the tool itself tells
                lowest = UvResolver(workdir, ["--universal", *options, *self._lowest_python()])
                if not lowest.release(goal, replace(copy.entry, marker=marker_of(copy, copies))):
                    continue
            above = reachable([copy.name], self.parents) if with_parents else []
            others = [one for one in single if one.name != copy.name]
            pins = [copy.entry, *(one.entry for one in others if one.name in above)]
            optional_pins = [one.entry for one in others if one.name not in above]
            python = self._lowest_python(above=sandbox_python(workdir))
            resolver = UvResolver(workdir, ["--universal", *options, *python])
            plan = resolver.plan(goal, pins, optional_pins)
            moves |= plan.moves
            notes += plan.notes
        return Resolution(moves, [], notes)

    def check(self, before: "Lockfile", plan: Resolution) -> list[str]:
        """Checks that the tool followed the plan. Returns notes on what else it did."""
        for new in plan.moves.values():
            versions = self.versions(new.name)
            if versions and Version(new.version) not in map(Version, versions):
                raise UnsatisfiableError(
                    f"{new.name} {new.version} does not fit the project's other requirements, or "
                    f"its range of Python versions: the tool chose {', '.join(versions)}"
                )
        planned = {entry.name for entry in plan.moves}
        return list(other_moves(before._releases(), self._releases(), planned))

    @contextmanager
    def naming_python_conflicts(self, workdir: Workdir, plan: Resolution) -> Iterator[None]:
        """Where the tool does not follow the plan, looks for a release that drops a Python."""
        try:
            yield
        except UnsatisfiableError as error:
            floor = ranges.floor(self._pythons) or "2.7"  # Poetry's, if the project names none
            for new in plan.moves.values():
                copy, *others = self.copies(new.name)  # of several, each has its own Pythons
                indexes = [f"--index-url {copy.index}"] if copy.index else []
                needed = None if others else oldest_python(workdir, new, indexes)
                if needed and Version(needed) > Version(floor):
                    reason = (
                        f"{new.name} {new.version} needs Python {needed} or later, and "
                        f"{self.document.path} is for Python {self._pythons}: raise that first"
                    )
                    raise PackageError(reason, error.output, is_final=True) from None
            raise

    def keeping(self, before: "Lockfile", facts: Callable[[Table], object]) -> str:
        """The text, with each release whose facts are unchanged written exactly as it was."""
        old = {_key(data): (data, text) for data, text in _blocks(before.text)}

        def kept(found: re.Match[str]) -> str:
            data = tomllib.loads(found[0])["package"][0]
            was, text = old.get(_key(data), (None, ""))
            if was is None or facts(was) != facts(data):
                return found[0]
            return text.rstrip("\n") + found[0][len(found[0].rstrip("\n")) :]

        return _BLOCK.sub(kept, self.text)

    def save(self, workdir: Workdir, text: str) -> None:
        """Writes new text to this lockfile, with the line endings that it had."""
        document = self.document
        workdir.write(document.path, document.encode(text.replace("\n", document.newline)))

    def _lowest_python(self, above: str = "0") -> list[str]:
        floor = ranges.floor(self._pythons) or "0"
        return [f"--python-version={floor}"] if Version(floor) > Version(above) else []

    def _releases(self) -> set[tuple[str, str]]:
        return {(one.name, one.version) for one in self.packages}


def _blocks(text: str) -> Iterator[tuple[Table, str]]:
    return ((tomllib.loads(block)["package"][0], block) for block in _BLOCK.findall(text))


def _key(data: Table) -> tuple[str, str]:
    return canonicalize_name(str(data.get("name"))), str(data.get("version"))
