"""A node's bare copy of one repository, from which its checkouts are made."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from msgspec import Struct

from codefix.git.base import Base
from codefix.git.command import GitError, git, git_remote
from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import fingerprint
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository

DEPTH = 50
GREATEST_DEPTH = 10_000
USUAL_DEFAULTS = ("main", "master")


class Pack(Struct, frozen=True):
    """A commit with the history that one mirror has of it, on its way to another."""

    commit: str
    objects: bytes
    oldest: bytes  # the commits whose parents are left out, one on each line


class Mirror:
    def __init__(self, mirrors: Path, repository: Repository) -> None:
        self.path = mirrors / f"{fingerprint(repository.url)}.git"
        self._repository = repository

    def update(self, forge: Forge, known: Base | None = None) -> Base:
        """Fetches the base branch as it is now. Learning that it has not moved takes one call."""
        if known:
            url, ref = self._repository.url, f"refs/heads/{known.branch}"
            listing = self._remote(url, forge, "ls-remote", "--", url, ref)
            if f"{known.commit}\t{ref}".encode() in listing.splitlines():
                return known
        with self._locked():
            branch = self._base_branch(forge)
            self._fetch(self._repository.url, forge, f"+refs/heads/{branch}:refs/base")
            commit = git(self.path, "rev-parse", "refs/base").decode().strip()
        return Base(self._repository, branch, commit)

    def last_fetched(self) -> Base:
        """Without asking the repository. Raises if nothing was ever fetched."""
        commit = git(self.path, "--git-dir=.", "rev-parse", "refs/base").decode().strip()
        return Base(self._repository, self._repository.branch or "its base branch", commit)

    def ensure(self, commit: str, forge: Forge, nearby: "Mirror | None" = None) -> None:
        """Fetches a commit unless it is here, from a mirror on this machine if there is one."""
        with self._locked():
            if not self.has(commit):
                url = str(nearby.path) if nearby else self._repository.url
                self._fetch(url, forge, f"+{commit}:refs/base")

    def deepen(self, commit: str, forge: Forge) -> None:
        """Fetches enough of a commit's history to find where an old branch left it."""
        with self._locked():
            self._fetch(self._repository.url, forge, f"+{commit}:refs/base", GREATEST_DEPTH)

    def has(self, commit: str) -> bool:
        try:
            git(self.path, "--git-dir=.", "cat-file", "-e", commit)
        except GitError:
            return False
        return True

    def pack(self, commit: str) -> Pack:
        with self._locked():
            wanted = f"{commit}\n".encode()
            objects = git(self.path, "pack-objects", "--quiet", "--revs", "--stdout", stdin=wanted)
            return Pack(commit, objects, git(self.path, "rev-list", "--max-parents=0", commit))

    def receive(self, pack: Pack) -> None:
        with self._locked():
            # First, so that a crash leaves no commit that seems to have lost its parents.
            with (self.path / "shallow").open("ab") as shallow:
                shallow.write(pack.oldest)
            git(self.path, "index-pack", "--stdin", stdin=pack.objects)
            git(self.path, "update-ref", "refs/base", pack.commit)

    def fetch_branches(self, prefix: str, forge: Forge) -> None:
        """Makes this mirror's branches under `prefix` the same as the repository's."""
        branches = f"refs/heads/{prefix}*"
        with self._locked():
            # Git reports a shallow fetch of no branch at all as a failure.
            if self._remote(url := self._repository.url, forge, "ls-remote", url, branches):
                self._fetch(url, forge, f"+{branches}:{branches}")
            else:
                stale = git(self.path, "for-each-ref", "--format=delete %(refname)", "refs/heads")
                git(self.path, "update-ref", "--stdin", stdin=stale)

    def share_objects(self, git_folder: Path) -> None:
        """Hard links cost no space, and leave a checkout whole where the mirror is out of view."""
        with self._locked():
            shutil.copytree(self.path / "objects", git_folder / "objects", copy_function=os.link)
            if (shallow := self.path / "shallow").exists():
                shutil.copy(shallow, git_folder)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system frees this lock when its holder dies, and git calls have deadlines."""
        self.path.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_suffix(".lock"), poll_interval=0.01):
            halves = self.path.glob("objects/pack/tmp_*")
            for left in (self.path / "shallow.lock", self.path / "refs/base.lock", *halves):
                left.unlink(missing_ok=True)  # by a fetch that was killed
            if not (self.path / "objects").exists():
                git(self.path, "init", "--quiet", "--bare", "--template=")
            yield

    def _fetch(self, url: str, forge: Forge, refspec: str, depth: int = 0) -> None:
        options = (
            "--quiet",
            "--prune",
            "--no-tags",
            "--update-shallow",
            f"--depth={depth or DEPTH}",
        )
        self._remote(url, forge, "fetch", *options, "--", url, refspec)

    def _remote(self, url: str, forge: Forge, *arguments: str) -> bytes:
        public_only = self._repository.public_only and url == self._repository.url
        return git_remote(self.path, url, forge, *arguments, public_only=public_only)

    def _base_branch(self, forge: Forge) -> str:
        name, url = self._repository.name, self._repository.url
        listing = self._remote(
            url, forge, "ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*"
        )
        targets, branches = {}, set()
        for line in listing.decode(errors="replace").splitlines():
            value, ref = line.split("\t")
            if value.startswith("ref: "):
                targets[ref] = value.removeprefix("ref: ")
            elif ref.startswith("refs/heads/"):
                branches.add(ref.removeprefix("refs/heads/"))
        if not branches:
            raise InputError(f"{name}: has no branch; commit something, or check one out")

        head = targets.get("HEAD", "").removeprefix("refs/heads/")
        if self._repository.branch:
            choices = [self._repository.branch]
        elif Path(url, ".git").exists():
            # In a working tree, HEAD is only what its owner happens to have checked out.
            origin = targets.get("refs/remotes/origin/HEAD", "")
            usual = [head] if head in USUAL_DEFAULTS else USUAL_DEFAULTS
            choices = [origin.removeprefix("refs/remotes/origin/"), *usual, head]
        else:
            choices = [head, *USUAL_DEFAULTS]
        if branch := next((choice for choice in choices if choice in branches), None):
            return branch
        missing = (
            f"branch {self._repository.branch}" if self._repository.branch else "default branch"
        )
        raise InputError(
            f"{name}: has no {missing}; name one with `cypherfix repo add REPO --branch`"
            f" (it has {', '.join(sorted(branches)[:5])}{', ...' if len(branches) > 5 else ''})"
        )
