"""Applies a person's or another tool's change to a throwaway checkout: a patch, or a branch."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from codefix.git.base import Base
from codefix.git.checkout import Checkout
from codefix.git.command import GitError, git, git_remote
from cypherfix_core.errors import InputError
from cypherfix_core.records.forges import Forge

MOST_FOLDERS_STRIPPED = 12

_PREFIXED_BY_GIT = re.compile(rb'^(diff --git "?[aciow]/.* "?[bciow]/|--- "?a/|\+\+\+ "?b/)', re.M)
_NAMES = re.compile(rb"^--- (?!/dev/null)(.+)\n\+\+\+ (?!/dev/null).+\n(?=@@ -[1-9])", re.M)
_CRLF_HEADER = re.compile(rb"^(\+\+\+ |diff --git ).*\r$", re.M)
_HUNK_LINE = re.compile(rb"^(?!--- |\+\+\+ )([ +-].*)(?<!\r)\n(?!\\)", re.M)
_HEADER = re.compile(rb"^(@@ -\d|diff --git )", re.M)
_WHERE_BRANCHES_ARE = ("refs/heads/", "refs/remotes/", "refs/remotes/origin/", "refs/", "")


def apply_patch(checkout: Checkout, patch: bytes, base: Base) -> None:
    """Git refuses any path that is outside the checkout, in `.git` or beyond a link."""
    patch = _as_written(patch)
    if not _HEADER.search(patch):
        raise InputError(
            "the patch holds no unified diff; make one with `git diff --no-color` or `diff -u`"
        )
    patch, level = _with_paths_found(checkout, patch)
    causes = []
    # Line endings are often lost or gained on the way, and the files' own are what count.
    for attempt in (patch, _HUNK_LINE.sub(rb"\1\r\n", patch), patch.replace(b"\r\n", b"\n")):
        try:
            return checkout.apply(attempt, f"-p{level}")
        except GitError as error:
            causes.append(str(error).removeprefix("git apply: "))
    with suppress(GitError):
        git(checkout.root, "apply", "--check", "--reverse", f"-p{level}", stdin=patch)
        raise InputError(f"the patch is already on {base.branch}, or was made the wrong way round")
    step = "make it against that branch, from the repository's root"
    if causes[0].startswith(("corrupt", "No valid")):
        step = "it was damaged on its way, so save it again with `git diff`"
    elif not re.search(rb"^ ", patch, re.M):
        step += ", with lines of context"
    raise InputError(f"the patch does not apply to {base.branch} ({causes[0]}); {step}")


def _as_written(patch: bytes) -> bytes:
    """Undoes what Windows and editors do to a whole file. Its hunks may be in any encoding."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        patch = patch.decode("utf-16", "replace").encode()
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if _CRLF_HEADER.search(patch):
        patch = patch.replace(b"\r\n", b"\n")
    return patch if patch.endswith(b"\n") else patch + b"\n"


def _with_paths_found(checkout: Checkout, patch: bytes) -> tuple[bytes, int]:
    """Also gives the number of leading folders that its paths have and the repository's lack."""
    if _PREFIXED_BY_GIT.search(patch):
        return patch, 1
    if not re.search(rb"^@@ -[1-9]", patch, re.M):  # no old file to go by
        return patch, int(bool(re.search(rb"^diff -[^-]", patch, re.M)))
    # Of two names, as in `diff -u app.py fixed.py`, git takes the second.
    by_first_name = _NAMES.sub(rb"--- \1\n+++ \1\n", patch)
    for level in range(MOST_FOLDERS_STRIPPED):
        for attempt in dict.fromkeys((patch, by_first_name)):
            if any(path in checkout.paths for path in _paths(checkout, attempt, level)):
                return attempt, level
    return patch, 0


def _paths(checkout: Checkout, patch: bytes, level: int) -> Iterator[str]:
    with suppress(GitError):
        listing = git(checkout.root, "apply", "--numstat", "-z", f"-p{level}", stdin=patch)
        yield from (os.fsdecode(entry.split(b"\t", 2)[2]) for entry in listing.split(b"\0")[:-1])


def apply_branch(checkout: Checkout, name: str, base: Base, forge: Forge) -> None:
    """Applies what the branch has changed since it left the base, as a merge would."""
    url, public_only = base.repository.url, base.repository.public_only

    def remote(*arguments: str) -> bytes:
        return git_remote(checkout.root, url, forge, *arguments, public_only=public_only)

    refs = [start + name for start in _WHERE_BRANCHES_ARE]
    listed = os.fsdecode(remote("ls-remote", "--refs", "--", url, *refs)).split()[1::2]
    if not (ref := next((one for one in refs if one in listed), None)):
        step = "`git fetch` it there" if url.startswith("/") else "push it"
        raise InputError(f"{base.repository.name}: has no branch {name}; {step}, or give a patch")
    fetch = ("fetch", "--quiet", "--no-tags", "--update-shallow")
    wanted = ("--", url, f"+{ref}:refs/theirs", f"+refs/heads/{base.branch}:refs/base")
    git(checkout.root, "update-ref", "refs/base", base.commit)  # or all of it would be sent again
    remote(*fetch, *wanted)
    if not _fork(checkout) and (checkout.root / ".git" / "shallow").exists():
        remote(*fetch, "--unshallow", *wanted)
    if not (fork := _fork(checkout)):
        raise InputError(f"{name} has no history in common with {base.branch}")
    if patch := git(checkout.root, "diff-tree", "--patch", "--binary", "-M", fork, "refs/theirs"):
        try:
            checkout.apply(patch, "--3way")
        except GitError:
            raise InputError(f"{name} conflicts with {base.branch}; merge or rebase it") from None


def _fork(checkout: Checkout) -> str | None:
    try:
        return git(checkout.root, "merge-base", "HEAD", "refs/theirs").decode().strip()
    except GitError:
        return None
