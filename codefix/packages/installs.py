"""A node's installs. Each is made once for its manifests, and is read-only ever after."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock

from codefix.packages.catalog import TOOLS
from codefix.packages.interface import Installed, Manifests, PackageError, Site
from codefix.packages.site import SandboxedSite
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.repositories import Tree
from sandbox.folders import remove_tree, write_below
from sandbox.interface import BARE, FITTED, Fittings, Mount, Network, Sandbox

Opener = Callable[[Path, Fittings], AbstractContextManager[Sandbox]]

_ONLINE = Fittings(network=Network(registries=True))


class Installs:
    def __init__(self, folder: Path, toolchain: str, opener: Opener) -> None:
        """`toolchain` identifies the programs that `opener`'s sandboxes have."""
        self._folder = folder
        self._toolchain = toolchain
        self._opener = opener

    def fittings(self, tree: Tree, manifests: Manifests) -> Fittings:
        """Raises `PackageError` when the install fails."""
        tool = TOOLS[manifests.tool]
        files = dict.fromkeys(manifests.stubs, b"")
        files |= {path: tree.read(path) or b"" for path in manifests.files}
        installed = self._once(manifests, files, tool.install)
        fittings = tool.fit(installed)
        for mount in fittings.mounts:
            if mount.source.resolve() != mount.source:
                raise PackageError(f"the install left a link in place of {mount.target}")
        return _store_of(installed) + fittings + self._tool_itself(manifests)

    @contextmanager
    def site(self, root: Path, manifests: Manifests) -> Iterator[Site]:
        """Around a throwaway checkout, beside which the site's store is made."""
        with self._site(Installed(manifests, root, FITTED / "store", root.with_name("store"))) as s:
            yield s

    def _tool_itself(self, manifests: Manifests) -> Fittings:
        if (line := manifests.fetch) is None:
            return BARE

        def fetch(site: Site) -> None:
            site.run("sh", "-ec", line, env={"STORE": str(site.store)})

        fetched = self._once(Manifests(manifests.tool, ".", (), options=(line,)), {}, fetch)
        return _store_of(fetched) + Fittings(path=(fetched.store / "bin",))

    def _once(
        self, manifests: Manifests, files: dict[str, bytes], install: Callable[[Site], None]
    ) -> Installed:
        key = fingerprint(self._toolchain, manifests, *files.values(), length=32)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        entry = self._folder.resolve() / key
        installed = Installed(manifests, entry / "checkout", FITTED / key, entry / "store")
        with FileLock(entry.with_suffix(".lock")):
            if not (entry / "complete").exists():
                remove_tree(entry)
                (installed.checkout / manifests.root).mkdir(parents=True)
                for path, content in files.items():
                    write_below(installed.checkout, PurePosixPath(path), content)
                with self._site(installed) as site:
                    install(site)
                (entry / "complete").touch()
        return installed

    @contextmanager
    def _site(self, place: Installed) -> Iterator[Site]:
        def start() -> Sandbox:
            place.store_on_host.mkdir()
            store = Fittings(mounts=(Mount(place.store_on_host, place.store, writable=True),))
            fittings = store + self._tool_itself(place.manifests) + _ONLINE
            return stack.enter_context(self._opener(place.checkout, fittings))

        with ExitStack() as stack:
            yield SandboxedSite(place.checkout, place.manifests, place.store, start)


def _store_of(installed: Installed) -> Fittings:
    if not installed.store_on_host.exists():  # there was nothing to install
        return BARE
    return Fittings(mounts=(Mount(installed.store_on_host, installed.store),))
