"""A node's installs. Each is made once for its manifests, and is read-only ever after."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import DecodeError, Struct, json
from msgspec.structs import replace

from codefix.packages.cache import Cache
from codefix.packages.catalog import TOOLS
from codefix.packages.downloads import Download, Downloads
from codefix.packages.interface import Installed, Manifests, PackageError, Prefetch, Workdir
from codefix.packages.registries import PROBES, probe
from codefix.source.folders import Folder
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Tree
from cypherfix_core.waiting import waiting
from sandbox.folders import copy_below, move_from_below, write_below
from sandbox.interface import MOUNTS, NO_SETUP, SCRATCH, Mount, Network, Sandbox, SandboxSetup

Opener = Callable[[Path, SandboxSetup], AbstractContextManager[Sandbox]]

_ANYWHERE = SandboxSetup(network=Network(registries=True, anywhere=True))
_DAY = 24 * 3600


class _Input(Struct, frozen=True):
    """All that a tool sees of a repository."""

    manifests: Manifests
    files: dict[str, bytes]

    @property
    def identity(self) -> tuple[Manifests, dict[str, str]]:
        files = self.files.items()
        return self.manifests, {path: hashlib.sha256(text).hexdigest() for path, text in files}


class Installs:
    """Nothing that it has handed out is evicted until it is closed."""

    def __init__(
        self,
        folder: Path,
        toolchain: str,
        opener: Opener,
        failures: Path | None = None,
        base: Callable[[], AbstractContextManager[Tree]] | None = None,
    ) -> None:
        """`toolchain` identifies the programs that `opener`'s sandboxes have.

        An install that failed is not tried again while its record lies in the folder `failures`,
        and what was learned of the registries lies beside it. `base` opens the repository as it is
        beneath any change, for `Workdir.seed`.
        """
        self._cache = Cache(folder)
        self._downloads = Downloads(folder.with_name("downloads"))
        self._registries = Cache(failures.with_suffix(".registries") if failures else folder)
        self._toolchain = toolchain
        self._opener = opener
        self._failures = failures
        self._base = base
        self._in_use = ExitStack()

    def close(self) -> None:
        self._in_use.close()

    def setup(self, tree: Tree, manifests: Manifests) -> SandboxSetup:
        """`NO_SETUP` if there is nothing to install. Raises `PackageError` if the install fails."""
        tool = TOOLS[manifests.tool]
        given = _Input(manifests, files_of(tree, manifests))
        # What was seeded from one base must not reach a repository that has another.
        base = given if self._cache.has(self._key(given)) else self._on_base(manifests) or given
        key = self._key(given) if base == given else self._key(given, base.identity)
        installed = self._installed(key, given, tool.install, lambda: base)
        setup = tool.setup_for(installed)
        for mount in setup.mounts:
            _check(mount, installed)
        return _store_of(installed) + setup + self.tool_itself(manifests)

    def tool_itself(self, manifests: Manifests) -> SandboxSetup:
        """Fetches and mounts the package tool and its runtime, if the toolchain lacks them."""
        lines = filter(None, (manifests.runtime, manifests.fetch))
        return sum((self._fetched(manifests.tool, line) for line in lines), NO_SETUP)

    def _fetched(self, tool: str, line: str) -> SandboxSetup:
        def fetch(workdir: Workdir) -> None:
            workdir.run("sh", "-ec", line, env={"STORE": str(workdir.store)})

        given = _Input(Manifests(tool, ".", (), options=(line,)), {})
        fetched = self._installed(self._key(given), given, fetch)
        return _store_of(fetched) + SandboxSetup(path=(fetched.store / "bin",))

    def workdir(self, root: Path, manifests: Manifests) -> AbstractContextManager[Workdir]:
        """Opens a sandbox on a throwaway checkout, and makes the tool's store beside it."""
        place = Installed(manifests, root, MOUNTS / "store", root.with_name("store"))
        return self._workdir(place, lambda: self._on_base(manifests))

    def online(self, ecosystems: Iterable[str] = PROBES) -> SandboxSetup:
        """What lets a sandbox reach the package registries, and no other host."""
        hosts = tuple(host for one in ecosystems for host in self._registries_of(one))
        return SandboxSetup(network=Network(registries=True, hosts=hosts))

    def _registries_of(self, ecosystem: str) -> list[str]:
        def learn(entry: Path) -> None:
            (empty := entry / "checkout").mkdir()
            with self._opener(empty, _ANYWHERE) as sandbox:
                (entry / "hosts").write_text("\n".join(probe(sandbox, ecosystem)))

        with self._registries.use(fingerprint(self._toolchain, ecosystem), learn) as entry:
            return (entry / "hosts").read_text().split()

    def _key(self, given: _Input, *more: object) -> str:
        return fingerprint(self._toolchain, *given.identity, *more, length=32)

    def _on_base(self, manifests: Manifests) -> _Input | None:
        if self._base:
            with self._base() as tree, suppress(PackageError):
                if found := TOOLS[manifests.tool].find(Folder(tree, manifests.root)):
                    return _Input(found, files_of(tree, found))
        return None

    def _installed(
        self,
        key: str,
        given: _Input,
        install: Callable[[Workdir], None],
        base: Callable[[], _Input | None] = lambda: None,
    ) -> Installed:
        def make(entry: Path) -> None:
            with self._workdir(_laid_out(given, entry, MOUNTS / key), base) as workdir:
                install(workdir)

        entry = self._in_use.enter_context(self._once(key, given.manifests, make))
        return Installed(given.manifests, entry / "checkout", MOUNTS / key, entry / "store")

    def _prefetched(
        self, base: _Input, prefetch: Prefetch, store: PurePosixPath, folder: PurePosixPath
    ) -> AbstractContextManager[Path]:
        """An entry whose "kept" is what the prefetch left in `folder`."""

        def make(entry: Path) -> None:
            place = _laid_out(base, entry, store)

            def keep(sandbox: Sandbox) -> None:
                move_from_below(*_on_host(place, sandbox, folder), entry / "kept")

            with self._workdir(place, lambda: None, keep) as workdir:
                prefetch.fill(workdir)

        name = f"{prefetch.fill.__module__}.{prefetch.fill.__qualname__}"
        day = time.time() // _DAY if prefetch.ages else None
        return self._once(self._key(base, name, day), base.manifests, make)

    @contextmanager
    def _once(self, key: str, manifests: Manifests, make: Callable[[Path], None]) -> Iterator[Path]:
        def attempt(entry: Path) -> None:
            with self._not_failing_twice(key):
                make(entry)

        folder = "" if manifests.root == "." else f" in {manifests.root}"
        with ExitStack() as stack:
            with waiting(f"the {manifests.tool} install{folder}"):  # ours, or another session's
                entry = stack.enter_context(self._cache.use(key, attempt))
            yield entry

    @contextmanager
    def _not_failing_twice(self, key: str) -> Iterator[None]:
        if self._failures is None:
            yield
            return
        record = self._failures / key
        with suppress(FileNotFoundError, DecodeError):
            reason, output, is_final = json.decode(record.read_bytes())
            raise PackageError(reason, output, is_final=is_final)
        try:
            yield
        except PackageError as error:
            self._failures.mkdir(exist_ok=True)
            record.write_bytes(json.encode([str(error), error.output, error.is_final]))
            raise

    @contextmanager
    def _workdir(
        self,
        place: Installed,
        base: Callable[[], _Input | None],
        at_end: Callable[[Sandbox], None] = lambda _: None,
    ) -> Iterator[Workdir]:
        def start() -> Sandbox:
            place.store_on_host.mkdir(exist_ok=True)
            store = SandboxSetup(mounts=(Mount(place.store_on_host, place.store, writable=True),))
            # Go's module proxy sends large modules on to a general file store, which must not pass
            # for a registry. No command that fetches modules can be made to run another's code.
            ecosystem = TOOLS[place.manifests.tool].ecosystem
            network = _ANYWHERE if ecosystem == "Go" else self.online([ecosystem])
            setup = store + self.tool_itself(place.manifests) + network
            sandbox = stack.enter_context(self._opener(place.checkout, setup))
            stack.callback(at_end, sandbox)
            return sandbox

        def share(sandbox: Sandbox, folder: PurePosixPath, downloads: Iterable[Download]) -> None:
            on_host, below = _on_host(place, sandbox, folder)
            new = {replace(one, path=f"{below}/{one.path}") for one in downloads} - shared
            shared.update(new)
            if lacking := self._downloads.copy_to(on_host, new):
                stack.callback(self._downloads.take_from, on_host, lacking)

        def seed(sandbox: Sandbox, folder: PurePosixPath, prefetch: Prefetch) -> None:
            if given := base():
                with (
                    suppress(PackageError),  # the tool will meet it too, and say so
                    self._prefetched(given, prefetch, place.store, folder) as entry,
                ):
                    copy_below(entry / "kept", *_on_host(place, sandbox, folder))

        shared: set[Download] = set()
        with ExitStack() as stack:
            yield Workdir(place.checkout, place.manifests, place.store, start, share, seed)


