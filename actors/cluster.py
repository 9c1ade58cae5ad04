"""Starts a private Ray cluster on this machine, or joins a server's. Both keep to loopback."""

import fcntl
import logging
import os
import secrets
import shutil
import signal
import site
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

import ray

from actors import USER_HOME_VARIABLE, ray_private
from actors.dashboard import TOKEN_FILE
from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import mask
from cypherfix_core.records.servers import Cluster

NAMESPACE = "cypherfix"
OBJECT_STORE_BYTES = 512 * 2**20
FOLDERS = Path("/tmp")  # not TMPDIR, which can be too long a path for Ray's sockets
START_ATTEMPTS = 3  # Ray gives its processes 30 s, which cannot be set and a busy machine exceeds
START_SECONDS = 180  # for each attempt

_HEAD = Path(__file__).with_name("head.py")
_FLAGS = [
    f"--object-store-memory={OBJECT_STORE_BYTES}",
    "--dashboard-host=127.0.0.1",
    # Any free ports, so that several clusters can run at once.
    "--port=0",
    "--min-worker-port=0",
    "--max-worker-port=0",
    "--dashboard-agent-listen-port=0",
    # Processes that would do nothing here but cost processor time.
    "--include-log-monitor=false",
    "--no-monitor",
]
# Each worker would report these many times a second, to nobody.
_WITHOUT_DASHBOARD = {
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
}

_is_private = False


class StartError(CypherFixError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"Ray could not start: {cause}")


@contextmanager
def local_cluster(*, dashboard: bool = False, gpus: int = 0) -> Iterator[Cluster]:
    global _is_private
    token = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
    _remove_abandoned_folders()
    for attempt in range(1, START_ATTEMPTS + 1):
        with ExitStack() as stack:
            folder = stack.enter_context(_folder(token))
            try:
                address = stack.enter_context(_head(folder, token, dashboard, gpus))
            except StartError:
                if attempt == START_ATTEMPTS:
                    raise
                continue
            with connected("Ray could not start", str(folder), token, address=address) as cluster:
                _is_private = True
                try:
                    yield cluster
                finally:
                    _is_private = False
            return


@contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    failure = "the server's Ray could not be joined"
    with connected(failure, cluster.folder, cluster.token, address=cluster.address):
        yield


def is_connected() -> bool:
    return bool(ray.is_initialized())


def is_private() -> bool:
    """Whether this very process started the cluster, which then ends with it."""
    return _is_private


@contextmanager
def connected(failure: str, folder: str, token: str, **options: Any) -> Iterator[Cluster]:
    os.environ.update(_authentication(token))
    ray_private.keep_to_loopback()
    ray_private.silence_cluster_errors()
    on_termination = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        try:
            # Workers import from this folder, so it cannot be a repository with its own `yaml.py`.
            with chdir(folder):
                context: Any = ray.init(
                    namespace=NAMESPACE,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    **options,
                )
        except Exception as error:  # Ray raises plain exceptions
            cause = str(error).strip().partition("\n")[0]
            raise CypherFixError(f"{failure}: {cause}") from error
        signal.signal(signal.SIGTERM, on_termination)  # Ray has put its own in place
        dashboard_url = f"http://{context.dashboard_url}" if context.dashboard_url else None
        yield Cluster(context.address_info["gcs_address"], token, folder, dashboard_url)


def _authentication(token: str) -> dict[str, str]:
    """Whoever reaches Ray's ports can run any code, and so could this machine's other users."""
    return {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token}


@contextmanager
def _head(folder: Path, token: str, dashboard: bool, gpus: int) -> Iterator[str]:
    """Runs `ray start`, and gives the cluster's address once it is up."""
    environment = {
        **os.environ,
        **_authentication(token),
        **({} if dashboard else _WITHOUT_DASHBOARD),
        "HOME": str(folder),
        USER_HOME_VARIABLE: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",  # there is no other node to take work over
    }
    log = folder / "start.log"
    with ExitStack() as stack:
        command = [sys.executable, "-P", str(_HEAD), "start", "--head", "--block", *_FLAGS]
        command += [f"--temp-dir={folder}", f"--num-gpus={gpus}"]
        if not dashboard:
            # Told to leave the dashboard out, Ray still runs its process, unless its port is taken.
            taken = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            command += ["--include-dashboard=false", f"--dashboard-port={taken.getsockname()[1]}"]
        # Ctrl-C reaches the whole process group, and Ray must stay up while the command cleans up.
        with log.open("w") as output, _sigint_blocked():
            head = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )
            stack.callback(head.communicate)  # closes its input, and waits for it to end
        yield _wait_for_address(head, folder / "ray_current_cluster", log)


def _wait_for_address(head: subprocess.Popen[bytes], file: Path, log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while not (address := file.exists() and file.read_text()):
        if head.poll() is not None:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise StartError(mask(last_line) or f"it ended with status {head.returncode}")
        if time.monotonic() > deadline:
            raise StartError(f"it was not up within {START_SECONDS} s")
        time.sleep(0.02)
    return address


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _folder(token: str) -> Iterator[Path]:
    """Ray's folder, and its stand-in HOME."""
    private = Path(tempfile.mkdtemp(prefix="cypherfix-", dir=FOLDERS))
    with (private / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Everyone may write to Ray's folder, and workers import from it, so it lies in ours.
            (folder := private / "ray").mkdir()
            # Without this file in its HOME, Ray asks the cloud metadata addresses where it runs.
            (folder / "ray_bootstrap_config.yaml").write_text("{}")
            (folder / TOKEN_FILE).write_text(token)
            yield folder
        finally:
            shutil.rmtree(private, ignore_errors=True)


def _remove_abandoned_folders() -> None:
    """A lock that can be taken belongs to a command that was killed.

    The token is written after the lock is taken, so a folder that is being made is left alone.
    """
    for private in FOLDERS.glob("cypherfix-*"):
        with suppress(OSError):
            is_ours = private.lstat().st_uid == os.getuid()
            if is_ours and (private / "ray" / TOKEN_FILE).exists():
                with (private / "lock").open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(private)
