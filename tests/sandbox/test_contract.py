"""What every back end must do. Tests take only `bench`, so that they also run as another user."""

import os
import pty
import secrets
import signal
import socket
from pathlib import Path
from unittest import mock

import pytest

from sandbox.interface import CHECKOUT, MOUNTS, SCRATCH, Mount, SandboxSetup
from tests.sandbox.bench import in_every_back_end  # noqa: F401


def test_status_and_both_streams_come_back_in_order(bench):
    ran = bench.sh(r"echo one; echo two >&2; printf 'caf\303\251 \377'; exit 3")
    assert (ran.status, ran.output, ran.exceeded) == (3, "one\ntwo\ncafé \ufffd", None)


def test_arguments_stay_text(bench):
    words = ["$(touch x)", "a b", "", "--bind", "'\n*"]
    assert bench.run(["printf", "%s|", *words]).output == "".join(f"{word}|" for word in words)


def test_statuses_are_those_of_a_shell(bench):
    with bench.open() as sandbox:
        assert sandbox.run(["no-such-program"]).status == 127
        assert sandbox.run(["true"], cwd="no-such-folder").status == 127
        assert sandbox.run(["sh", "-c", "kill -TERM $$"]).status == 128 + signal.SIGTERM


def test_command_runs_in_its_folder_with_its_variables(bench):
    bench.write({"a b/file": ""})
    with bench.open() as sandbox:
        ran = sandbox.run(["sh", "-c", 'echo "$PWD $GIVEN"'], cwd="a b", env={"GIVEN": "x=y"})
        assert ran.output == f"{CHECKOUT}/a b x=y\n"
        for outside in ("..", "a b/../..", "/etc"):
            with pytest.raises(ValueError, match="not below the checkout"):
                sandbox.run(["true"], cwd=outside)


def test_no_process_carries_the_hosts_environment(bench):
    with mock.patch.dict(os.environ, GITHUB_TOKEN="plainly-fake"):
        names = {line.partition("=")[0] for line in bench.run(["env"]).output.splitlines()}
        everything = bench.sh("cat /proc/1/environ /proc/[0-9]*/environ /proc/[0-9]*/cmdline")
    own = {"PATH", "HOME", "TMPDIR", "LANG", *bench.toolchain.env}
    assert names - {"PWD", "SHLVL", "_"} == own
    assert "TMPDIR=" in everything.output
    assert "plainly-fake" not in everything.output


def test_hosts_listeners_are_out_of_reach(bench):
    name = f"\0cypherfix-test-{secrets.token_hex(4)}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(name)
        unix.listen()
        ran = bench.python(
            "import socket\n"
            f"print(socket.socket().connect_ex({tcp.getsockname()}) == 0)\n"
            f"print(socket.socket(socket.AF_UNIX).connect_ex({name!r}) == 0)\n"
        )
    assert ran.output == "False\nFalse\n"


def test_own_loopback_works_and_nothing_is_routed(bench):
    ran = bench.python(
        "import socket\n"
        "server = socket.create_server(('localhost', 0))\n"
        "socket.create_connection(server.getsockname()).send(b'hello')\n"
        "print(server.accept()[0].recv(5), open('/proc/net/route').readlines()[1:])"
    )
    assert ran.output == "b'hello' []\n"


def test_command_is_not_root_and_cannot_become_it(bench):
    user, group, name, *status = bench.sh(
        "id -u; id -g; id -un; grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status | cut -f2"
    ).output.split()
    assert "0" not in (user, group)
    assert name == "sandbox"
    assert [int(value, 16) for value in status] == [0, 0, 1]


def test_nested_user_namespaces_are_refused(bench):
    ran = bench.sh("unshare --version >/dev/null && ! unshare --user true")
    assert ran.status == 0, ran.output


def test_only_the_private_folders_and_the_checkout_are_writable(bench):
    ran = bench.python(
        "import os\n"
        "for line in open('/proc/self/mounts'):\n"
        "    path = line.split()[1]\n"
        "    if (os.path.isdir(path) or os.path.isfile(path)) and os.access(path, os.W_OK):\n"
        "        print(path.replace(os.environ['HOME'], '~'))"
    )
    writable = set(ran.output.split()) - {"/dev/pts", "/dev/mqueue"}
    assert writable == {str(CHECKOUT), str(SCRATCH), "~", "/dev/shm"}


def test_kernel_settings_are_read_only(bench):
    ran = bench.sh("test -r /proc/sys/kernel/hostname && find /proc/sys -type f -writable")
    assert (ran.status, ran.output) == (0, "")


def test_what_is_written_to_the_checkout_is_ours(bench):
    bench.sh("echo new > made")
    assert (bench.checkout / "made").read_text() == "new\n"
    assert os.geteuid() in (0, (bench.checkout / "made").stat().st_uid)


def test_what_we_write_between_commands_is_theirs(bench):
    with bench.open() as sandbox:
        sandbox.run(["true"])
        for folder in (bench.checkout, sandbox.scratch):
            (folder / "late").mkdir(mode=0o700)
            (folder / "late/file").touch(mode=0o600)
        ran = sandbox.run(["sh", "-ec", "chmod +x late/file; rm -r late /tmp/late"])
    assert (ran.status, ran.output) == (0, "")


