"""What every back end must do. Tests take only `bench`, so that they also run as another user."""

import multiprocessing
import os
import pty
import secrets
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import psutil
import pytest

from sandbox.docker.engine import find_image
from sandbox.interface import CHECKOUT, FITTED, SCRATCH, Exceeded, Fittings, Mount
from tests.docker_engine import IMAGE
from tests.sandbox.bench import BACK_ENDS, Bench, eventually, need_cgroups, require_bubblewrap

MIB = 2**20


@pytest.fixture(params=BACK_ENDS)
def bench(request, tmp_path, toolchain):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
        return Bench(tmp_path, BACK_ENDS["docker"], find_image(IMAGE))
    require_bubblewrap()
    if "cgroups" in request.param:
        need_cgroups()
    return Bench(tmp_path, BACK_ENDS[request.param], toolchain)


class Sleeper:
    """A daemon that leaves its session and ignores signals, and that the host can recognise."""

    def __init__(self):
        self.seconds = f"100.{secrets.randbelow(10**9)}"
        self.start = (
            f"(trap '' TERM HUP INT; setsid sleep {self.seconds} >/dev/null 2>&1 &); "
            f"until grep -qsa '^sleep.{self.seconds}' /proc/*/cmdline; do :; done; echo started"
        )

    def alive(self):
        commands = (process.info["cmdline"] for process in psutil.process_iter(["cmdline"]))
        return ["sleep", self.seconds] in commands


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
    store = Mount(bench.folder / "store", FITTED / "store", writable=True)
    with bench.open(Fittings((store,))) as sandbox:
        script = f"cd {store.target}; echo 'echo fitted $GIVEN' >cut; chmod 700 cut"
        assert sandbox.run(["sh", "-ec", script]).status == 0
    mounts = (
        Mount(store.source, store.target),
        Mount(bench.folder / "installed", CHECKOUT / "new/modules"),
    )
    with bench.open(Fittings(mounts, (store.target,), {"GIVEN": "value"})) as sandbox:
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
    keepers = 2 if bench.toolchain.image else 0
    assert bench.sh("echo /proc/[0-9]*").output.count("/proc/") == 2 + keepers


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


def test_daemon_does_not_outlive_its_command(bench):
    sleeper = Sleeper()
    ran = bench.sh(sleeper.start)
    assert (ran.status, ran.output, ran.exceeded) == (0, "started\n", None)
    assert not sleeper.alive()


def test_daemon_does_not_outlive_a_command_that_killed_its_parent(bench):
    sleeper = Sleeper()
    with bench.open() as sandbox:
        ran = sandbox.run(["sh", "-c", f"{sleeper.start}; kill -9 $PPID"])
        assert ran.output == "started\n"
        assert not sleeper.alive()


def test_time_limit_kills_everything_and_keeps_the_output(bench):
    sleeper = Sleeper()
    with bench.open() as sandbox:
        script = f"{sleeper.start}; exec >&- 2>&-; sleep 100"
        ran = sandbox.run(["sh", "-c", script], seconds=1)
        assert (ran.status, ran.output, ran.exceeded) == (137, "started\n", Exceeded.TIME)
        assert not sleeper.alive()
        assert sandbox.run(["true"]).exceeded is None


def test_nothing_outlives_an_owner_that_is_killed(bench):
    sleeper = Sleeper()
    script = f"{sleeper.start}; sleep 100"
    owner = multiprocessing.get_context("fork").Process(target=bench.sh, args=[script])
    owner.start()
    try:
        eventually(sleeper.alive)
    finally:
        owner.kill()
        owner.join()
    eventually(lambda: not sleeper.alive())


def test_interrupt_leaves_no_process_or_folder(bench):
    sleeper = Sleeper()

    def interrupt():
        eventually(sleeper.alive)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            bench.sh(f"{sleeper.start}; sleep 100")
    signal.signal(signal.SIGUSR1, previous)
    assert not sleeper.alive()
    assert list(bench.folder.iterdir()) == [bench.checkout]


def test_threads_may_come_and_go_while_commands_run(bench):
    def in_a_thread(function, *arguments):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    opened = bench.open()
    sandbox = in_a_thread(opened.__enter__)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(sandbox.run, ["sh", "-c", "until [ -e go ]; do sleep 0.02; done"])
        in_a_thread(sandbox.run, ["true"])
        in_a_thread(sandbox.run, ["touch", "go"])
    opened.__exit__(None, None, None)
    assert waiting.result().status == 0


def test_memory_limit_covers_all_processes_together(bench):
    hog = "import os, time; os.fork(); os.fork(); data = b'x' * 40 * 2**20; time.sleep(60)"
    with bench.open(memory_bytes=100 * MIB) as sandbox:
        assert sandbox.run(["python3", "-S", "-c", hog]).exceeded is Exceeded.MEMORY
        assert sandbox.run(["true"]).exceeded is None


def test_shared_and_merely_reserved_memory_is_within_the_limit(bench):
    ran = bench.python(
        "import mmap, os, time\n"
        "reserved = mmap.mmap(-1, 2**33, flags=mmap.MAP_PRIVATE, prot=0)\n"
        "data = b'x' * 40 * 2**20; os.fork(); os.fork(); time.sleep(0.3)",
        memory_bytes=100 * MIB,
    )
    assert (ran.status, ran.exceeded) == (0, None)


def test_process_limit_stops_many_processes(bench):
    script = "for i in $(seq {}); do sleep {} & done; wait"
    assert bench.sh(script.format(30, 60), processes=20).exceeded is Exceeded.PROCESSES
    assert bench.sh(script.format(10, 0.2), processes=20).exceeded is None


def test_process_limit_counts_threads(bench):
    ran = bench.python(
        "import threading, time\n"
        "for _ in range(30): threading.Thread(target=time.sleep, args=[60]).start()",
        processes=20,
    )
    assert ran.exceeded is Exceeded.PROCESSES


def test_orphans_that_ended_do_not_count_as_processes(bench):
    ran = bench.sh("for i in $(seq 40); do (true &); sleep 0.005; done", processes=30)
    assert (ran.status, ran.exceeded) == (0, None)


def test_long_output_keeps_its_head_and_tail(bench):
    ran = bench.run(["seq", "1000"], output_bytes=1000)
    assert (ran.status, ran.exceeded) == (0, Exceeded.OUTPUT)
    assert ran.output.startswith("1\n2\n")
    assert ran.output.endswith("999\n1000\n")
    assert len(ran.output) < 1050


def test_endless_output_is_stopped(bench):
    ran = bench.run(["yes"], output_bytes=1000)
    assert (ran.status, ran.exceeded) == (137, Exceeded.OUTPUT)
