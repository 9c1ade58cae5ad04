"""Finds the workspace that a folder belongs to, and the files that an install of it reads."""

import re
from contextlib import suppress
from functools import cached_property
from posixpath import basename, dirname, normpath, relpath
from typing import Any

from codefix.packages.interface import PackageError
from codefix.packages.javascript.manifest import (
    MANIFEST,
    PNPM_WORKSPACE,
    SETTINGS,
    Manifest,
    credentials_in,
)
from codefix.source.folders import Folder
from cypherfix_core.lockfiles.decoding import decode

# The first that a folder has decides, unless `packageManager` does.
LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
_LOCAL = re.compile(r"(?:file|link|portal):(.+)|(\.\.?/.*)")
_VARIABLE = re.compile(r"\$\{(\w*(?:TOKEN|AUTH|KEY|PASS|SECRET|PAT\b)\w*)\}", re.I | re.A)
_PACKAGE_MANAGER = re.compile(r"(npm|pnpm|yarn)@(\d+\.\d+\.\d+(?:-[\w.]+)?)(?:\+.*)?")


class NodeWorkspace:
    """A package that stands alone is a workspace without members."""

    def __init__(self, root: Folder) -> None:
        self.root = root
        self.manifest = _manifest_in(root)

    @classmethod
    def around(cls, folder: Folder) -> "NodeWorkspace | None":
        if "node_modules" in folder.path.split("/") or not folder.has(MANIFEST, PNPM_WORKSPACE):
            return None
        outer = map(cls, [] if folder.has(*LOCKFILES) else folder.upward()[1:])
        return next((one for one in outer if one._holds(folder / MANIFEST)), cls(folder))

    @property
    def tool(self) -> str:
        locking = [tool for name, tool in LOCKFILES.items() if self.root.has(name)]
        named = [tool for tool in locking or LOCKFILES.values() if self.version_of(tool)]
        return [*named, *locking, "pnpm" if self.root.has(PNPM_WORKSPACE) else "npm"][0]

    def version_of(self, tool: str) -> str | None:
        """As `packageManager` names it."""
        named = _PACKAGE_MANAGER.fullmatch(str(self.manifest.package_manager))
        return named[2] if named and named[1] == tool else None

    def lockfile_of(self, tool: str) -> str | None:
        return next((n for n, its in LOCKFILES.items() if its == tool and self.root.has(n)), None)

    @cached_property
    def pnpm_settings(self) -> dict[str, Any]:
        with suppress(PackageError):
            return decode(PNPM_WORKSPACE, self.root.text(PNPM_WORKSPACE), dict[str, Any])
        return {}

    @cached_property
    def packages(self) -> dict[str, Manifest]:
        """By their manifest's path: the root, its members, and the folders that they depend on."""
        tree, found = self.root.tree, {}
        left = [self.root / MANIFEST, *self._members()]
        while left:
            if (path := left.pop()) not in found and path in tree.paths:
                found[path] = manifest = _manifest_in(Folder(tree, dirname(path) or "."))
                left += [normpath(f"{local}/{MANIFEST}") for local in _locals(path, manifest)]
        return dict(sorted(found.items()))

    @property
    def needs_install(self) -> bool:
        return bool(self.manifest.declared or self._patterns)

    @property
    def archives(self) -> list[str]:
        named = (local for path, one in self.packages.items() for local in _locals(path, one))
        return [path for path in named if path in self.root.tree.paths]

    @property
    def programs(self) -> list[str]:
        """The packages' `bin` files that exist, since a tool links no others."""
        named = (
            normpath(f"{path}/../{program}")
            for path, manifest in self.packages.items()
            for program in manifest.programs
        )
        return [path for path in named if path in self.root.tree.paths]

    @property
    def variables(self) -> list[str]:
        """The environment variables that its settings take credentials from."""
        credentials = " ".join(credentials_in(map(self.root.text, SETTINGS)))
        return sorted(set(_VARIABLE.findall(credentials)))

    def patches(self, lockfile: str) -> list[str]:
        found = [name for name in self.root.files if name.endswith((".patch", ".diff"))]
        named = self.root.text(lockfile) + str(self.pnpm_settings) if found else ""
        return [self.root / name for name in found if basename(name) in named]

    def _holds(self, manifest: str) -> bool:
        return self._is_member(manifest) or manifest in self.packages

    def _members(self) -> list[str]:
        files = self.root.files if self._patterns else []
        manifests = (self.root / name for name in files if basename(name) == MANIFEST)
        return list(filter(self._is_member, manifests))

    def _is_member(self, manifest: str) -> bool:
        name = relpath(f"/{manifest}", f"/{self.root.path}")
        return bool(self._patterns and self._patterns.match_file(name))

    @cached_property
    def _patterns(self) -> Any:
        """None if it lists no members."""
        listed = Manifest(workspaces=self.pnpm_settings).members or self.manifest.members
        if not listed:
            return None
        from pathspec import GitIgnoreSpec

        lines = ["!" * p.startswith("!") + normpath(f"/{p.lstrip('!')}/{MANIFEST}") for p in listed]
        with suppress(ValueError):  # the tool will say what is wrong with them
            return GitIgnoreSpec.from_lines([*lines, "!**/node_modules/**"])
        return None


def _manifest_in(folder: Folder) -> Manifest:
    """Empty if it is broken: an install or an upgrade will say so."""
    with suppress(PackageError):
        return decode(MANIFEST, folder.text(MANIFEST), Manifest)
    return Manifest()


def _locals(path: str, manifest: Manifest) -> list[str]:
    named = (_LOCAL.fullmatch(spec) for _, _, spec in manifest.declared)
    return [normpath(f"{path}/../{local[1] or local[2]}") for local in named if local]
