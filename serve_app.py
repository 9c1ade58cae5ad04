"""The Ray Serve application. `cypherfix serve` runs it; a cluster of your own can deploy it."""

from typing import TYPE_CHECKING

from ray import serve

from actors.serving import QUIET
from cypherfix_core.home import Home

if TYPE_CHECKING:
    from fastapi import FastAPI

REQUESTS_AT_ONCE = 10_000  # an open socket counts as one for as long as it is open


def _api() -> "FastAPI":
    from cypherfix.api.app import create_app  # only the replica pays for it

    return create_app(Home.from_environment())


app = serve.deployment(
    serve.ingress(_api)(),
    name="api",
    max_ongoing_requests=REQUESTS_AT_ONCE,
    logging_config=QUIET,
    # The store, the uploads and the mirrors are on the head node's disk.
    ray_actor_options={"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}},
).bind()
