"""Finds the published changes that must be made again, because the base has moved under them.

A branch is outdated if it conflicts with the base, or holds an upgrade whose manifests the base
has changed: git may still merge that one, into a lockfile that nobody has installed.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from posixpath import dirname

from codefix.git.base import Base
from codefix.git.command import IDENTITY, GitError, git
from codefix.git.mirror import Mirror
from codefix.packages.catalog import is_manifest
from codefix.publishing.branches import Branches
from cypherfix_core.home import Home
from cypherfix_core.records.campaigns import Staged
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import Forge


def overtaken(home: Home, base: Base, published: Sequence[Staged]) -> list[Staged]:
    """Those whose files the base has changed since they were checked. It must be fetched."""
    fetched = Mirror(home.mirrors, base.repository)
    changed_since = cache(lambda commit: _changed(fetched.path, commit, base.commit))

    def is_overtaken(change: Change) -> bool:
        """For an upgrade, a manifest beside its own counts too, as a constraints file must."""
        try:
            changed = changed_since(change.base_commit)
        except GitError:  # this machine never had that commit, so nothing shows they are the same
            return True
        folders = set(map(dirname, change.paths)) if change.manifests else set()
        return any(
            path in change.paths or (is_manifest(path) and dirname(path) in folders)
            for path in changed
        )

    return [one for one in published if is_overtaken(_as_published(one))]


def outdated_branches(home: Home, forge: Forge, base: Base, moved: Sequence[Staged]) -> set[str]:
    """Of changes that are `overtaken`. Bar those that a person has deleted or committed to."""
    if not moved:
        return set()
    mirror = Mirror(home.publisher_mirrors, base.repository)
    mirror.ensure(base.commit, forge, Mirror(home.mirrors, base.repository))
    heads = Branches(mirror, base, forge).heads
    return {
        str(one.branch)
        for one in moved
        if (head := heads.get(str(one.branch)))
        and head.is_ours
        and (one.change.manifests or _conflicts(mirror.path, one, head.commit, base.commit))
    }


def _as_published(staged: Staged) -> Change:
    return (staged.placement and staged.placement.redone) or staged.change


def _conflicts(mirror: Path, staged: Staged, head: str, tip: str) -> bool:
    """The mirror may lack the history between the branch and the tip, so one commit stands in."""
    try:
        since = "commit-tree", f"{tip}^{{tree}}", "-p", _as_published(staged).base_commit
        both = f"{git(mirror, *since, env=IDENTITY).decode().strip()} {head}"
        return not git(mirror, "merge-tree", "--stdin", stdin=both.encode()).startswith(b"1")
    except GitError:  # the branch does not stand on the commit that was checked
        return True


def _changed(mirror: Path, old: str, new: str) -> list[str]:
    listing = git(mirror, "diff-tree", "-r", "-z", "--name-only", old, new)
    return listing.decode(errors="replace").split("\0")[:-1]
