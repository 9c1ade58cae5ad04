"""Patches and branches as people make them become the same edits."""

import subprocess

import pytest

from codefix.git.checkout import check_out
from codefix.git.mirror import DEPTH, Mirror
from codefix.git.outside import apply_branch, apply_patch
from cypherfix_core.errors import InputError
from cypherfix_core.records.repositories import Repository
from cypherfix_core.settings import Settings
from tests.repositories import commit, git, make_repository

OLD, NEW = b"one\n\ntwo\nthree\n", b"one\n\n2\nthree\n"
HUNK = b"@@ -1,4 +1,4 @@\n one\n \n-two\n+2\n three\n"
FILES = {"app.py": OLD, "src/app.py": OLD, "dos.py": OLD.replace(b"\n", b"\r\n"), "gone": "x\n"}


@pytest.fixture
def shop(tmp_path):
    return make_repository(tmp_path / "shop", FILES)


def edits_of(shop, patch=None, branch=None):
    mirror = Mirror(shop.parent / "mirrors", Repository(name="shop", url=str(shop)))
    forge = Settings().forge
    base = mirror.update(forge)
    with (
        check_out(mirror, base.commit, shop.parent) as before,
        check_out(mirror, base.commit, shop.parent) as after,
    ):
        apply_branch(after, branch, base, forge) if branch else apply_patch(after, patch, base)
        edits = after.edits_from(before)
        before.apply(before.patch(edits))
        assert git(before.root, "write-tree") == git(after.root, "write-tree")
    return {edit.path: edit.after for edit in edits}


def patch(old, new, hunk=HUNK):
    return f"--- {old}\n+++ {new}\n".encode() + hunk


USUAL = patch("a/src/app.py", "b/src/app.py")


@pytest.mark.parametrize(
    "given",
    [
        patch("src/app.py", "src/app.py"),
        patch(
            "src/app.py.orig\t2024-01-01 10:00:00 +0000", "src/app.py\t2024-01-02 10:00:00 +0000"
        ),
        patch("src/app.py", "/tmp/fixed.py"),
        patch("../old/src/app.py", "../new/src/app.py"),
        patch("./src/app.py", "./src/app.py"),
        USUAL.replace(b"\n", b"\r\n"),
        USUAL.replace(b"\n \n", b"\n\n").rstrip(),
        USUAL.decode().replace("\n", "\r\n").encode("utf-16"),
        USUAL.decode().encode("utf-8-sig"),
    ],
)
def test_a_patch_is_read_however_it_was_made_or_saved(shop, given):
    assert edits_of(shop, given) == {"src/app.py": NEW}


def test_a_file_keeps_its_own_line_endings(shop):
    header = patch("a/dos.py", "b/dos.py", b"")
    for given in (header + HUNK, header + HUNK.replace(b"\n", b"\r\n")):
        for saved in (given, given.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")):
            assert edits_of(shop, saved) == {"dos.py": NEW.replace(b"\n", b"\r\n")}


def test_new_deleted_and_renamed_files_come_by_every_road(shop):
    git(shop, "switch", "--quiet", "--create", "fix")
    git(shop, "mv", "app.py", "ré named.py")
    git(shop, "rm", "gone")
    commit(shop, {"src/new.sh": "true\n"})
    (shop / "src/new.sh").chmod(0o755)
    commit(shop, {"src/app.py": NEW, "logo": b"\0\1"})
    expected = {"app.py": None, "gone": None, "ré named.py": OLD, "src/app.py": NEW}
    expected |= {"src/new.sh": b"true\n", "logo": b"\0\1"}

    assert edits_of(shop, branch="fix") == expected
    for command in ("diff --binary", "diff --binary --no-prefix", "format-patch --stdout"):
        made = subprocess.check_output(["git", "-C", shop, *command.split(), "main"])
        assert edits_of(shop, made) == expected


def new_file(name, mode="100644"):
    header = f"diff --git a/{name} b/{name}\nnew file mode {mode}\n".encode()
    return header + patch("/dev/null", f"b/{name}", b"@@ -0,0 +1 @@\n+..\n")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (b"", "no unified diff"),
        (b"3c3\n< two\n---\n> 2\n", "no unified diff"),
        (USUAL.replace(b"two", b"zwei"), "does not apply to main .*src/app.py:1"),
        (USUAL.replace(b"-two\n+2", b"-2\n+two"), "already on main"),
        (USUAL[:-10], "corrupt.*save it again"),
        (USUAL.replace(HUNK, b"@@ -3 +3 @@\n-two\n+2\n"), "lines of context"),
        (patch("a/other.py", "b/other.py"), "other.py: does not exist"),
        (new_file("../../escaped"), "invalid path"),
        (new_file(".git/config"), "invalid path"),
        (new_file("link", "120000"), "symbolic link"),
        (new_file("link", "120000") + new_file("link/escaped"), "symbolic link"),
    ],
)
def test_a_patch_that_cannot_be_used_says_why(shop, given, cause):
    with pytest.raises(InputError, match=cause):
        edits_of(shop, given)
    assert not list(shop.parent.rglob("escaped"))


def test_a_branch_is_what_it_changed_since_it_left_the_base(shop):
    git(shop, "switch", "--quiet", "--create", "fix")
    git(shop, "update-ref", "refs/remotes/origin/theirs", commit(shop, {"app.py": NEW}))
    git(shop, "switch", "--quiet", "main")
    for _ in range(DEPTH):
        git(shop, "commit", "--allow-empty", "--message=More")
    commit(shop, {"app.py": b"zero\n" + OLD, "later": "x"})

    for name in ("fix", "theirs", "origin/theirs"):
        assert edits_of(shop, branch=name) == {"app.py": b"zero\n" + NEW}
    for name in ("absent", "f*", "--upload-pack=false"):
        with pytest.raises(InputError, match="has no branch"):
            edits_of(shop, branch=name)
    commit(shop, {"app.py": OLD.replace(b"two", b"zwei")})
    with pytest.raises(InputError, match="conflicts with main"):
        edits_of(shop, branch="fix")
