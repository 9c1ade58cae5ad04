"""One module for each SDK, loaded only when a route needs it: each takes a second to import."""

from collections.abc import Awaitable, Callable
from importlib import import_module

from pydantic_ai.models import Model

from cypherfix_core.llm.routes import ModelConfig, Route

CONNECT_SECONDS = 15
MOST_CONNECTIONS = 1000

_MODULES = {Route.ANTHROPIC: "anthropic", Route.BEDROCK: "bedrock"}

Connection = tuple[Model, Callable[[], Awaitable[object]]]  # the model, and what closes it


def connect(config: ModelConfig, idle_seconds: float) -> Connection:
    """No SDK retries by itself, and each gives up after `idle_seconds` without a byte.

    None follows a redirect, which would take the prompt and the key to another address.
    """
    module = import_module(f"{__name__}.{_MODULES.get(config.route, 'openai')}")
    connection: Connection = module.connect(config, idle_seconds)
    return connection
