"""Uses the cluster that RAY_ADDRESS names, from its head node."""

import os
import socket
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import ray

from actors import ENVIRONMENT_FOLDER_VARIABLE
from actors.calls import HEAD_RESOURCE, this_node
from actors.cluster import connected
from actors.environment import save_environment
from cypherfix_core.errors import CypherFixError, InputError
from cypherfix_core.records.servers import Cluster

CONNECT_SECONDS = 5

_ON_THE_HEAD = "run this on the cluster's head node"


def is_named() -> bool:
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


@contextmanager
def existing_cluster(work: Path) -> Iterator[Cluster]:
    """`work` is a folder that only this user can read."""
    address, token = _address(), _token()
    # Every node will import from this path, so it is one that they import from anyway.
    folder = sysconfig.get_path("stdlib")
    with (
        TemporaryDirectory(dir=work) as private,
        connected(
            f"RAY_ADDRESS: {address} could not be joined",
            folder,
            token,
            address=address,
            runtime_env={"env_vars": {ENVIRONMENT_FOLDER_VARIABLE: private}},
        ) as cluster,
    ):
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        (here,) = (node for node in nodes if node["NodeID"] == this_node())
        if HEAD_RESOURCE not in here["Resources"]:
            raise InputError(f"RAY_ADDRESS: this machine is a worker; {_ON_THE_HEAD}")
        save_environment(private)
        yield cluster


def _address() -> str:
    """RAY_ADDRESS, checked here because Ray would retry a wrong one for minutes."""
    if (address := os.environ["RAY_ADDRESS"]) == "auto":
        return address
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(f"RAY_ADDRESS: neither `auto` nor HOST:PORT; set one, and {_ON_THE_HEAD}")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise CypherFixError(
            f"RAY_ADDRESS: nothing answers at {address}; start the cluster, or unset it"
        ) from error
    return address


def _token() -> str:
    """The cluster's token, from the places where Ray looks for it."""
    path = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or Path.home() / ".ray/auth_token")
    token = os.environ.get("RAY_AUTH_TOKEN")
    if not token and os.access(path, os.R_OK) and path.is_file():
        token = path.read_text(errors="replace").strip()
    if not token:
        raise InputError(f"RAY_ADDRESS: no token for it; set RAY_AUTH_TOKEN, or put it in {path}")
    return token
