import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from actors import cluster
from cypherfix_core.errors import CypherFixError
from tests.cli.terminal import until

COMMAND = """
import signal, sys
from pathlib import Path
from actors import cluster
import ray

cluster.FOLDERS, cluster._HEAD = map(Path, sys.argv[1:3])
signal.signal(signal.SIGINT, lambda *_: None)
with cluster.local_cluster(dashboard=sys.argv[3] == "True") as started:
    print(started.dashboard_url, flush=True)
    for _ in sys.stdin:
        print(ray.get(ray.remote(lambda: str(Path.cwd())).remote()), flush=True)
"""
# Fails as a busy machine makes Ray fail, the first time only.
BUSY_HEAD = """
import os, sys
if not os.path.exists(tried := __file__ + ".tried"):
    open(tried, "w").close()
    sys.exit("Exception: The current node timed out during startup.")
os.execv(sys.executable, [sys.executable, "-P", {head!r}, *sys.argv[1:]])
"""


@pytest.fixture
def folders(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="") as short:
        monkeypatch.setattr(cluster, "FOLDERS", Path(short))
        yield Path(short)


@contextmanager
def command(folders, head=cluster._HEAD, dashboard=False):
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, folders, head, str(dashboard)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        yield process, process.stdout.readline().strip()


def folder_of_a_worker(process):
    print(file=process.stdin, flush=True)
    return Path(process.stdout.readline().strip())


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != "zombie")
    return found


def test_cluster_is_lean_outlives_ctrl_c_and_dies_with_its_killed_command(folders):
    with command(folders) as (process, dashboard_url):
        os.killpg(process.pid, signal.SIGINT)
        folder = folder_of_a_worker(process)
        family = psutil.Process(process.pid).children(recursive=True)
        programs = " ".join(word for one in alive(family) for word in one.cmdline()[:4])
        cluster._remove_abandoned_folders()
        assert folder.is_relative_to(folders)
        assert folder.exists()
        process.kill()

    assert dashboard_url == "None"
    assert "gcs_server" in programs
    for unused in ("monitor.py", "dashboard.py", "ray.util.client"):
        assert unused not in programs
    until(lambda: not alive(family), seconds=30)
    assert folder.exists()
    cluster._remove_abandoned_folders()
    assert list(folders.iterdir()) == []


def test_start_that_times_out_is_tried_again(folders, tmp_path):
    (head := tmp_path / "head.py").write_text(BUSY_HEAD.format(head=str(cluster._HEAD)))
    with command(folders, head) as (process, _):
        assert folder_of_a_worker(process).is_relative_to(folders)
        family = psutil.Process(process.pid).children(recursive=True)

    assert (tmp_path / "head.py.tried").exists()
    assert process.returncode == 0
    assert list(folders.iterdir()) == []
    until(lambda: not alive(family), seconds=10)


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("raise OSError('no space left')", "OSError: no space left"),
        ("import sys; sys.stdin.read()", "it was not up within 3 s"),
    ],
    ids=["fails", "hangs"],
)
def test_start_that_never_works_says_why(folders, tmp_path, monkeypatch, program, cause):
    (head := tmp_path / "head.py").write_text(program)
    monkeypatch.setattr(cluster, "_HEAD", head)
    if "within" in cause:
        monkeypatch.setattr(cluster, "START_SECONDS", 3)
        monkeypatch.setattr(cluster, "START_ATTEMPTS", 1)

    with pytest.raises(CypherFixError, match=f"could not start: {cause}"), cluster.local_cluster():
        pass
    assert list(folders.iterdir()) == []


def test_folders_not_known_to_be_abandoned_are_kept(folders, tmp_path):
    def folder_with(folder, *names):
        (folder / "ray").mkdir(parents=True)
        for name in names:
            (folder / name).touch()
        return folder

    token = f"ray/{cluster.TOKEN_FILE}"
    folder_with(folders / "cypherfix-abandoned", "lock", token)
    folder_with(folders / "cypherfix-being-made", "lock")
    folder_with(folders / "cypherfix-first-release", token)
    (folders / "cypherfix-link").symlink_to(folder_with(tmp_path / "other", "lock", token))

    cluster._remove_abandoned_folders()

    kept = {folder.name.removeprefix("cypherfix-") for folder in folders.iterdir()}
    assert kept == {"being-made", "first-release", "link"}
    assert (tmp_path / "other" / token).exists()


@pytest.mark.slow
def test_dashboard_finds_a_port_calls_nobody_and_dies_with_its_killed_command(folders, monkeypatch):
    with socket.socket() as usual, socket.create_server(("127.0.0.1", 0)) as proxy:
        # A usage report or a metadata request would come here.
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        with suppress(OSError):  # another test's dashboard has it
            usual.bind(("127.0.0.1", 8265))
            usual.listen()
        with command(folders, dashboard=True) as (process, dashboard_url):
            log = folder_of_a_worker(process) / "session_latest/logs/dashboard.log"
            until(lambda: "Usage reporting is disabled" in log.read_text(), seconds=30)
            callers, _, _ = select.select([proxy], [], [], 2)
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()

    assert callers == []
    assert dashboard_url.startswith("http://127.0.0.1:")
    until(lambda: not alive(family), seconds=60)
