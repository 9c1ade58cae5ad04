"""One module for each SDK, loaded only when a route needs it: each takes a second to import."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from pydantic_ai.models import Model

from cypherfix_core.llm.routes import ModelConfig, Route

CONNECT_SECONDS = 15
MOST_CONNECTIONS = 1000

_MODULES = {Route.ANTHROPIC: "anthropic", Route.BEDROCK: "bedrock"}

Connection = tuple[Model, Callable[[], Awaitable[object]]]  # the model, and what closes it


def connect(config: ModelConfig, silence: float) -> Connection:
    """No SDK retries by itself, and each gives up after `silence` seconds without a byte."""
    module = import_module(f"{__name__}.{_MODULES.get(config.route, 'openai')}")
    connection: Connection = module.connect(config, silence)
    return connection


def send_unchecked(resource: Any, *bulky: str) -> None:
    """Have `resource.create` pass these lists as `extra_body`.

    The SDKs otherwise walk every old turn against their type hints, on every call, only to
    copy what is plain JSON already.
    """
    create = resource.create

    def create_quickly(**parameters: Any) -> Any:
        moved = {name: parameters[name] for name in bulky if isinstance(parameters.get(name), list)}
        body = {**moved, **(parameters.get("extra_body") or {})}
        return create(**{**parameters, **{name: [] for name in moved}, "extra_body": body})

    resource.create = create_quickly
