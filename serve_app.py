"""The Ray Serve application. `cypherfix serve` runs it; a cluster of your own can deploy it."""

from typing import TYPE_CHECKING

from ray import serve

from actors import self_hosted
from actors.serving import ON_HEAD, QUIET
from cypherfix_core.errors import InputError
from cypherfix_core.home import Home
from cypherfix_core.llm.vllm import MODEL_VARIABLE, SelfHostedModel
from cypherfix_core.settings import Settings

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
    ray_actor_options=ON_HEAD,
).bind()


def model(_arguments: dict[str, str]) -> serve.Application:
    """Builds the self-hosted model, for a cluster of your own to deploy beside `app`."""
    if wanted := SelfHostedModel.wanted(Settings()):
        return self_hosted.application(wanted, local=False)
    raise InputError(f"{MODEL_VARIABLE}: not set; name a model, such as Qwen/Qwen3-8B")
