"""Finds the modules of a repository that `replace` lines and workspaces tie together."""

from collections.abc import Mapping
from posixpath import basename, dirname, normpath

from codefix.source.folders import Folder
from cypherfix_core.lockfiles.go_mod import GoMod

_NOT_BUILT = {"testdata", "vendor"}


def workspace_of(module: Folder) -> Folder | None:
    if (root := next((one for one in module.upward() if one.has("go.work")), None)) is None:
        return None
    used = {root / name for name in GoMod(root.text("go.work")).single("use")}
    return root if module.path in {root.path, *used} else None


def folders_needed(root: Folder, manifest: str) -> list[Folder]:
    """The repository's modules that a manifest uses, or puts in the place of others."""
    used = [Folder(root.tree, root / name) for name in GoMod(root.text(manifest)).single("use")]
    return used + [
        Folder(root.tree, path)
        for folder, name in [(root, manifest), *((one, "go.mod") for one in used)]
        for path in _taken_from(folder.path, GoMod(folder.text(name)))
    ]


def dependents_of(module: Folder) -> list[Folder]:
    paths = (path for path in module.tree.paths if basename(path) == "go.mod")
    folders = (dirname(path) or "." for path in paths if _NOT_BUILT.isdisjoint(path.split("/")))
    modules = {one: GoMod(Folder(module.tree, one).text("go.mod")) for one in sorted(folders)}
    return [Folder(module.tree, one) for one in dependents_among(modules, module.path)]


def dependents_among(modules: Mapping[str, GoMod], folder: str) -> list[str]:
    """The folders of the modules that take this one from its folder, directly or through others.

    A module has a `replace` line for each that it builds from, so those with fewer come first.
    """
    taken = {path: _taken_from(path, module) for path, module in modules.items()}
    found = [folder]
    for reached in found:
        found += [path for path in taken if reached in taken[path] and path not in found]
    return sorted(found[1:], key=lambda path: len(taken[path]))


def _taken_from(folder: str, module: GoMod) -> list[str]:
    return [normpath(f"{folder}/{one.new}") for one in module.replacements if not one.new_version]
