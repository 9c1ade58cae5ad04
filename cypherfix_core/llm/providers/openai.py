"""OpenAI, by its Responses API; OpenRouter and compatible servers, by Chat Completions."""

from openai import AsyncOpenAI, DefaultAsyncHttpxClient, Timeout
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.models.openrouter import OpenRouterModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openrouter import OpenRouterProvider

from cypherfix_core.llm.providers import CONNECT_SECONDS, Connection
from cypherfix_core.llm.routes import ModelConfig, Route


def connect(config: ModelConfig, idle_seconds: float) -> Connection:
    client = AsyncOpenAI(
        # Given none, the SDK would send OPENAI_API_KEY to somebody else's server.
        api_key=config.credentials.api_key or "none",
        base_url=config.credentials.base_url,
        max_retries=0,
        timeout=Timeout(idle_seconds, connect=CONNECT_SECONDS),
        http_client=DefaultAsyncHttpxClient(follow_redirects=False),
    )
    return _model(config, client), client.close


def _model(config: ModelConfig, client: AsyncOpenAI) -> Model:
    name = config.model
    if config.route is Route.OPENAI:
        private = OpenAIResponsesModelSettings(openai_store=False)
        provider = OpenAIProvider(openai_client=client)
        return OpenAIResponsesModel(name, provider=provider, settings=private)
    # Otherwise a stream that stops early passes for a whole reply.
    profile = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    if config.route is Route.OPENROUTER:
        router = OpenRouterProvider(openai_client=client)
        return OpenRouterModel(name, provider=router, profile=profile)
    # OpenAI's reasoning models, behind a proxy, refuse `max_tokens`; some servers know no other.
    is_reasoning = bool((OpenAIProvider.model_profile(name) or {}).get("openai_supports_reasoning"))
    profile["openai_chat_supports_max_completion_tokens"] = is_reasoning
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)
