"""What every package tool offers, and what it is given to work with."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Protocol

from msgspec import Struct

from codefix.folders import Folder
from codefix.packages.goal import Goal
from cypherfix_core.errors import CypherFixError
from sandbox.interface import Fittings, Ran


class PackageError(CypherFixError):
    """An install or an upgrade cannot be made. The message is the reason that a user reads."""

    def __init__(self, reason: str, output: str = "", *, is_final: bool = False) -> None:
        super().__init__(reason)
        self.output = output  # the end of what the tool printed, masked
        self.is_final = is_final  # a model would do no better


class Manifests(Struct, frozen=True):
    """The files that decide which packages one part of a repository gets.

    An install sees nothing else of the repository, so equal files can share it. An upgrade changes
    nothing else. Paths are relative to the repository's root.
    """

    tool: str
    root: str  # the folder that the tool runs in
    files: tuple[str, ...]
    stubs: tuple[str, ...] = ()  # files that the tool wants to exist: an install sees them empty
    options: tuple[str, ...] = ()  # the tool's own, for whatever else its install depends on
    # A shell line that fetches the tool itself, to "$STORE/bin". That folder then leads PATH.
    fetch: str | None = None


class Site(Protocol):
    """A checkout in a sandbox that reaches the registries, and starts with the first command."""

    @property
    def manifests(self) -> Manifests: ...

    @property
    def store(self) -> PurePosixPath:
        """An empty, writable folder. An install keeps it, and tests see it there, read-only."""

    def attempt(
        self, *command: str, cwd: str | None = None, env: Mapping[str, str] | None = None
    ) -> Ran:
        """In the manifests' root, unless `cwd` names another folder of the repository."""

    def run(
        self, *command: str, cwd: str | None = None, env: Mapping[str, str] | None = None
    ) -> str:
        """What the command printed. Raises `PackageError` when it fails."""

    def read(self, path: str) -> bytes | None:
        """A file of the repository as it is now, following no link."""

    def write(self, path: str, content: bytes) -> None: ...

    def restore(self) -> None:
        """Puts the manifests' files back as they were at first."""


class Installed(Struct, frozen=True):
    """What an install left. Scripts of its packages have written here, so follow no link."""

    manifests: Manifests
    checkout: Path  # the folder that it saw as the repository
    store: PurePosixPath  # as sandboxes see it
    store_on_host: Path


class PackageTool(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def ecosystem(self) -> str:
        """As OSV spells it."""

    @property
    def languages(self) -> Sequence[str]:
        """Of the suites that need its packages."""

    def find(self, folder: Folder) -> Manifests | None:
        """What the tests in this very folder need, from the files alone.

        For a member of a workspace, these are the manifests of the whole workspace.
        """

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        """What an upgrade may change, when a finding names this file of the folder."""

    def install(self, site: Site) -> None:
        """Installs what the tests need, and never the repository's own code."""

    def fit(self, installed: Installed) -> Fittings:
        """What lets a sandbox use the install, without a network. The store is mounted already."""

    def versions(self, site: Site, package: str) -> Sequence[str]:
        """Of every copy that the manifests resolve to. Runs no command if a lockfile tells.

        Empty only when the package is surely absent. Raises `PackageError` when it cannot tell.
        """

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        """Leaves no vulnerable copy, and runs no install script.

        Returns a sentence for each thing that a reviewer should know beyond the versions, such as
        a parent that was raised or an override that was added.
        """
