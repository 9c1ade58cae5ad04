"""npm, pnpm and Yarn as package tools. They differ only in their clients."""

from collections.abc import Callable, Sequence
from posixpath import basename

from msgspec import Struct

from codefix.folders import Folder
from codefix.packages.goal import Goal
from codefix.packages.interface import Installed, Manifests, PackageError, Site
from codefix.packages.node.client import Client, blanks
from codefix.packages.node.layout import LOCKFILES, Workspace
from codefix.packages.node.manifest import MANIFEST
from codefix.packages.node.modules import install_modules, mounts
from codefix.packages.node.raising import raise_package
from sandbox.interface import Fittings

_FETCH = 'npm install --global --prefix "$STORE" --ignore-scripts --no-audit --no-fund {}'


class NodeTool(Struct, frozen=True):
    name: str
    client_for: Callable[[Manifests], type[Client]]
    release_for: Callable[[Workspace], str] | None = None  # as `npm install` names it

    @property
    def ecosystem(self) -> str:
        return "npm"

    @property
    def languages(self) -> Sequence[str]:
        return ("javascript", "typescript")

    def find(self, folder: Folder) -> Manifests | None:
        workspace = Workspace.around(folder)
        if workspace and workspace.tool == self.name and workspace.needs_install:
            return self._manifests(workspace)
        return None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        if name != MANIFEST and name not in LOCKFILES:
            return None
        workspace = Workspace.around(folder)
        # A report may name a lockfile that another tool's has since replaced.
        named = LOCKFILES.get(name) if folder.has(name) else None
        if not workspace or (named or workspace.tool) != self.name:
            return None
        is_buns = workspace.root.has("bun.lock", "bun.lockb") and not workspace.root.has(*LOCKFILES)
        return None if is_buns else self._manifests(workspace)

    def install(self, site: Site) -> None:
        install_modules(self._client(site))

    def fit(self, installed: Installed) -> Fittings:
        env = {**blanks(installed.manifests), **self.client_for(installed.manifests).env}
        return Fittings(mounts=mounts(installed), env=env)

    def versions(self, site: Site, package: str) -> Sequence[str]:
        copies = self._upgrader(site).graph().copies
        return list(dict.fromkeys(copy.version for copy in copies if copy.name == package))

    def upgrade(self, site: Site, goal: Goal) -> Sequence[str]:
        client = self._upgrader(site)
        notes = raise_package(client, goal)
        others = (n for n in LOCKFILES if n != basename(client.lockfile))
        stale = (path for path in map(client.path, others) if site.read(path))
        return [*notes, *(f"{path} was left as it is." for path in stale if client.lockfile)]

    def _client(self, site: Site) -> Client:
        return self.client_for(site.manifests)(site)

    def _upgrader(self, site: Site) -> Client:
        client = self._client(site)
        if not client.lockfile and self.name != "npm":
            reason = f"{client.path(MANIFEST)} is {self.name}'s and has no lockfile; commit one"
            raise PackageError(reason, is_final=True)
        return client

    def _manifests(self, workspace: Workspace) -> Manifests:
        root, lockfile = workspace.root, workspace.lockfile_of(self.name)
        fetch = _FETCH.format(self.release_for(workspace)) if self.release_for else None
        settings = self.client_for(Manifests(self.name, root.path, (), fetch=fetch)).settings
        files = [
            *workspace.packages,
            *(root / name for name in (lockfile, *settings) if name and root.has(name)),
            *workspace.archives,
            *(workspace.patches(lockfile) if lockfile and fetch else ()),
        ]
        return Manifests(
            self.name,
            root.path,
            tuple(dict.fromkeys(files)),
            stubs=tuple(workspace.programs),
            options=tuple(workspace.variables),
            fetch=fetch,
        )
