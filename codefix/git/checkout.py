"""A throwaway working tree of one commit, byte for byte as it is stored."""

import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath

from codefix.git.command import git
from codefix.git.mirror import Mirror
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.changes import Edit
from sandbox.folders import remove_tree

MAX_FILE_BYTES = 2 * 2**20
MAX_LOCKFILE_BYTES = 64 * 2**20

_LOCKFILES = (".lock", "-lock.json", "-lock.yaml", "npm-shrinkwrap.json", "go.sum")
_PLAIN, _LINK, _SUBMODULE = "100644", "120000", "160000"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_NO_CONVERSION = "* -text -filter -ident -working-tree-encoding !diff\n"


class Checkout:
    """A `Tree` on disk. Do not use it after a sandbox has had write access to the folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def paths(self) -> Collection[str]:
        return {path for path, mode in self._modes.items() if mode not in (_LINK, _SUBMODULE)}

    @cached_property
    def misnamed(self) -> Collection[str]:
        """The paths that are not valid UTF-8."""
        names = git(self.root, "ls-files", "-z").split(b"\0")[:-1]
        return {name.decode(errors="backslashreplace") for name in names} - self._modes.keys()

    def read(self, path: str) -> bytes | None:
        if path not in self.paths or self.obstacle(path):
            return None
        return (self.root / path).read_bytes()

    def listing(self, without: Collection[str]) -> list[bytes]:
        """The name, mode and hash of each other file."""
        left_out = set(map(os.fsencode, without))
        entries = git(self.root, "ls-files", "--stage", "-z").split(b"\0")
        return [entry for entry in entries if entry.partition(b"\t")[2] not in left_out]

    def obstacle(self, path: str) -> str | None:
        """Why a file cannot be changed here. A file that is merely absent has no obstacle."""
        for place in map(str, [path, *PurePosixPath(path).parents]):
            if self._modes.get(place) == _SUBMODULE:
                return f"{place} is a submodule, to be fixed in its own repository"
            if self._modes.get(place) == _LINK:
                return f"{place} is a symbolic link, to be fixed where it points"
        if path not in self.paths:
            return None
        most = MAX_LOCKFILE_BYTES if path.endswith(_LOCKFILES) else MAX_FILE_BYTES
        if (self.root / path).stat().st_size > most:
            return f"{path} is larger than {most // 2**20} MiB"
        with (self.root / path).open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                return f"{path} is kept in Git LFS"
        return None

    def apply(self, patch: bytes, *options: str) -> None:
        """Makes a patch part of the files that later edits start from."""
        if not patch:
            return
        git(self.root, "apply", "--index", "--whitespace=nowarn", *options, stdin=patch)
        self.__dict__.pop("_modes", None)
        self.__dict__.pop("paths", None)

    def patch(self, edits: Sequence[Edit]) -> bytes:
        """The edits as a patch. The files stay as they are."""
        before = git(self.root, "write-tree").decode().strip()
        env = {"GIT_INDEX_FILE": str(self.root / ".git" / "edited")}
        git(self.root, "read-tree", before, env=env)
        entries = b"".join(self._index_entry(edit) for edit in edits)
        git(self.root, "update-index", "-z", "--index-info", stdin=entries, env=env)
        return git(self.root, "diff-index", "--cached", "--patch", "--binary", before, env=env)

    def edits_from(self, base: "Checkout") -> tuple[Edit, ...]:
        """What was applied here. `base` is an untouched checkout of the same commit."""
        names, edits = git(self.root, "diff-index", "--cached", "--name-only", "-z", "HEAD"), []
        for name in names.split(b"\0")[:-1]:
            if (path := name.decode(errors="replace")).encode() != name:
                raise InputError(f"the name of {path} is not UTF-8")
            if obstacle := base.obstacle(path) or self.obstacle(path):
                raise InputError(obstacle)
            old, new = (side._modes.get(path, _PLAIN) for side in (base, self))
            edits.append(Edit(path, base.read(path), self.read(path), "" if old == new else new))
        return tuple(edits)

    def _index_entry(self, edit: Edit) -> bytes:
        if obstacle := self.obstacle(edit.path):
            raise CypherFixError(obstacle)
        mode = "0" if edit.after is None else edit.mode or self._modes.get(edit.path, _PLAIN)
        blob = git(self.root, "hash-object", "-w", "--stdin", stdin=edit.after or b"").strip()
        return b"%s %s\t%s\0" % (mode.encode(), blob, os.fsencode(edit.path))

    @cached_property
    def _modes(self) -> dict[str, str]:
        modes = {}
        for entry in git(self.root, "ls-files", "--stage", "-z").split(b"\0")[:-1]:
            details, _, path = entry.partition(b"\t")
            # No report can name a file whose name is not UTF-8.
            if (name := path.decode(errors="replace")).encode() == path:
                modes[name] = details[:6].decode()
        return modes


@contextmanager
def check_out(
    mirror: Mirror, commit: str, work: Path, patches: Sequence[bytes] = ()
) -> Iterator[Checkout]:
    """Checks out into a new folder under `work`, which also holds its sandbox's files."""
    folder = Path(tempfile.mkdtemp(dir=work))
    try:
        root = folder / "checkout"
        for name in ("refs", "info"):
            (root / ".git" / name).mkdir(parents=True)
        (root / ".git" / "HEAD").write_text(f"{commit}\n")
        (root / ".git" / "info" / "attributes").write_text(_NO_CONVERSION)
        mirror.share_objects(root / ".git")
        git(root, "read-tree", "--reset", "-u", commit)
        checkout = Checkout(root)
        for patch in patches:
            checkout.apply(patch)
        yield checkout
    finally:
        remove_tree(folder)


def edits_in(patch: bytes, mirror: Mirror, commit: str, work: Path) -> tuple[Edit, ...]:
    """A patch to a commit, as whole files before and after."""
    with check_out(mirror, commit, work) as checkout:
        listing = git(checkout.root, "apply", "--numstat", "-z", stdin=patch).split(b"\0")[:-1]
        paths = [os.fsdecode(entry.split(b"\t", 2)[2]) for entry in listing]
        before = {path: checkout.read(path) for path in paths}
        checkout.apply(patch)
        return tuple(Edit(path, content, checkout.read(path)) for path, content in before.items())
