"""The sandbox made of a Docker container. Its modules load the SDK, so import them when needed."""

import os
from pathlib import Path

DEFAULT_IMAGE = "cypherfix-sandbox:latest"
DOCKERFILE = Path(__file__).parents[1] / "Dockerfile"

_LOCAL = "unix://"


def engine_address() -> str:
    return os.environ.get("DOCKER_HOST") or f"{_LOCAL}/var/run/docker.sock"


def engine_socket() -> Path | None:
    """None for an engine across a network, which could not mount this machine's folders."""
    address = engine_address()
    return Path("/", address.removeprefix(_LOCAL)) if address.startswith(_LOCAL) else None


def may_have_engine() -> bool:
    return (socket := engine_socket()) is not None and os.access(socket, os.W_OK)
