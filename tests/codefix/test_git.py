import socket
import subprocess
import sys

import psutil
import pytest

from codefix.git import command
from codefix.git.checkout import check_out
from codefix.git.mirror import Mirror
from codefix.workspace.work_folder import work_folder
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.forges import Forge
from cypherfix_core.records.repositories import Repository
from tests.repositories import commit, git, make_repository

FORGE = Forge("http://127.0.0.1:9/api/v3")


def mirror_of(url, tmp_path, **settings):
    return Mirror(tmp_path / "mirrors", Repository(name="shop", url=str(url), **settings))


def test_base_is_the_default_branch_whatever_is_checked_out(tmp_path):
    origin = make_repository(tmp_path / "origin", {"a": "1"}, branch="trunk")
    git(tmp_path, "clone", "--quiet", "origin", "clone")
    git(tmp_path / "clone", "switch", "--quiet", "--create", "main")

    assert mirror_of(origin, tmp_path).update(FORGE).branch == "trunk"
    assert mirror_of(tmp_path / "clone", tmp_path).update(FORGE).branch == "trunk"


def test_configured_branch_is_fetched_anew_each_time(tmp_path):
    folder = make_repository(tmp_path / "shop", {"a": "1"})
    git(folder, "switch", "--quiet", "--create", "release/1")
    mirror = mirror_of(folder, tmp_path, branch="release/1")
    mirror.update(FORGE)

    assert commit(folder, {"a": "2"}) == mirror.update(FORGE).commit


def test_mirror_holds_the_last_fifty_commits(tmp_path):
    folder = make_repository(tmp_path / "shop", {"a": "1"})
    for _ in range(50):
        git(folder, "commit", "--quiet", "--allow-empty", "--message=Work")
    mirror = mirror_of(folder, tmp_path)

    assert git(mirror.path, "rev-list", "--count", mirror.update(FORGE).commit) == "50"


def test_missing_branch_is_named_beside_those_that_exist(tmp_path):
    folder = make_repository(tmp_path / "shop", {"a": "1"})

    with pytest.raises(InputError, match=r"has no branch nope;.*it has main"):
        mirror_of(folder, tmp_path, branch="nope").update(FORGE)


def test_checkout_stands_without_its_mirror_and_patches_round_trip(tmp_path):
    mirror = mirror_of(make_repository(tmp_path / "shop", {"a": "1", "b": "2"}), tmp_path)
    base = mirror.update(FORGE)
    edits = [Edit("a", b"1", b"\0\xff\r\n"), Edit("b", b"2", None), Edit("new/-c *", None, b"3")]

    with check_out(mirror, base.commit, tmp_path) as checkout:
        mirror.path.rename(tmp_path / "hidden")
        patch = checkout.patch(edits)
        assert checkout.read("a") == b"1"
        checkout.apply(patch)

        assert {path: checkout.read(path) for path in checkout.paths} == {
            "a": b"\0\xff\r\n",
            "new/-c *": b"3",
        }
        assert git(checkout.root, "rev-parse", "HEAD^{commit}") == base.commit
    assert not checkout.root.exists()


def test_server_that_never_answers_meets_the_deadline_and_leaves_no_process(tmp_path, monkeypatch):
    monkeypatch.setattr(command, "REMOTE_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/shop.git"

        with pytest.raises(CypherFixError, match="did not finish"):
            mirror_of(url, tmp_path).update(FORGE)

        assert not [p for p in psutil.process_iter(["cmdline"]) if url in (p.info["cmdline"] or [])]


def test_work_folder_of_a_dead_process_is_removed_and_a_live_ones_is_not(tmp_path):
    (tmp_path / "work" / "dead").mkdir(parents=True)
    (tmp_path / "work" / "dead.lock").touch()

    with work_folder(tmp_path / "work") as live, work_folder(tmp_path / "work"):
        assert live.exists()
        assert not (tmp_path / "work" / "dead").exists()

    assert list((tmp_path / "work").iterdir()) == []


def test_pack_carries_a_shallow_history_to_a_mirror_that_cannot_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr("codefix.git.mirror.DEPTH", 2)
    origin = make_repository(tmp_path / "origin", {"a": "0"})
    head, far = mirror_of(origin, tmp_path), mirror_of(origin, tmp_path / "far")
    for round_ in "ab":
        for number in range(3):
            commit(origin, {"a": f"{round_}{number}"})
        base = head.update(FORGE)
        assert not far.has(base.commit)

        far.receive(head.pack(base.commit))

        git(far.path, "fsck", "--no-dangling")
        with check_out(far, base.commit, tmp_path) as checkout:
            assert checkout.read("a") == f"{round_}2".encode()
            assert git(checkout.root, "rev-list", "--count", "HEAD") == "2"


def test_local_command_ignores_the_users_variables_and_configuration(tmp_path, monkeypatch):
    repository = make_repository(tmp_path / "shop", {"a": "1\n\n"})
    (tmp_path / ".gitconfig").write_text("[user]\nname = Someone\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'user.name=Someone'")

    assert command.git(repository, "cat-file", "blob", "HEAD:a") == b"1\n\n"
    assert b"Someone" not in command.git(repository, "config", "--list")


def test_missing_folder_is_never_taken_for_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(make_repository(tmp_path / "shop", {"a": "1"}))

    with pytest.raises(command.GitError, match="absent"):
        command.git(tmp_path / "absent", "rev-parse", "HEAD")


def test_missing_git_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))

    with pytest.raises(command.GitError, match="git is not installed"):
        command.git(tmp_path, "version")


def test_token_reaches_no_log_and_no_error(tmp_path, caplog):
    caplog.set_level("DEBUG")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        site = f"http://127.0.0.1:{closed.getsockname()[1]}"

        with pytest.raises(command.GitError) as raised:
            mirror_of(f"{site}/a/b.git", tmp_path).update(Forge(f"{site}/api/v3", "plain-words"))

    assert "ls-remote" in caplog.text
    assert "plain-words" not in caplog.text + str(raised.value)


def test_gitpython_is_imported_only_when_git_runs():
    code = "import sys, cypherfix.cli, codefix.git.checkout; print('git' in sys.modules)"

    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"
