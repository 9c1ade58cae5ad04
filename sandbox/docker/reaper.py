"""Marks containers with their owner, and removes those whose owner is gone."""

import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from docker import APIClient
from docker.errors import APIError, NotFound

OWNER, PID_NAMESPACE = "cypherfix.owner", "cypherfix.place"
START_SECONDS = 600  # far longer than any live owner leaves a container unstarted


def labels() -> dict[str, str]:
    return {OWNER: str(os.getpid()), PID_NAMESPACE: _pid_namespace()}


def reap(api: APIClient) -> None:
    for container in api.containers(all=True, filters={"label": [OWNER, PID_NAMESPACE]}):
        if is_orphan(container):
            with suppress(APIError):  # One that is stuck must not stop every campaign.
                remove(api, container["Id"])


def is_orphan(container: Mapping[str, Any]) -> bool:
    owner, place = container["Labels"][OWNER], container["Labels"][PID_NAMESPACE]
    if place == _pid_namespace() and owner.isdecimal() and not psutil.pid_exists(int(owner)):
        return True
    # An owner elsewhere cannot be looked up. But a container runs only while its owner is attached.
    has_stopped = container["State"] in ("created", "exited", "dead")
    return has_stopped and time.time() - container["Created"] > START_SECONDS


def remove(api: APIClient, container: str) -> None:
    """Returns when the container and all its processes are gone."""
    with suppress(NotFound):
        try:
            api.remove_container(container, v=True, force=True)
        except APIError as error:
            if error.status_code != 409:  # The engine is removing it already.
                raise
            api.wait(container, timeout=api.timeout, condition="removed")


def _pid_namespace() -> str:
    """Identifies the machine and namespace within which a process id names one process."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()
