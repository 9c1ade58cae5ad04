"""What is particular to bubblewrap."""

import os
from pathlib import Path

import pytest

from sandbox.bubblewrap import layout
from sandbox.interface import NO_SETUP, SandboxError
from sandbox.toolchain import Toolchain
from tests.sandbox.bench import Bench

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root owns the host's files")


@as_root
def test_files_of_root_alone_in_etc_and_proc_cannot_be_read(bench):
    ran = bench.sh(
        "{ find /etc -type f ! -perm -o=r; find /proc -maxdepth 1 -type f ! -perm -o=r; } | "
        "while read -r file; do test -r $file && echo $file; done; echo checked"
    )
    assert ran.output == "checked\n"


@as_root
def test_devices_work_and_are_not_the_hosts_own(bench):
    if os.statvfs(bench.folder).f_flag & os.ST_NODEV:
        pytest.skip("the temporary folder's file system allows no devices")
    ran = bench.sh("head -c 4 /dev/urandom >/dev/null && stat -c '%d %i' /dev/null")
    host = Path("/dev/null").stat()
    assert ran.status == 0
    assert ran.output != f"{host.st_dev} {host.st_ino}\n"


def test_calls_that_reach_past_namespaces_are_refused(bench):
    ran = bench.python(
        "import ctypes, errno, socket\n"
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        "def answer(result): print(errno.errorcode[ctypes.get_errno()] if result < 0 else 'ok')\n"
        "answer(libc.socket(socket.AF_INET, socket.SOCK_STREAM, 0))\n"
        "answer(libc.socket(40, -1, 0))\n"  # AF_VSOCK, of no type: EINVAL without the filter.
        "answer(libc.ptrace(0, 0, 0, 0))\n"
    )
    assert ran.output.split() == ["ok", "ENOSYS", "ENOSYS"]


def test_failure_to_start_is_an_error_and_not_a_status(bench):
    bench.toolchain = Toolchain(roots=(bench.folder / "uninstalled",))
    with pytest.raises(SandboxError, match=r"did not start .*uninstalled"):
        bench.run(["true"])
    assert list(bench.folder.iterdir()) == [bench.checkout]


def test_command_that_the_kernel_refuses_is_one_line(bench):
    with pytest.raises(SandboxError, match="Argument list too long"):
        bench.run(["echo", "x" * 2**22])


def test_no_descriptor_leaks_from_command_to_command(bench):
    with bench.open() as sandbox:
        before = set(Path("/proc/self/fd").iterdir())
        sandbox.run(["true"])
        sandbox.run(["sleep", "100"], seconds=0.01)
        assert set(Path("/proc/self/fd").iterdir()) <= before


def test_git_link_mounts_nothing(bench):
    (bench.folder / "private").mkdir()
    (bench.folder / "private/key").write_text("host")
    (bench.checkout / ".git").rename(bench.folder / "git")
    (bench.checkout / ".git").symlink_to("../private")
    assert bench.sh("test -e .git/key").status == 1


def test_way_to_a_toolchain_cannot_be_replaced_between_commands(bench):
    (tool := bench.folder / "tools/one").mkdir(parents=True)
    bench.toolchain = Toolchain(roots=(tool,))
    with bench.open() as sandbox:
        for folder in (tool, *tool.parents[:-1]):
            assert sandbox.run(["mv", str(folder), f"{folder}-moved"]).status == 1
        assert sandbox.run(["test", "-d", str(tool)]).status == 0


def test_state_kept_inside_a_toolchain_stays_out_of_view(bench):
    tool = bench.folder / "tool"
    (other := tool / "state/other-checkout").mkdir(parents=True)
    assert Bench(tool / "state", toolchain=Toolchain(roots=(tool,))).sees(tool, other) == [tool]


def test_toolchain_that_the_host_keeps_under_workspace_stays_out_of_the_checkout(tmp_path):
    venv = Path("/workspace/app/.venv")
    toolchain = Toolchain((venv / "bin",), (venv / "bin",), {"VIRTUAL_ENV": str(venv)})
    options = " ".join(layout.lay_out(tmp_path / "checkout", tmp_path, toolchain, NO_SETUP))
    assert f"--ro-bind {venv}/bin /host{venv}/bin" in options
    assert layout.environment(toolchain, NO_SETUP)["PATH"].startswith(f"/host{venv}/bin:")
    assert layout.environment(toolchain, NO_SETUP)["VIRTUAL_ENV"] == f"/host{venv}"
