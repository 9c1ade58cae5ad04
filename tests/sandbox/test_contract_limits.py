"""The rest of the contract: every back end ends its processes, and keeps its limits."""

import multiprocessing
import secrets
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import patch

import psutil
import pytest

from sandbox.interface import MOUNTS, Exceeded, Mount, SandboxSetup
from tests.sandbox.bench import (
    eventually,
    in_every_back_end,  # noqa: F401
)

MIB = 2**20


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


WRITE = "head -c 20000000 /dev/zero"


def test_disk_limit_stops_a_command_and_removes_what_it_wrote(bench):
    bench.write({"app.py": "kept\n"})
    (store := bench.folder / "store").mkdir()
    setup = SandboxSetup((Mount(store, MOUNTS / "store", writable=True),))
    with bench.open(setup, disk_bytes=10 * MIB) as sandbox:
        for folder in ("/workspace", "/tmp", "$HOME", "/dev/shm", MOUNTS / "store"):
            assert not sandbox.run(["sh", "-c", f"echo earlier >{folder}/small"]).failed
            ran = sandbox.run(["sh", "-c", f"{WRITE} >{folder}/large; sleep 60"])
            assert (ran.status, ran.exceeded) == (137, Exceeded.DISK)
            ran = sandbox.run(["sh", "-c", f"cat app.py {folder}/small; test ! -e {folder}/large"])
            assert (ran.output, ran.failed) == ("kept\nearlier\n", False)


def test_disk_limit_counts_open_files_that_have_no_name(bench):
    ran = bench.sh(f"exec >/tmp/out; rm /tmp/out; {WRITE}; sleep 60", disk_bytes=10 * MIB)
    assert ran.exceeded is Exceeded.DISK


def test_disk_limit_covers_all_commands_but_not_what_was_there_or_is_sparse(bench):
    bench.write({"data": "x" * 40 * MIB})
    with bench.open(disk_bytes=30 * MIB) as sandbox:
        assert not sandbox.run(["sh", "-c", f"{WRITE} >a; truncate -s 1G b; sleep 1.3"]).failed
        assert sandbox.run(["sh", "-c", f"{WRITE} >c; sleep 60"]).exceeded is Exceeded.DISK


def test_sandbox_takes_no_more_of_a_small_disk_than_it_leaves(bench):
    def small_disk(_):
        return SimpleNamespace(free=30 * MIB - (bench.checkout / "large").stat().st_size)

    bench.write({"large": ""})
    with patch.object(shutil, "disk_usage", small_disk):
        assert bench.sh(f"{WRITE} >large; sleep 60").exceeded is Exceeded.DISK


def test_long_output_keeps_its_head_and_tail(bench):
    ran = bench.run(["seq", "1000"], output_bytes=1000)
    assert (ran.status, ran.exceeded) == (0, Exceeded.OUTPUT)
    assert ran.output.startswith("1\n2\n")
    assert ran.output.endswith("999\n1000\n")
    assert len(ran.output) < 1050


def test_endless_output_is_stopped(bench):
    ran = bench.run(["yes"], output_bytes=1000)
    assert (ran.status, ran.exceeded) == (137, Exceeded.OUTPUT)
