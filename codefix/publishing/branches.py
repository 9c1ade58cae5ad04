"""Builds fix branches in the publisher's mirror, and pushes them."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from codefix.git.base import Base
from codefix.git.command import EMAIL, IDENTITY, NAME, GitError, git, git_remote
from codefix.git.mirror import USUAL_DEFAULTS, Mirror
from codefix.packages.javascript.overlap import is_lockfile, packages_touched
from codefix.publishing.grouping import WHOLE_FILE, HunkSpan
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.changes import Change
from cypherfix_core.records.forges import Forge

if TYPE_CHECKING:
    from codefix.publishing.signing import Signer

# Pushing to a path starts git on the other side too, and our settings do not reach it.
_LOCAL_RECEIVER = (
    f"git -c core.hooksPath={os.devnull} -c core.fsmonitor=false -c core.alternateRefsCommand=true"
    " -c receive.denyCurrentBranch=refuse -c receive.autoGc=false receive-pack"
)
_NO_WORKFLOW_PERMISSION = re.compile(r"refusing to allow .* to create or update workflow")
_HOW_TO_ALLOW_WORKFLOWS = (
    "GitHub refused the push, as it changes a workflow. Give a classic token the `workflow` scope, "
    "or a fine-grained token or an App the permission Workflows: Read and write. The token of a "
    "GitHub Actions job cannot have it"
)
_TAKEN = "someone else has pushed to {}, so it was left alone"
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)


class NewCommit(Struct, frozen=True):
    message: str
    patch: bytes
    is_revision: bool = False  # of one that reviewers have seen, and that therefore stays


class BranchHead(Struct, frozen=True):
    commit: str
    is_ours: bool


class BranchTakenError(CypherFixError):
    """Someone else has committed to one of our branches."""


class UnmergeableError(CypherFixError):
    pass


class Branches:
    """One repository's fix branches, as they were when this was made."""

    def __init__(
        self, mirror: Mirror, base: Base, forge: Forge, signer: "Signer | None" = None
    ) -> None:
        self._mirror = mirror
        self._folder = mirror.path
        self._base = base
        self._forge = forge
        self._signer = signer
        self._prefix = base.repository.branch_prefix
        mirror.fetch_branches(self._prefix, forge)
        fields = "--format=%(refname:lstrip=2) %(objectname) %(authoremail)%(committername)"
        listing = git(self._folder, "for-each-ref", fields, f"refs/heads/{self._prefix}*")
        # We never build on another's commit, and amending or rebasing ours changes its committer.
        # So a branch whose last commit is ours holds nobody else's work. The committer's email
        # tells nothing: on a signed commit it may be a person's.
        self.heads = {
            name: BranchHead(commit, people == f"<{EMAIL}>{NAME}")
            for name, commit, people in (
                line.split(" ", 2) for line in listing.decode(errors="replace").split("\n")[:-1]
            )
        }

    def spans(self, change: Change) -> tuple[HunkSpan, ...] | None:
        """What a change touches on the base, or None when it no longer applies there."""
        try:
            tree = self._apply(self._base.commit, change.patch)
        except GitError:
            return None
        # These options give the hunks that git's merge sees.
        diff = ("diff-tree", "-U0", "--histogram", "--no-indent-heuristic", self._base.commit, tree)
        spans = [
            HunkSpan(path, *gaps)
            for path in change.paths
            for gaps in _gaps(git(self._folder, *diff, "--", path))
        ]
        for path in filter(is_lockfile, change.paths):
            with suppress(GitError):  # it is added or removed, and so spanned as a whole
                blobs = (f"{state}:{path}" for state in (self._base.commit, tree))
                texts = [git(self._folder, "cat-file", "blob", blob) for blob in blobs]
                spans += [
                    HunkSpan(f"{path}\0{name}", 0, 0) for name in packages_touched(path, *texts)
                ]
        return tuple(spans)

    def push(self, branch: str, commits: Sequence[NewCommit]) -> None:
        """Makes the branch the base plus these commits. One that was revised is only added to."""
        if not branch.startswith(self._prefix) or branch in (self._base.branch, *USUAL_DEFAULTS):
            raise CypherFixError(f"{branch}: CypherFix pushes only to {self._prefix} branches")
        head = self.heads.get(branch)
        if head and not head.is_ours:
            raise BranchTakenError(_TAKEN.format(branch))

        tip = self._base.commit
        for commit in commits:
            tip = self._commit(self._apply(tip, commit.patch), commit.message, tip)
        if head and self._is_signed_as_asked(head.commit):  # else all of it is made anew
            if any(commit.is_revision for commit in commits):
                tip = self._continued(head.commit, tip, commits)
            if self._history(head.commit) == self._history(tip):
                return  # a push would only restart its CI and dismiss its approvals

        self._send(branch, tip, head.commit if head else "")
        self.heads[branch] = BranchHead(tip, is_ours=True)

    def _send(self, branch: str, tip: str, expected: str) -> None:
        url, ref = self._base.repository.url, f"refs/heads/{branch}"
        options = [f"--force-with-lease={ref}:{expected}"]
        if url.startswith(("/", "file://")):
            options.append(f"--receive-pack={_LOCAL_RECEIVER}")
        options += ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        push = "push", *options, "--", url, f"{tip}:{ref}"
        public_only = self._base.repository.public_only
        try:
            git_remote(self._folder, url, self._forge, *push, public_only=public_only)
        except GitError as error:
            if "(stale info)" in str(error):  # it is no longer at the commit that we saw
                raise BranchTakenError(_TAKEN.format(branch)) from None
            if not _NO_WORKFLOW_PERMISSION.search(str(error)):
                raise
            raise GitError(_HOW_TO_ALLOW_WORKFLOWS) from None

    def merge(self, branches: Sequence[str]) -> bytes:
        """What git's own merges of these branches make of the base, as a patch."""
        tip = self._base.commit
        for branch in filter(self.heads.__contains__, branches):
            parents = tip, self.heads[branch].commit
            listing = git(self._folder, "merge-tree", "--stdin", stdin=" ".join(parents).encode())
            is_clean, tree, *_ = listing.split(b"\0")
            if is_clean != b"1":
                raise UnmergeableError(f"{branch} conflicts with the base or another fix branch")
            arguments = "commit-tree", tree.decode(), "-p", parents[0], "-p", parents[1]
            tip = git(self._folder, *arguments, env=IDENTITY).decode().strip()
        return git(self._folder, "diff-tree", "--patch", "--binary", self._base.commit, tip)

    def _continued(self, head: str, rebuilt: str, commits: Sequence[NewCommit]) -> str:
        """A descendant of `head` that has the files of `rebuilt`, and the base merged in."""
        base, update = self._base.commit, f"Bring up to date with {self._base.branch}\n"
        if not self._own_messages(head):
            self._mirror.deepen(base, self._forge)
        if not (earlier := self._own_messages(head)):
            return rebuilt  # the base was rewritten, and what it dropped must not come back
        parents = [head]
        if git(self._folder, "rev-list", "-1", f"{head}..{base}"):
            listing = git(self._folder, "merge-tree", "--stdin", stdin=f"{head} {base}".encode())
            is_clean, tree, *_ = listing.split(b"\0")
            is_apart = is_clean == b"1"  # then the revision's own commit shows nothing else
            parents = (
                [self._commit(tree.decode(), update, head, base)] if is_apart else [head, base]
            )
        wanted, held = git(
            self._folder, "rev-parse", rebuilt + "^{tree}", parents[0] + "^{tree}"
        ).split()
        if wanted == held and len(parents) == 1:
            return parents[0]
        known = {line for one in earlier for line in one.splitlines()}
        new = [
            one.message for one in commits if one.message.splitlines()[-1] not in known
        ]  # trailers
        return self._commit(wanted.decode(), "\n".join(new) or update, *parents)

    def _own_messages(self, head: str) -> list[str]:
        """Of the commits that a branch adds to the base. None, unless all of them are ours."""
        log = git(self._folder, "log", "-z", "--format=%ae%n%B", f"{self._base.commit}..{head}")
        commits = [one.partition("\n") for one in log.decode(errors="replace").split("\0")[:-1]]
        are_ours = all(author == EMAIL for author, _, _ in commits)
        return [message for _, _, message in commits] if are_ours else []

    def _commit(self, tree: str, message: str, *parents: str) -> str:
        signer = self._signer
        env = IDENTITY | {"GIT_COMMITTER_EMAIL": signer.email if signer else EMAIL}
        arguments = "commit-tree", tree, *(part for one in parents for part in ("-p", one))
        made = git(self._folder, *arguments, stdin=message.encode(), env=env)
        if signer:
            signed = signer.key.sign(git(self._folder, "cat-file", "commit", made.decode().strip()))
            made = git(self._folder, "hash-object", "-t", "commit", "-w", "--stdin", stdin=signed)
        return made.decode().strip()

    def _is_signed_as_asked(self, commit: str) -> bool:
        if not (signer := self._signer):
            return True
        text = git(self._folder, "cat-file", "commit", commit)
        committer = f"\ncommitter {NAME} <{signer.email}> ".encode()
        return committer in text and signer.key.is_named_in(text)

    def _apply(self, commit: str, patch: bytes) -> str:
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            env = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            git(self._folder, "read-tree", commit, env=env)
            if patch:  # an upgrade has none if one beneath it moved its package too
                git(self._folder, "apply", "--cached", "--whitespace=nowarn", stdin=patch, env=env)
            return git(self._folder, "write-tree", env=env).decode().strip()

    def _history(self, tip: str) -> bytes:
        """A branch's own commits and the one that they stand on, apart from their dates."""
        return git(
            self._folder, "log", "--boundary", "--format=%T%B", f"{self._base.commit}..{tip}"
        )


def _gaps(diff: bytes) -> list[tuple[int, int]]:
    gaps = []
    for hunk in _HUNK.finditer(diff):
        start, count = int(hunk[1]), int(hunk[2] or 1)
        gaps.append((start - 1, start + count - 1) if count else (start, start))
    is_plain = gaps and b"\n+++ /dev/null" not in diff
    return gaps if is_plain else [WHOLE_FILE]
