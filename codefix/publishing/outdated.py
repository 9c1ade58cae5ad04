"""Finds the published upgrades that were tested with manifests which the base has since changed.

Git may still merge such a branch, into a lockfile that nobody has installed.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from posixpath import dirname

from codefix.git.base import Base
from codefix.git.command import GitError, git
from codefix.git.mirror import Mirror
from codefix.packages.catalog import is_manifest
from codefix.publishing.branches import Branches
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Staged
from cypherfix_core.records.forges import Forge


def outdated(home: Home, forge: Forge, base: Base, published: Sequence[Staged]) -> list[Staged]:
    """Bar those whose branch a person has deleted or committed to. The base must be fetched."""
    fetched = Mirror(home.mirrors, base.repository)
    changed_since = cache(lambda commit: _changed(fetched.path, commit, base.commit))
    if not (found := [one for one in published if _is_outdated(one, changed_since)]):
        return []
    mirror = Mirror(home.publisher_mirrors, base.repository)
    heads = Branches(mirror, base, forge).heads
    return [one for one in found if (head := heads.get(str(one.branch))) and head.is_ours]


def _is_outdated(staged: Staged, changed_since: Callable[[str], list[str]]) -> bool:
    """A manifest beside one that it changes counts too, as a constraints file must."""
    change = (staged.placement and staged.placement.redone) or staged.change
    try:
        changed = changed_since(change.base_commit)
    except GitError:  # this machine never had that commit, so nothing shows that they are the same
        return True
    folders = set(map(dirname, change.paths))
    return any(
        path in change.paths or (is_manifest(path) and dirname(path) in folders) for path in changed
    )


def _changed(mirror: Path, old: str, new: str) -> list[str]:
    listing = git(mirror, "diff-tree", "-r", "-z", "--name-only", old, new)
    return listing.decode(errors="replace").split("\0")[:-1]
