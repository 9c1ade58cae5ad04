"""Tells which packages a change to a lockfile touches.

Git merges two changes whose lines lie apart, even if one drops a package that the other begins to
need. Those that touch the same package must be resolved one after the other.
"""

from posixpath import basename

from codefix.packages.interface import PackageError
from codefix.packages.javascript.layout import LOCKFILES
from cypherfix_core.lockfiles.javascript.graph import Copy, DependencyGraph
from cypherfix_core.lockfiles.javascript.npm import NpmLock
from cypherfix_core.lockfiles.javascript.pnpm import PnpmLock
from cypherfix_core.lockfiles.javascript.yarn import YarnLock


def is_lockfile(path: str) -> bool:
    return basename(path) in LOCKFILES


def packages_touched(path: str, before: bytes, after: bytes) -> set[str]:
    """The packages whose copies changed, and those that are asked for differently."""
    try:
        old, new = (_graph(path, text.decode(errors="replace")) for text in (before, after))
    except PackageError:
        return set()  # then only its lines can tell
    changed = {copy.name for copy in set(old.copies) ^ set(new.copies)}
    return changed | {name for name, _, _ in _demands(old) ^ _demands(new)}


def _graph(path: str, text: str) -> DependencyGraph:
    match LOCKFILES[basename(path)]:
        case "npm":
            return NpmLock(path, text).graph(())
        case "yarn":
            return YarnLock(path, text).graph(())
    return PnpmLock(path, text).graph(())


def _demands(graph: DependencyGraph) -> set[tuple[str, str, str]]:
    """Where a lockfile has no ranges, another release of the holder may have another range."""
    return {
        (need.copy.name, need.holder.name, need.spec or need.holder.version)
        for need in graph.needs
        if isinstance(need.holder, Copy)
    }
