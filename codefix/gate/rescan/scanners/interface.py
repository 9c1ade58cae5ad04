"""What every configured scanner offers, and what one run of it gives."""

from collections.abc import Hashable, Sequence
from typing import Protocol

from msgspec import Struct

from codefix.packages.installs import Installs
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.scan import Hit
from sandbox.interface import Sandbox, SandboxSetup


class ScanError(CypherFixError):
    """A scan gave no usable result. The message is written to follow the scanner's name."""


class Complaint(Struct, frozen=True):
    """A warning or an error of the scanner's own, such as a file that it could not parse."""

    path: str  # empty when only the text can tell
    text: str


class ScanResult(Struct, frozen=True):
    """Every text in it is masked."""

    hits: dict[str, list[Hit]] = {}  # by path
    complaints: tuple[Complaint, ...] = ()
    problem: str | None = None  # why there is no result; no hits then says nothing


class Scanner(Hashable, Protocol):
    """Equal scanners share their scans of the base."""

    @property
    def name(self) -> str: ...

    @property
    def runs_repository_code(self) -> bool: ...

    def is_configuration(self, path: str) -> bool:
        """Whether this file may decide what the scanner reports in others."""

    def targets(self, paths: Sequence[str]) -> tuple[str, ...]:
        """The paths to pass it so that it scans these files. Empty if it chooses for itself."""

    def setup(self, installs: Installs, tree: Tree) -> SandboxSetup:
        """Raises `PackageError` or `ScanError`."""

    def command(self, sandbox: Sandbox, targets: Sequence[str]) -> Sequence[str]:
        """It writes SARIF to the file `$SARIF`, or else to standard output."""
