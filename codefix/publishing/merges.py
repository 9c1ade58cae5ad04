"""Tells whether a change has reached the base branch, where no forge can say."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from codefix.git.command import GitError, git
from codefix.publishing.text import TRAILER
from cypherfix_core.records.changes import Change


def merged(mirror: Path, tip: str, changes: Sequence[Change]) -> Iterator[Change]:
    """By its commit's trailer, or by its lines, as a squashed commit may have lost the trailer."""
    if not (overtaken := [change for change in changes if change.base_commit != tip]):
        return
    with tempfile.TemporaryDirectory(dir=mirror) as scratch:
        env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git(mirror, "read-tree", tip, env=env)

        def applies(change: Change, *how: str) -> bool:
            try:
                git(mirror, "apply", "--cached", "--check", *how, stdin=change.patch, env=env)
            except GitError:
                return False
            return True

        since = {
            base: git(mirror, "log", "--ignore-missing", "--format=%B", tip, f"^{base}")
            for base in {change.base_commit for change in overtaken}
        }
        for change in overtaken:
            is_named = f"{TRAILER}{change.remediation_id}\n".encode() in since[change.base_commit]
            if is_named or (applies(change, "--reverse") and not applies(change)):
                yield change
