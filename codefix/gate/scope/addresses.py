"""Finds download hosts that a change adds. Their owners would see the install's requests."""

from collections.abc import Iterable, Sequence

from codefix.gate.suites.needs import PYTHON, ecosystem_of
from codefix.packages.catalog import manifests_holding
from codefix.packages.download_hosts import download_hosts, go_module_hosts, names_downloads
from codefix.source.edited import EditedTree
from cypherfix_core.prose import cut
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.repositories import Tree

_ARCHIVES = (".whl", ".zip", ".gz", ".tgz", ".bz2")


def new_addresses(base: Tree, edits: Sequence[Edit]) -> list[str]:
    """A fault for each host that these edits add, and that no manifest of the base names."""
    after = EditedTree(base, edits)
    named = {edit.path for edit in edits if names_downloads(edit.path)}
    added = _hosts(after, named | _python_files(after, edits))
    added -= _hosts(base, named | _python_files(base, edits))
    used = _used_by(base) if added else set()
    return [
        f"{path} would download from {cut(host, 100)}, which the repository does not use"
        for path, host in sorted(added)
        if host not in used
    ]


def _python_files(tree: Tree, edits: Sequence[Edit]) -> set[str]:
    """A requirements file can include one of any name, and one that is not edited itself."""
    holders = filter(None, (manifests_holding(tree, edit.path) for edit in edits))
    files = (path for one in holders if ecosystem_of(one) == PYTHON for path in one.files)
    return {path for path in files if not path.endswith(_ARCHIVES)}


def _hosts(tree: Tree, paths: Iterable[str]) -> set[tuple[str, str]]:
    return {(path, host) for path in paths for host in download_hosts(path, tree.read(path) or b"")}


def _used_by(base: Tree) -> set[str]:
    paths = list(filter(names_downloads, base.paths))
    modules = (base.read(path) or b"" for path in paths if path.endswith("go.mod"))
    return {host for _, host in _hosts(base, paths)}.union(*map(go_module_hosts, modules))
