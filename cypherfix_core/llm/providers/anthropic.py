"""Claude, by Anthropic's Messages API."""

from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Timeout
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from cypherfix_core.llm.providers import CONNECT_SECONDS, Connection
from cypherfix_core.llm.routes import ModelConfig


def connect(config: ModelConfig, idle_seconds: float) -> Connection:
    client = AsyncAnthropic(
        api_key=config.credentials.api_key,
        base_url=config.credentials.base_url,
        max_retries=0,
        timeout=Timeout(idle_seconds, connect=CONNECT_SECONDS),
        http_client=DefaultAsyncHttpxClient(follow_redirects=False),
    )
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(config.model, provider=provider), client.close
