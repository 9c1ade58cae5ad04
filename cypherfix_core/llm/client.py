"""Makes one streamed attempt at a model call, and reports its cost however it ends."""

import asyncio
import warnings
from collections.abc import Callable

from anyio import to_thread
from msgspec.structs import replace
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import ModelAPIError, ModelConnectionError, ModelTimeoutError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import StreamedResponse

from cypherfix_core.llm import translation
from cypherfix_core.llm.budgets import Pricing
from cypherfix_core.llm.interface import Message, ModelFacts, Prompt, Reply
from cypherfix_core.llm.parameters import Parameters
from cypherfix_core.llm.providers import MOST_CONNECTIONS, connect
from cypherfix_core.llm.retries import RetryPolicy
from cypherfix_core.llm.routes import ModelConfig, Route
from cypherfix_core.records.spending import Usage

UNKNOWN_WINDOW = 32_768
_BYTES_PER_TOKEN = 4
_FRAMING_TOKENS = 800  # what a provider adds to explain tools to its model
_RESULT_FRAMING_TOKENS = 50


def most_tokens(prompt: Prompt) -> int:
    """An upper bound on the prompt's tokens: no token is shorter than a byte."""
    last = prompt.turns[-1]
    results = len(last.results) if isinstance(last, Message) else 0
    return sum(translation.prompt_size(prompt)) + _FRAMING_TOKENS + results * _RESULT_FRAMING_TOKENS


class ModelClient:
    def __init__(self, config: ModelConfig, pricing: Pricing, policy: RetryPolicy) -> None:
        # pydantic-ai leaves the temperature out where it is known to be refused, and says so.
        warnings.filterwarnings("ignore", "Sampling parameters")
        self._model, self.close = connect(config, policy.idle_seconds)
        self._route = config.route
        self._pricing = pricing
        self._policy = policy
        window = config.context_window or self._model.context_window or UNKNOWN_WINDOW
        self.parameters = Parameters.choose(config, self._model, window)
        self.facts = ModelFacts(
            config.name, window, pricing.is_priced, self.parameters.reply_tokens
        )

    async def attempt(
        self, prompt: Prompt, on_text: Callable[[str], object], charge: Callable[[Usage], object]
    ) -> Reply:
        if self._route is Route.BEDROCK:
            # boto3 blocks a thread for each open call, and anyio allows only forty.
            to_thread.current_default_thread_limiter().total_tokens = MOST_CONNECTIONS
            prompt = translation.with_some_tool(prompt)
        request = model_request_stream(
            self._model,
            translation.messages(prompt),
            model_settings=self.parameters.settings(prompt.max_tokens),
            model_request_parameters=translation.parameters(prompt),
            instrument=False,
        )
        stream: StreamedResponse | None = None
        try:
            async with asyncio.timeout(self._policy.whole_reply), request as stream:
                async for event in stream:
                    if text := translation.streamed_text(event):
                        on_text(text)
            response = stream.get()
            if _broke_off(response):
                raise ModelAPIError(self.facts.name, "the reply broke off")
        except BaseException as error:
            if stream or _may_have_begun(error):
                charge(
                    self._usage(prompt, stream.get(), False) if stream else self.unanswered(prompt)
                )
            raise
        charge(usage := self._usage(prompt, response, is_whole=True))
        return translation.reply(response, usage)

    def unanswered(self, prompt: Prompt) -> Usage:
        return self._usage(prompt, ModelResponse([]), is_whole=False)

    def _usage(self, prompt: Prompt, response: ModelResponse, is_whole: bool) -> Usage:
        """What the provider reported, with an estimate for what it did not."""
        billed = response.usage
        read, written = billed.input_tokens, billed.output_tokens
        if not read:
            counted, uncounted = translation.prompt_size(prompt)
            read = counted + uncounted // _BYTES_PER_TOKEN
        if not (is_whole and written):
            seen = translation.written_bytes(response) // _BYTES_PER_TOKEN
            written = max(written, min(seen, prompt.max_tokens))
        usage = self._pricing.usage(
            read, written, billed.cache_read_tokens, billed.cache_write_tokens
        )
        if self._route is Route.OPENROUTER and billed.cost:  # it says what it charged
            return replace(usage, cost_usd=float(billed.cost))
        return usage


def _broke_off(response: ModelResponse) -> bool:
    """A reason that pydantic-ai does not know, such as a server's own `eos`, is still an end."""
    given = response.finish_reason or (response.provider_details or {}).get("finish_reason")
    return given in (None, "error", "queued", "in_progress")


def _may_have_begun(error: BaseException) -> bool:
    """A provider that has said nothing yet may be reading the prompt, and will charge for it."""
    if isinstance(error, ModelConnectionError):
        return isinstance(error, ModelTimeoutError) and error.phase == "read"
    return isinstance(error, asyncio.CancelledError | TimeoutError)
