"""A node's installs. Each is made once for its manifests, and is read-only ever after."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import DecodeError, json
from msgspec.structs import replace

from codefix.packages.cache import Cache
from codefix.packages.catalog import TOOLS
from codefix.packages.downloads import Download, Downloads
from codefix.packages.interface import Installed, Manifests, PackageError, Prefetching, Workdir
from codefix.packages.registries import PROBES, probe
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Tree
from cypherfix_core.waiting import waiting
from sandbox.folders import write_below
from sandbox.interface import MOUNTS, NO_SETUP, SCRATCH, Mount, Network, Sandbox, SandboxSetup

Opener = Callable[[Path, SandboxSetup], AbstractContextManager[Sandbox]]

_ANYWHERE = SandboxSetup(network=Network(registries=True, anywhere=True))


class Installs:
    """Nothing that it has handed out is evicted until it is closed."""

    def __init__(
        self, folder: Path, toolchain: str, opener: Opener, failures: Path | None = None
    ) -> None:
        """`toolchain` identifies the programs that `opener`'s sandboxes have.

        An install that failed is not tried again while its record lies in the folder `failures`,
        and what was learned of the registries lies beside it.
        """
        self._cache = Cache(folder)
        self._downloads = Downloads(folder.with_name("downloads"))
        self._registries = Cache(failures.with_suffix(".registries") if failures else folder)
        self._toolchain = toolchain
        self._opener = opener
        self._failures = failures
        self._in_use = ExitStack()

    def close(self) -> None:
        self._in_use.close()

    def setup(self, tree: Tree, manifests: Manifests) -> SandboxSetup:
        """`NO_SETUP` if there is nothing to install. Raises `PackageError` if the install fails."""
        tool = TOOLS[manifests.tool]
        installed = self._once(manifests, files_of(tree, manifests), tool.install)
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

        fetched = self._once(Manifests(tool, ".", (), options=(line,)), {}, fetch)
        return _store_of(fetched) + SandboxSetup(path=(fetched.store / "bin",))

    @contextmanager
    def workdir(
        self,
        root: Path,
        manifests: Manifests,
        on_base: Callable[[], dict[str, bytes]] | None = None,
    ) -> Iterator[Workdir]:
        """Opens a sandbox on a throwaway checkout, and makes the tool's store beside it.

        `on_base` reads the manifests' files as they are beneath any change.
        """

        def prefetched() -> SandboxSetup:
            if on_base and isinstance(tool := TOOLS[manifests.tool], Prefetching):
                with suppress(PackageError):  # the upgrade will meet it too, and say so
                    kept = self._once(
                        replace(manifests, options=("prefetch",)), on_base(), tool.prefetch
                    )
                    return _store_of(kept) + SandboxSetup(env={"PREFETCHED": str(kept.store)})
            return NO_SETUP

        place = Installed(manifests, root, MOUNTS / "store", root.with_name("store"))
        with self._workdir(place, prefetched) as workdir:
            yield workdir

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

    def _once(
        self, manifests: Manifests, files: dict[str, bytes], install: Callable[[Workdir], None]
    ) -> Installed:
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
        key = fingerprint(self._toolchain, manifests, digests, length=32)

        def within(entry: Path) -> Installed:
            return Installed(manifests, entry / "checkout", MOUNTS / key, entry / "store")

        def make(entry: Path) -> None:
            with self._not_failing_twice(key):
                place = within(entry)
                (place.checkout / manifests.root).mkdir(parents=True)
                for path, content in files.items():
                    write_below(place.checkout, PurePosixPath(path), content)
                with self._workdir(place) as workdir:
                    install(workdir)

        folder = "" if manifests.root == "." else f" in {manifests.root}"
        with waiting(f"the {manifests.tool} install{folder}"):  # ours, or another session's
            return within(self._in_use.enter_context(self._cache.use(key, make)))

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
        self, place: Installed, more: Callable[[], SandboxSetup] = SandboxSetup
    ) -> Iterator[Workdir]:
        def start() -> Sandbox:
            place.store_on_host.mkdir(exist_ok=True)
            store = SandboxSetup(mounts=(Mount(place.store_on_host, place.store, writable=True),))
            # Go's module proxy sends large modules on to a general file store, which must not pass
            # for a registry. No command that fetches modules can be made to run another's code.
            ecosystem = TOOLS[place.manifests.tool].ecosystem
            network = _ANYWHERE if ecosystem == "Go" else self.online([ecosystem])
            setup = store + self.tool_itself(place.manifests) + more() + network
            return stack.enter_context(self._opener(place.checkout, setup))

        def share(sandbox: Sandbox, folder: PurePosixPath, downloads: Iterable[Download]) -> None:
            is_scratch = folder.is_relative_to(SCRATCH)
            on_host = sandbox.scratch if is_scratch else place.store_on_host
            below = folder.relative_to(SCRATCH if is_scratch else place.store)
            new = {replace(one, path=f"{below}/{one.path}") for one in downloads} - shared
            shared.update(new)
            if lacking := self._downloads.copy_to(on_host, new):
                stack.callback(self._downloads.take_from, on_host, lacking)

        shared: set[Download] = set()
        with ExitStack() as stack:
            yield Workdir(place.checkout, place.manifests, place.store, start, share)


def files_of(tree: Tree, manifests: Manifests) -> dict[str, bytes]:
    files = dict.fromkeys(manifests.stubs, b"")
    for path in manifests.files:
        if (content := tree.read(path)) is not None:
            files[path] = content
        elif path in tree.paths:
            raise PackageError(f"{path} is too large to read, or kept in Git LFS", is_final=True)
    return files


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
