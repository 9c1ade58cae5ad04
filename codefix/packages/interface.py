"""What every package tool offers, and what it is given to work with."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from posixpath import normpath
from typing import Protocol, TypeVar

from msgspec import DecodeError, Struct, json

from codefix.git.checkout import MAX_LOCKFILE_BYTES
from codefix.packages.downloads import Download
from codefix.packages.goal import UpgradeGoal
from codefix.source.folders import Folder
from cypherfix_core.errors import PackageError as PackageError
from cypherfix_core.masking import mask
from cypherfix_core.records.findings import fingerprint
from sandbox.folders import read_below, remove_tree, write_below
from sandbox.interface import CommandResult, Sandbox, SandboxSetup

T = TypeVar("T")

_KEPT_CHARACTERS = 4000
_ERROR_LINE = re.compile(r"^.*\b(?:error|err_\w+|fatal)\b.*$", re.IGNORECASE | re.MULTILINE)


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
    # A line like it, for a newer runtime if the sandbox's is too old. Its folder comes first.
    runtime: str | None = None
    # Does without npm's install scripts, and without Python's packages that fail to build.
    is_lenient: bool = False

    def path(self, name: str) -> str:
        """The repository's path to a file that is named relative to `root`."""
        return normpath(f"{self.root}/{name}")


class Prefetch(Struct, frozen=True):
    """A tool's cache, as `fill` leaves it in a workdir that holds only the base's manifests.

    It is for what no lockfile has a checksum of. No session's change is in view of `fill`, and it
    should run no package's code, for the package may be the one that is being replaced.
    """

    fill: Callable[["Workdir"], object]
    ages: bool = False  # the tool would not notice a later release, so it is filled anew each day


class Workdir:
    """A checkout in a sandbox that reaches the registries, and starts with the first command."""

    def __init__(
        self,
        root: Path,
        manifests: Manifests,
        store: PurePosixPath,
        start: Callable[[], Sandbox],
        share: Callable[[Sandbox, PurePosixPath, Iterable[Download]], None] = lambda *_: None,
        seed: Callable[[Sandbox, PurePosixPath, Prefetch], None] = lambda *_: None,
    ) -> None:
        self.manifests = manifests
        self.store = store  # empty at first; an install keeps it, and tests see it read-only
        # Shared by workdirs whose checkouts differ only in the manifests. No sandbox sees it.
        self.answers = root.with_name("answers")
        self._root = root
        self._sandbox = sandbox = cache(start)
        self._share = share
        self._seed = cache(lambda folder, prefetch: seed(sandbox(), folder, prefetch))
        self._at_first = {path: self.read(path) for path in manifests.files}

    def attempt(self, *command: str, env: Mapping[str, str] | None = None) -> CommandResult:
        """Runs a command in the manifests' root, and returns its result even if it fails."""
        return self._sandbox().run(command, cwd=self.manifests.root, env=env)

    def run(self, *command: str, env: Mapping[str, str] | None = None) -> str:
        """Returns what the command printed. Raises `PackageError` when it fails."""
        ran = self.attempt(*command, env=env)
        if ran.failed:
            raise failure(self.manifests.tool, ran)
        return ran.output

    def share(self, folder: PurePosixPath, downloads: Iterable[Download]) -> None:
        """Puts the node's copies in the tool's cache, a folder below `store` or `SCRATCH`.

        Those that the node lacks are kept for others in the end, if the tool has downloaded them.
        """
        self._share(self._sandbox(), folder, downloads)

    def seed(self, folder: PurePosixPath, prefetch: Prefetch) -> None:
        """The first time, replaces a folder below `store` or `SCRATCH` with a copy of the node's.

        That one is what `prefetch` left at the same path, once for the base. Nothing goes back to
        it. If it could not be made, the folder stays as it is.
        """
        self._seed(folder, prefetch)

    def remember(self, question: object, kind: type[T], ask: Callable[[], T]) -> T:
        """Asks a slow tool once in a campaign. The `question` must hold the manifests' bytes."""
        file = self.answers / fingerprint(self.manifests, question, length=32)
        with suppress(FileNotFoundError, DecodeError):  # another session may be writing it
            return json.decode(file.read_bytes(), type=kind)
        answer = ask()
        self.answers.mkdir(parents=True, exist_ok=True)
        file.write_bytes(json.encode(answer))
        return answer

    def read(self, path: str) -> bytes | None:
        """Reads a file of the repository as it is now, following no link."""
        return read_below(self._root, PurePosixPath(path), MAX_LOCKFILE_BYTES)

    def write(self, path: str, content: bytes) -> None:
        write_below(self._root, PurePosixPath(path), content)

    def remove(self, path: str) -> None:
        if self.read(path) is not None:  # so no link is on the way
            remove_tree(self._root / path)

    def restore(self) -> None:
        """Puts the manifests' files back as they were at first."""
        for path, content in self._at_first.items():
            if content is None:
                self.remove(path)
            else:
                self.write(path, content)


def failure(tool: str, ran: CommandResult) -> PackageError:
    output = mask(ran.output[-25 * _KEPT_CHARACTERS :])[-_KEPT_CHARACTERS:]
    if ran.exceeded:
        return PackageError(f"{tool} passed the sandbox's {ran.exceeded} limit", output)
    # What the sandbox says of its network is the cause, and the tool's own errors only follow.
    errors = sorted(_ERROR_LINE.findall(output), key=lambda line: "error: sandbox: " not in line)
    lines = errors[:2] or output.strip().splitlines()[-1:]
    said = " ".join(" ".join(lines).split())[:300] or f"exit status {ran.status}"
    return PackageError(f"{tool} failed: {said}", output)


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
        """The languages of the test suites that need its packages."""

    def find(self, folder: Folder) -> Manifests | None:
        """What the tests in this very folder need, from the files alone.

        For a member of a workspace, these are the manifests of the whole workspace.
        """

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        """What an upgrade may change, when a finding names this file of the folder."""

    def install(self, workdir: Workdir) -> None:
        """Installs what the tests need, and never the repository's own code."""

    def setup_for(self, installed: Installed) -> SandboxSetup:
        """What lets a sandbox use the install, without a network. The store is mounted already."""

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        """Lists the version of each resolved copy. Runs no command if a lockfile tells.

        Empty only when the package is surely absent. Raises `PackageError` when it cannot tell.
        """

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        """Leaves no vulnerable copy, and runs no install script.

        Returns a sentence for each thing that a reviewer should know beyond the versions, such as
        a parent that was raised or an override that was added.
        """

    def relock(self, workdir: Workdir) -> None:
        """Makes the lockfile, if there is one, agree with the manifests as they are now.

        It moves no more than it must, and runs no script. The workdir holds only the manifests.
        """
