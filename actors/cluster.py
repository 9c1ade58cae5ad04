"""Starts a private Ray cluster on this machine, which listens on and connects to loopback only."""

import logging
import os
import secrets
import signal
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

import ray
import ray._private.worker

from actors import USER_HOME_VARIABLE
from cypherfix_core.errors import CypherFixError

OBJECT_STORE_BYTES = 512 * 2**20


@contextmanager
def local_cluster() -> Iterator[None]:
    # Whoever reaches Ray's ports can run any code, and so could this machine's other users.
    os.environ["RAY_AUTH_MODE"] = "token"
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    # Not under TMPDIR, which can be too long a path for Ray's sockets.
    with tempfile.TemporaryDirectory(
        prefix="cypherfix-", dir="/tmp", ignore_cleanup_errors=True
    ) as folder:
        try:
            _start(Path(folder))
            yield
        finally:
            ray.shutdown(wait_for_processes=True)


def _start(folder: Path) -> None:
    # Without this file in its home, Ray asks the cloud metadata addresses where it is running.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    inherited = {
        "HOME": str(folder),
        USER_HOME_VARIABLE: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    # Workers import from the current folder, which may be a repository with its own `yaml.py`.
    with _environment(inherited), chdir(folder):
        # Otherwise Ray announces a worker's death on standard output, in the middle of `--json`.
        ray._private.worker._worker_logs_enabled = False
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            ray.init(
                address="local",
                namespace="cypherfix",
                include_dashboard=False,
                log_to_driver=False,
                logging_level=logging.ERROR,
                num_gpus=0,
                object_store_memory=OBJECT_STORE_BYTES,
                _temp_dir=str(folder),
            )
        except Exception as error:  # Ray raises plain exceptions when a process will not start
            cause = str(error).strip().partition("\n")[0]
            raise CypherFixError(f"Ray could not start: {cause}") from error
        signal.signal(signal.SIGTERM, on_termination)  # Ray has put its own in place


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
