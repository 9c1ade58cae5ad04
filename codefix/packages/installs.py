"""A node's installs. Each is made once for its manifests, and is read-only ever after."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from msgspec import DecodeError, json

from codefix.packages.cache import Cache
from codefix.packages.catalog import TOOLS
from codefix.packages.interface import Installed, Manifests, PackageError, Site
from codefix.packages.site import SandboxedSite
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Tree
from sandbox.folders import write_below
from sandbox.interface import BARE, FITTED, Fittings, Mount, Network, Sandbox

Opener = Callable[[Path, Fittings], AbstractContextManager[Sandbox]]

ONLINE = Fittings(network=Network(registries=True))


class Installs:
    """Nothing that it has handed out is evicted until it is closed."""

    def __init__(
        self, folder: Path, toolchain: str, opener: Opener, failures: Path | None = None
    ) -> None:
        """`toolchain` identifies the programs that `opener`'s sandboxes have.

        An install that failed is not tried again while its record lies in the folder `failures`.
        """
        self._cache = Cache(folder)
        self._toolchain = toolchain
        self._opener = opener
        self._failures = failures
        self._in_use = ExitStack()

    def close(self) -> None:
        self._in_use.close()

    def fittings(self, tree: Tree, manifests: Manifests) -> Fittings:
        """`BARE` when there is nothing to install. Raises `PackageError` when the install fails."""
        tool = TOOLS[manifests.tool]
        installed = self._once(manifests, _files(tree, manifests), tool.install)
        fittings = tool.fit(installed)
        for mount in fittings.mounts:
            _check(mount, installed)
        return _store_of(installed) + fittings + self.tool_itself(manifests)

    def tool_itself(self, manifests: Manifests) -> Fittings:
        """The package tool, where the toolchain does not have it."""
        if (line := manifests.fetch) is None:
            return BARE

        def fetch(site: Site) -> None:
            site.run("sh", "-ec", line, env={"STORE": str(site.store)})

        fetched = self._once(Manifests(manifests.tool, ".", (), options=(line,)), {}, fetch)
        return _store_of(fetched) + Fittings(path=(fetched.store / "bin",))

    @contextmanager
    def site(self, root: Path, manifests: Manifests) -> Iterator[Site]:
        """Around a throwaway checkout, beside which the site's store is made."""
        with self._site(Installed(manifests, root, FITTED / "store", root.with_name("store"))) as s:
            yield s

    def _once(
        self, manifests: Manifests, files: dict[str, bytes], install: Callable[[Site], None]
    ) -> Installed:
        digests = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
        key = fingerprint(self._toolchain, manifests, digests, length=32)

        def within(entry: Path) -> Installed:
            return Installed(manifests, entry / "checkout", FITTED / key, entry / "store")

        def make(entry: Path) -> None:
            with self._not_failing_twice(key):
                place = within(entry)
                (place.checkout / manifests.root).mkdir(parents=True)
                for path, content in files.items():
                    write_below(place.checkout, PurePosixPath(path), content)
                with self._site(place) as site:
                    install(site)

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
    def _site(self, place: Installed) -> Iterator[Site]:
        def start() -> Sandbox:
            place.store_on_host.mkdir(exist_ok=True)
            store = Fittings(mounts=(Mount(place.store_on_host, place.store, writable=True),))
            fittings = store + self.tool_itself(place.manifests) + ONLINE
            return stack.enter_context(self._opener(place.checkout, fittings))

        with ExitStack() as stack:
            yield SandboxedSite(place.checkout, place.manifests, place.store, start)


def _files(tree: Tree, manifests: Manifests) -> dict[str, bytes]:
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


def _store_of(installed: Installed) -> Fittings:
    if not installed.store_on_host.exists():  # there was nothing to install
        return BARE
    return Fittings(mounts=(Mount(installed.store_on_host, installed.store),))
