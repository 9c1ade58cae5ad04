import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from cypherfix_core.records.repositories import Repository
from sandbox.bubblewrap import remedies
from sandbox.docker import DOCKERFILE
from sandbox.docker.engine import build_image
from sandbox.interface import SandboxChoice, SandboxError
from sandbox.selection import choose, limits_enforced_by, open_sandbox, toolchain_for
from sandbox.toolchain import Toolchain
from tests.sandbox.bench import eventually, require_bubblewrap

DENIED = "bwrap: setting up uid map: Permission denied\n"


def refusal(choice, folder, *repositories):
    with pytest.raises(SandboxError) as raised:
        choose(choice, folder, repositories)
    message = str(raised.value)
    assert "--sandbox none" in message
    assert "\n" not in message
    return message


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


@pytest.mark.parametrize("choice", [SandboxChoice.AUTO, SandboxChoice.BUBBLEWRAP])
def test_working_sandbox_is_chosen_and_its_trial_leaves_nothing(choice, tmp_path):
    require_bubblewrap()
    assert choose(choice, tmp_path / "new") is SandboxChoice.BUBBLEWRAP
    assert list((tmp_path / "new").iterdir()) == []


def test_none_is_accepted_and_runs_nothing(tmp_path):
    assert choose(SandboxChoice.NONE, tmp_path) is SandboxChoice.NONE
    with pytest.raises(SandboxError, match="runs no repository code"):
        open_sandbox(SandboxChoice.NONE, tmp_path, Toolchain())


def test_docker_without_an_engine_names_the_remedy(tmp_path, monkeypatch):
    assert "no Docker engine answers" in refusal(SandboxChoice.DOCKER, tmp_path)
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(str(tmp_path / "s"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/s")
    assert "no Docker engine answers" in refusal(SandboxChoice.DOCKER, tmp_path)
    assert toolchain_for(SandboxChoice.AUTO).image is None
    monkeypatch.setenv("DOCKER_HOST", "tcp://engine.example:2375")
    assert "no socket of this machine" in refusal(SandboxChoice.DOCKER, tmp_path)


def test_auto_without_an_engine_does_not_even_load_the_sdk():
    script = (
        "import sys; from sandbox.selection import toolchain_for; "
        "print(toolchain_for('auto').image, 'docker' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "None False\n"


@pytest.mark.parametrize("setting", [{"image": "own"}, {"runtime": "runsc"}])
def test_repository_that_asks_for_docker_never_gets_bubblewrap(setting, tmp_path):
    shop = Repository(name="shop", url="/shop", **setting)
    assert "no Docker engine answers" in refusal(SandboxChoice.AUTO, tmp_path, shop)
    assert "shop asks for the Docker" in refusal(SandboxChoice.BUBBLEWRAP, tmp_path, shop)
    assert choose(SandboxChoice.NONE, tmp_path, [shop]) is SandboxChoice.NONE


def test_auto_without_bubblewrap_names_the_install_command(tmp_path, monkeypatch):
    program(tmp_path / "bin/dnf", "")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert "sudo dnf install bubblewrap" in refusal(SandboxChoice.AUTO, tmp_path)


def test_auto_with_a_bubblewrap_that_fails_quotes_it(tmp_path, monkeypatch):
    program(tmp_path / "bin/bwrap", f"printf '{DENIED}' >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    assert DENIED.strip() in refusal(SandboxChoice.AUTO, tmp_path / "state")
    assert list((tmp_path / "state").iterdir()) == []


def test_bubblewrap_planted_in_a_repository_is_not_run(tmp_path, monkeypatch):
    require_bubblewrap()
    (tmp_path / "pyvenv.cfg").touch()
    for planted in ("bin/bwrap", "bwrap"):
        program(tmp_path / planted, "exit 1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:.", prepend=os.pathsep)
    assert choose(SandboxChoice.AUTO, tmp_path) is SandboxChoice.BUBBLEWRAP


def test_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in refusal(SandboxChoice.AUTO, tmp_path / "file/state")


def test_macos_is_told_that_it_needs_linux():
    assert "needs Linux, and this is macOS" in str(remedies.not_installed("darwin"))


@pytest.mark.parametrize(
    ("file", "content", "remedy"),
    [
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1", "Ubuntu 24.04"),
        ("proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0", "allow this user"),
        ("proc/sys/user/max_user_namespaces", "0", "sysctl -w user.max_user_namespaces="),
        ("proc/sys/kernel/unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"),
        (".dockerenv", "", "--security-opt"),
    ],
)
def test_remedy_follows_the_systems_settings(tmp_path, file, content, remedy):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(f"{content}\n")
    assert remedy in str(remedies.would_not_start(DENIED, tmp_path))
    assert remedy not in str(remedies.would_not_start("bwrap: Can't find source path", tmp_path))


def test_container_on_a_host_that_restricts_namespaces_is_told_of_both(tmp_path):
    (tmp_path / "proc/sys/kernel").mkdir(parents=True)
    (tmp_path / "proc/sys/kernel/apparmor_restrict_unprivileged_userns").write_text("1\n")
    (tmp_path / ".dockerenv").touch()
    message = str(remedies.would_not_start(DENIED, tmp_path))
    assert "--security-opt" in message
    assert "AppArmor restricts" in message


def test_build_without_an_engine_offers_no_option_that_it_lacks():
    with pytest.raises(SandboxError, match=r"no Docker engine answers.*to its socket$"):
        build_image(DOCKERFILE, "own", print)


def test_doctor_is_told_what_really_keeps_the_limits(bench):
    own_cgroups = Path("/proc/self/cgroup").read_text()
    with bench.open() as sandbox, ThreadPoolExecutor(1) as pool:
        pool.submit(sandbox.run, ["sh", "-c", "touch on; until [ -e off ]; do sleep 0.02; done"])
        eventually((bench.checkout / "on").exists)
        [bwrap] = [child for child in psutil.Process().children() if child.name() == "bwrap"]
        cgroups = Path(f"/proc/{bwrap.children()[0].pid}/cgroup").read_text()
        (bench.checkout / "off").touch()
    assert limits_enforced_by().startswith("a watchdog" if cgroups == own_cgroups else "cgroups v")
