"""npm, pnpm and Yarn as package tools, which differ only in their clients."""

import json
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from posixpath import basename
from typing import Any

from msgspec import Struct

from codefix.packages.goal import UpgradeGoal
from codefix.packages.interface import Installed, Manifests, PackageError, Workdir
from codefix.packages.javascript.client import Client, blank_variables, package_folders
from codefix.packages.javascript.layout import LOCKFILES, NodeWorkspace
from codefix.packages.javascript.manifest import MANIFEST
from codefix.packages.javascript.upgrade import upgrade_package
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.decoding import decode
from sandbox.interface import CHECKOUT, SCRATCH, Mount, SandboxSetup

# pnpm's standalone build links its own program with a script.
_FETCH = """\
fetch() {{
    npm install --global --prefix "$STORE" --ignore-scripts --no-audit --no-fund "$1"
    if cd "$STORE/lib/node_modules/@pnpm/exe" 2>/dev/null; then node setup.js; fi
}}
fetch {}"""

_MARK = "cypherfixSource"
# What tools write to in node_modules. Each leads to a folder that every sandbox has of its own.
_CACHES = (".cache", ".tmp", ".vite", ".vite-temp", ".vitest", ".astro", ".nitro")
# node-gyp would download Node's headers from a host that is no registry, unless its cache has them.
_OFFER_HEADERS = """
headers=$(node -p 'path.resolve(process.execPath, "../../include")')
cache=~/.cache/node-gyp/$(node -p process.versions.node)
test -e "$headers/node/node.h" && mkdir -p "$cache" && ln -s "$headers" "$cache" || exit 0
echo 99 > "$cache/installVersion"
"""


class NodeTool(Struct, frozen=True):
    name: str
    client_for: Callable[[Manifests], type[Client]]
    release_for: Callable[[NodeWorkspace], str] | None = None  # as `npm install` names it
    ecosystem = "npm"
    languages = ("javascript", "typescript")

    def find(self, folder: Folder) -> Manifests | None:
        workspace = NodeWorkspace.around(folder)
        if workspace and workspace.tool == self.name and workspace.needs_install:
            return self._manifests(workspace)
        return None

    def owning(self, folder: Folder, name: str) -> Manifests | None:
        if name != MANIFEST and name not in LOCKFILES:
            return None
        workspace = NodeWorkspace.around(folder)
        # A report may name a lockfile that another tool's has since replaced.
        named = LOCKFILES.get(name) if folder.has(name) else None
        if not workspace or (named or workspace.tool) != self.name:
            return None
        is_buns = workspace.root.has("bun.lock", "bun.lockb") and not workspace.root.has(*LOCKFILES)
        return None if is_buns else self._manifests(workspace)

    def install(self, workdir: Workdir) -> None:
        install_modules(self._client(workdir))

    def setup_for(self, installed: Installed) -> SandboxSetup:
        env = {**blank_variables(installed.manifests), **self.client_for(installed.manifests).env}
        return SandboxSetup(mounts=mounts(installed), env=env)

    def versions(self, workdir: Workdir, package: str) -> Sequence[str]:
        copies = self._upgrader(workdir).graph().copies
        return list(dict.fromkeys(copy.version for copy in copies if copy.name == package))

    def upgrade(self, workdir: Workdir, goal: UpgradeGoal) -> Sequence[str]:
        client = self._upgrader(workdir)
        notes = upgrade_package(client, goal)
        others = (n for n in LOCKFILES if n != basename(client.lockfile))
        stale = (path for path in map(client.path, others) if workdir.read(path))
        return [*notes, *(f"{path} was left as it is." for path in stale if client.lockfile)]

    def relock(self, workdir: Workdir) -> None:
        if (client := self._client(workdir)).lockfile:
            original = client.text(client.lockfile)
            client.resolve()
            client.finish(original)

    def _client(self, workdir: Workdir) -> Client:
        return self.client_for(workdir.manifests)(workdir)

    def _upgrader(self, workdir: Workdir) -> Client:
        client = self._client(workdir)
        if not client.lockfile and self.name != "npm":
            reason = f"{client.path(MANIFEST)} is {self.name}'s and has no lockfile; commit one"
            raise PackageError(reason, is_final=True)
        return client

    def _manifests(self, workspace: NodeWorkspace) -> Manifests:
        root, lockfile = workspace.root, workspace.lockfile_of(self.name)
        fetch = _FETCH.format(self.release_for(workspace)) if self.release_for else None
        client = self.client_for(Manifests(self.name, root.path, (), fetch=fetch))
        files = [
            *workspace.packages,
            *(root / name for name in (lockfile, *client.settings) if name and root.has(name)),
            *(root / name for name in client.files_it_may_add),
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


def install_modules(client: Client) -> None:
    folders = package_folders(client.workdir.manifests)
    for folder in folders:
        path = str(folder / MANIFEST)
        manifest = decode(path, client.text(path), dict[str, Any])
        manifest.pop("scripts", None)  # they would need the repository's code
        client.save(path, json.dumps(manifest | {_MARK: str(CHECKOUT / folder)}, indent=2) + "\n")
    client.run("sh", "-c", _OFFER_HEADERS)
    client.install()
    plan = {
        "packages": [str(CHECKOUT / folder) for folder in folders],
        "mark": _MARK,
        "caches": _CACHES,
        "scratch": str(SCRATCH),
    }
    client.run("node", client.script("settle.cjs"), json.dumps(plan))


def mounts(installed: Installed) -> tuple[Mount, ...]:
    """Mounts each node_modules where it was installed, so its links lead into the checkout."""
    folders = {PurePosixPath(installed.manifests.root), *package_folders(installed.manifests)}
    return tuple(
        Mount(installed.checkout / modules, CHECKOUT / modules)
        for modules in sorted(folder / "node_modules" for folder in folders)
        if (installed.checkout / modules).is_dir()
    )
