"""Puts an application on Ray Serve, in a cluster that is already there."""

import logging
from pathlib import Path

import ray
from ray import serve

from actors.calls import HEAD_RESOURCE
from actors.pool import end_shared_pool
from cypherfix_core.errors import CypherFixError
from cypherfix_core.masking import mask

# An access log would hold the tickets and tokens that are in URLs.
QUIET = {"enable_access_log": False, "log_level": "WARNING"}
# The home, with the store, the uploads and the mirrors, is on the head node's disk.
ON_HEAD = {"num_cpus": 0, "resources": {HEAD_RESOURCE: 0.001}}


def deploy(app: serve.Application, host: str, port: int, logs: Path) -> None:
    """Returns when the application answers requests."""
    logging.getLogger("ray.serve").disabled = True  # this process's own lines, on the terminal
    end_shared_pool()  # a killed server's, on a cluster that outlived it
    try:
        serve.start("HeadOnly", {"host": host, "port": port}, logging_config=QUIET)
        serve.run(app, name="cypherfix", logging_config=QUIET | {"logs_dir": str(logs)})
    except Exception as error:  # Serve raises plain exceptions, with a traceback for a message
        cause = mask(str(error).strip()).rpartition("\n")[2]
        raise CypherFixError(f"the server could not start: {cause}") from error


def withdraw() -> None:
    """Removes our application from a cluster that keeps running, and may serve others."""
    serve.delete("cypherfix")
    end_shared_pool()
    if not serve.status().applications:
        serve.shutdown()  # type: ignore[no-untyped-call]


def actor_names() -> list[str]:
    """The names of all live actors; none when the cluster is gone."""
    try:
        return [actor["name"] for actor in ray.util.list_named_actors(all_namespaces=True)]
    except ray.exceptions.RayError:
        return []
