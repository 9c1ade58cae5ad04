"""Starts a private Ray cluster on this machine, or joins a server's. Both keep to loopback."""

import logging
import os
import secrets
import signal
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
import ray._private.node
import ray._private.worker

from actors import USER_HOME_VARIABLE
from actors.dashboard import TOKEN_FILE
from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.servers import Cluster

NAMESPACE = "cypherfix"
OBJECT_STORE_BYTES = 512 * 2**20

# Each worker would report these many times a second, to nobody.
_UNWATCHED = {
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_event_stats": "0",
}


@contextmanager
def local_cluster(*, dashboard: bool = False, gpus: int = 0) -> Iterator[Cluster]:
    token = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)
    # Not under TMPDIR, which can be too long a path for Ray's sockets.
    with tempfile.TemporaryDirectory(
        prefix="cypherfix-", dir="/tmp", ignore_cleanup_errors=True
    ) as private:
        # Ray lets everyone write to its folder, and workers import from it, so it lies inside ours.
        Path(folder := f"{private}/ray").mkdir()
        # Without this file in its home, Ray asks the cloud metadata addresses where it is running.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        Path(folder, TOKEN_FILE).write_text(token)
        with (
            _leaner(dashboard),
            connected(
                "Ray could not start",
                folder,
                token,
                address="local",
                include_dashboard=None if dashboard else False,  # None: go on if it fails
                dashboard_host="127.0.0.1",
                num_gpus=gpus,
                object_store_memory=OBJECT_STORE_BYTES,
                _temp_dir=folder,
            ) as started,
        ):
            dashboard_url = f"http://{started.dashboard_url}" if started.dashboard_url else None
            yield Cluster(started.address_info["gcs_address"], token, folder, dashboard_url)


@contextmanager
def _leaner(dashboard: bool) -> Iterator[None]:
    """Leaves out processes and timers that do nothing here but cost processor time.

    `ray start` has flags for most of this. `ray.init` has none.
    """
    unused = ["start_monitor", "start_log_monitor", *([] if dashboard else ["start_api_server"])]
    idle: dict[str, Any] = dict.fromkeys(unused, lambda *_, **__: None)
    with (
        patch.multiple(ray._private.node.Node, **idle),
        _environment({} if dashboard else _UNWATCHED),
    ):
        yield


@contextmanager
def joined(cluster: Cluster) -> Iterator[None]:
    failure = "the server's Ray could not be joined"
    with connected(failure, cluster.folder, cluster.token, address=cluster.address):
        yield


def is_connected() -> bool:
    return bool(ray.is_initialized())


def is_private() -> bool:
    """Whether this very process started the cluster, which then ends with it."""
    node = ray._private.worker._global_node
    return node is not None and bool(node.is_head())


@contextmanager
def connected(failure: str, folder: str, token: str, **options: Any) -> Iterator[Any]:
    # Whoever reaches Ray's ports can run any code, and so could this machine's other users.
    os.environ.update(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=token)
    try:
        yield _connect(failure, folder, options)
    finally:
        ray.shutdown(wait_for_processes=True)


def _connect(failure: str, folder: str, options: dict[str, Any]) -> Any:
    inherited = {
        "HOME": folder,
        USER_HOME_VARIABLE: str(Path.home()),
        "PYTHONUSERBASE": site.getuserbase(),
    }
    # Workers import from the current folder, which may be a repository with its own `yaml.py`.
    with _environment(inherited), chdir(folder):
        # Otherwise Ray announces a worker's death on standard output, in the middle of `--json`.
        ray._private.worker._worker_logs_enabled = False
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            connection = ray.init(
                namespace=NAMESPACE, log_to_driver=False, logging_level=logging.CRITICAL, **options
            )
        except Exception as error:  # Ray raises plain exceptions when a process will not start
            cause = str(error).strip().partition("\n")[0]
            if "timed out during startup" in cause:  # Ray's limit, which cannot be set
                cause = "it took over 30 s, as can happen on a busy machine; try again"
            raise CypherFixError(f"{failure}: {cause}") from error
        signal.signal(signal.SIGTERM, on_termination)  # Ray has put its own in place
    return connection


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
