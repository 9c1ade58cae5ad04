import multiprocessing
import os
from pathlib import Path

import pytest

from sandbox.bubblewrap.cgroups import Cgroup, ParentCgroups, own_cgroups, usable_parents
from sandbox.interface import Exceeded, Limits
from tests.sandbox.bench import eventually, need_cgroups


def cgroups_of(pid):
    parents = own_cgroups(Path("/proc/self"))
    folders = {parents.memory, parents.pids}
    return [cgroup for folder in folders for cgroup in folder.glob(f"cypherfix-{pid}-*")]


def test_command_leaves_no_cgroup(bench):
    need_cgroups()
    assert bench.sh("sleep 100 & sleep 100", seconds=0.1).exceeded is Exceeded.TIME
    assert cgroups_of(os.getpid()) == []


def test_cgroups_of_a_killed_owner_are_swept_and_a_live_owners_are_not(bench):
    need_cgroups()
    script = "touch started; sleep 100"
    owner = multiprocessing.get_context("fork").Process(target=bench.sh, args=[script])
    owner.start()
    try:
        eventually((bench.checkout / "started").exists)
        assert cgroups_of(owner.pid)
    finally:
        owner.kill()
        owner.join()
    with Cgroup(usable_parents(), Limits()):
        eventually(lambda: bench.run(["true"]) and not cgroups_of(owner.pid))
        assert cgroups_of(os.getpid())


def describe(folder, cgroup, *mounts):
    (folder / "cgroup").write_text(cgroup)
    lines = ["20 1 8:1 / / rw - ext4 /dev/sda1 rw"]
    lines += [
        f"30 20 0:26 {root} {at} rw shared:9 - {kind} cgroup {options}"
        for root, at, kind, options in mounts
    ]
    (folder / "mountinfo").write_text("\n".join(lines))
    return folder


def test_version_1_is_found_where_a_container_mounts_only_its_own_part(tmp_path):
    process = describe(
        tmp_path,
        "8:pids:/docker/abc\n4:cpu,memory:/docker/abc/job\n0::/\n",
        ("/docker/abc", tmp_path / "m", "cgroup", "rw,cpu,memory"),
        ("/docker/abc", tmp_path / "p", "cgroup", "rw,pids"),
    )
    assert own_cgroups(process) == ParentCgroups(1, tmp_path / "m/job", tmp_path / "p")


@pytest.mark.parametrize(("given", "usable"), [("cpu memory pids", True), ("pids", False)])
def test_version_2_is_used_only_when_children_get_both_controllers(tmp_path, given, usable):
    (own := tmp_path / "fs/app.scope").mkdir(parents=True)
    (own / "cgroup.subtree_control").write_text(given)
    process = describe(tmp_path, "0::/app.scope\n", ("/", tmp_path / "fs", "cgroup2", "rw"))
    assert own_cgroups(process) == (ParentCgroups(2, own, own) if usable else None)


def test_version_2_has_its_own_file_names(tmp_path):
    with Cgroup(
        ParentCgroups(2, tmp_path, tmp_path), Limits(memory_bytes=4096, processes=7)
    ) as cgroup:
        [folder] = tmp_path.iterdir()
        written = {file.name: file.read_text() for file in folder.iterdir()}
        assert written == {"memory.max": "4096", "pids.max": "7"}
        (folder / "pids.events").write_text("max 0\n")
        (folder / "memory.events").write_text("max 12\noom 0\noom_kill 0\n")
        assert cgroup.exceeded() is None
        (folder / "memory.events").write_text("max 12\noom 1\noom_kill 1\n")
        assert cgroup.exceeded() is Exceeded.MEMORY
