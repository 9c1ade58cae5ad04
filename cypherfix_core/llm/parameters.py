"""The reply limit and sampling that calls are sent with, and what a refusal teaches about them."""

import re
from typing import Self

from msgspec import Struct
from msgspec.structs import replace
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from cypherfix_core.errors import InputError
from cypherfix_core.llm.routes import ModelConfig, Route

REPLY_LIMIT = re.compile(r"(?i)max(imum)?[_ ]?((completion|output|new)[_ ]?)?tokens|max_gen_len")
_REPLY_TOKENS = 16_384
_REASONING_REPLY_TOKENS = 32_000
_LOWEST_LIMIT = 512  # a smaller number in a refusal is something else, such as its status
_NUMBER = re.compile(r"(?<![\w.-])\d{1,3}(?:,\d{3})+(?![\w-])|(?<![\w.-])\d{3,9}(?![\w-])")


class Parameters(Struct, frozen=True, kw_only=True):
    reply_tokens: int
    temperature: float | None
    top_p: float | None
    is_limit_renamed: bool = False  # the server wants `max_completion_tokens`

    @classmethod
    def choose(cls, config: ModelConfig, model: Model, window: int) -> Self:
        """Reasoning counts toward the reply limit, and can loop for ever at temperature 0."""
        if (config.reply_tokens or 0) > window // 2:
            raise InputError(
                f"CYPHERFIX_MODEL_REPLY_TOKENS: more than half of the model's window of {window:,};"
                " lower it, or set CYPHERFIX_MODEL_WINDOW if the window is larger"
            )
        may_reason = _may_reason(config, model)
        usual = min(_REASONING_REPLY_TOKENS if may_reason else _REPLY_TOKENS, window // 4)
        is_greedy = not may_reason and config.temperature is config.top_p is None
        return cls(
            reply_tokens=config.reply_tokens or usual,
            temperature=0 if is_greedy else config.temperature,
            top_p=config.top_p,
        )

    def settings(self, max_tokens: int) -> ModelSettings:
        settings = ModelSettings(cache=True)
        if self.is_limit_renamed:
            settings["extra_body"] = {"max_completion_tokens": max_tokens}
        else:
            settings["max_tokens"] = max_tokens
        if self.temperature is not None:
            settings["temperature"] = self.temperature
        if self.top_p is not None:
            settings["top_p"] = self.top_p
        return settings

    def amended(self, refusal: str, max_tokens: int) -> Self:
        """Without what the provider refused in a call for `max_tokens`, if its words tell."""
        if self.top_p is not None and re.search(r"(?i)\btop_?p\b", refusal):
            return replace(self, top_p=None)
        if self.temperature is not None and "temperature" in refusal.lower():
            return replace(self, temperature=None)
        if re.search(r"(?i)use .?max_completion_tokens", refusal):
            return replace(self, is_limit_renamed=True)
        if REPLY_LIMIT.search(refusal):
            # Each provider has its own sentence, but all of them give the limit.
            numbers = (int(number.replace(",", "")) for number in _NUMBER.findall(refusal))
            if lower := [number for number in numbers if _LOWEST_LIMIT <= number < max_tokens]:
                return replace(self, reply_tokens=min(self.reply_tokens, max(lower)))
        return self


def _may_reason(config: ModelConfig, model: Model) -> bool:
    """True too of a model that the tables do not know, and of any on a compatible server."""
    if config.route is Route.OPENAI_COMPAT or model.context_window is None:
        return True
    profile = model.profile
    if profile.get("thinking_always_enabled") or profile.get("thinking_enabled_by_default"):
        return True
    is_default_known = config.route is Route.OPENAI or "claude" in config.model
    return bool(profile.get("supports_thinking")) and not is_default_known