def test_fittings_add_folders_programs_and_variables(bench):
    (bench.folder / "store").mkdir(mode=0o700)
    (bench.folder / "installed").mkdir()
    store = Mount(bench.folder / "store", MOUNTS / "store", writable=True)
    with bench.open(SandboxSetup((store,))) as sandbox:
        script = f"cd {store.target}; echo 'echo fitted $GIVEN' >cut; chmod 700 cut"
        assert sandbox.run(["sh", "-ec", script]).status == 0
    mounts = (
        Mount(store.source, store.target),
        Mount(bench.folder / "installed", CHECKOUT / "new/modules"),
    )
    with bench.open(SandboxSetup(mounts, (store.target,), {"GIVEN": "value"})) as sandbox:
        script = f"exec 2>&-; cut; touch {store.target}/x new/modules/x; ls -A new new/modules"
        ran = sandbox.run(["sh", "-c", script])
    assert ran.output == "fitted value\nnew:\nmodules\n\nnew/modules:\n"
    assert [path.name for path in store.source.iterdir()] == ["cut"]
    assert os.geteuid() in (0, (bench.checkout / "new").stat().st_uid)


def test_git_folder_cannot_be_changed_or_replaced(bench):
    ran = bench.sh("exec 2>&-; echo x >>.git/config; touch .git/x; mv .git y; cat .git/config")
    assert ran.output == "[core]\n"
    assert sorted(path.name for path in bench.checkout.rglob("*")) == [".git", "config"]


def test_git_files_cannot_be_changed_through_a_hard_link(bench):
    bench.sh("ln .git/config alias; echo x >>alias")
    assert (bench.checkout / ".git/config").read_text() == "[core]\n"


def test_rest_of_the_host_is_out_of_view(bench):
    (neighbour := bench.folder / "other-checkout").mkdir()
    private = ["/etc/shadow", "/etc/ssl/private", "/etc/npmrc", "/etc/pip.conf", "/etc/gitconfig"]
    assert bench.sees("/usr/bin", neighbour, Path(__file__), "/var/lib", *private) == ["/usr/bin"]
    monitors = 2 if bench.toolchain.image else 0
    assert bench.sh("echo /proc/[0-9]*").output.count("/proc/") == 2 + monitors


def test_no_terminal_or_descriptor_is_inherited(bench):
    ends = pty.openpty()
    for end in ends:
        os.set_inheritable(end, True)
    ran = bench.sh(
        "cat; ls /proc/$$/fd; test -t 0 || test -t 1; echo $?; cut -d' ' -f6,7 /proc/$$/stat"
    )
    for end in ends:
        os.close(end)
    *descriptors, on_terminal, session, terminal = ran.output.split()
    assert descriptors == ["0", "1", "2"]
    assert (on_terminal, terminal) == ("1", "0")
    assert session != "0"  # which would be one that began outside


def test_private_folders_last_as_long_as_their_sandbox(bench):
    with bench.open() as sandbox:
        (sandbox.scratch / "given").write_text("1")
        sandbox.run(["sh", "-c", 'printf 2 > "$TMPDIR/a"; printf 3 > ~/b'])
        assert sandbox.run(["sh", "-c", "cat /tmp/given /tmp/a ~/b"]).output == "123"
        assert bench.sh("test -e /tmp/a || test -e ~/b").status == 1
        assert sandbox.scratch.is_relative_to(bench.checkout.parent)
    assert list(bench.folder.iterdir()) == [bench.checkout]


def test_private_folders_go_however_they_were_left(bench):
    (kept := bench.folder / "kept").mkdir(mode=0o500)
    ran = bench.python(
        "import os\n"
        f"os.symlink({str(kept)!r}, '/tmp/link'); os.chdir('/tmp')\n"
        "for _ in range(1500): os.mkdir('deep'); os.chdir('deep'); os.chmod('..', 0)\n"
        "os.chmod(os.environ['HOME'], 0)"
    )
    assert ran.status == 0, ran.output
    assert sorted(bench.folder.iterdir()) == [bench.checkout, kept]
    assert kept.stat().st_mode & 0o777 == 0o500


def test_collect_reads_only_small_regular_files_inside(bench):
    (bench.folder / "secret").write_text("host")
    with bench.open(output_bytes=1000) as sandbox:
        made = sandbox.run(
            [
                "sh",
                "-ec",
                "mkdir out; printf a >out/report; printf b >/tmp/report; : >empty; mkfifo pipe; "
                "ln -s ../secret link; ln -s .. up; head -c 1001 /dev/zero >big",
            ]
        )
        assert made.status == 0, made.output
        assert sandbox.collect(CHECKOUT / "out/report") == b"a"
        assert sandbox.collect(SCRATCH / "report") == b"b"
        assert sandbox.collect(CHECKOUT / "empty") == b""
        refused = ("link", "up/secret", "../secret", "pipe", "pipe/x", "big", "out", ".", "absent")
        for name in (*refused, "/etc/passwd"):
            assert sandbox.collect(CHECKOUT / name) is None, name