def files_of(tree: Tree, manifests: Manifests) -> dict[str, bytes]:
    files = dict.fromkeys(manifests.stubs, b"")
    for path in manifests.files:
        if (content := tree.read(path)) is not None:
            files[path] = content
        elif path in tree.paths:
            raise PackageError(f"{path} is too large to read, or kept in Git LFS", is_final=True)
    return files


def _laid_out(given: _Input, entry: Path, store: PurePosixPath) -> Installed:
    place = Installed(given.manifests, entry / "checkout", store, entry / "store")
    (place.checkout / given.manifests.root).mkdir(parents=True)
    for path, content in given.files.items():
        write_below(place.checkout, PurePosixPath(path), content)
    return place


def _on_host(
    place: Installed, sandbox: Sandbox, folder: PurePosixPath
) -> tuple[Path, PurePosixPath]:
    """The host's folder that a sandbox's lies in, and the way from there, which may have links."""
    if folder.is_relative_to(SCRATCH):
        return sandbox.scratch, folder.relative_to(SCRATCH)
    return place.store_on_host, folder.relative_to(place.store)


def _check(mount: Mount, installed: Installed) -> None:
    """A package's script could have made the source a link to any folder of the host."""
    source = mount.source
    is_own = any(map(source.is_relative_to, (installed.checkout, installed.store_on_host)))
    if not (is_own and source.is_dir() and source.resolve() == source):
        raise PackageError(f"the install left no plain folder of its own for {mount.target}")
    if mount.writable:
        raise PackageError(f"{mount.target} is shared, and cannot be made writable")


def _store_of(installed: Installed) -> SandboxSetup:
    if not installed.store_on_host.exists():  # there was nothing to install
        return NO_SETUP
    return SandboxSetup(mounts=(Mount(installed.store_on_host, installed.store),))
