"""Which model the operator wants vLLM to serve, and with which engine arguments."""

import re
from typing import Any, Self

import msgspec
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.settings import Settings

MODEL_VARIABLE = "CYPHERFIX_VLLM_MODEL"
OPTIONS_VARIABLE = "CYPHERFIX_VLLM_OPTIONS"

_DEFAULTS = {"enable_auto_tool_choice": True, "enable_prefix_caching": True, "max_model_len": 32768}
_LEAST = {"max_model_len": 1000, "tensor_parallel_size": 1, "pipeline_parallel_size": 1}
# A family's name, and vLLM's parsers for its tool calls and its reasoning. The first match counts.
_FAMILIES = (
    (r"distill", None, None),  # named after two families, and may write calls as neither does
    (r"qwen3-coder", "qwen3_coder", None),
    (r"qwen3\.[56]", "qwen3_coder", "qwen3"),
    (r"qwen3-.*instruct|qwen2\.5-(?!coder)|hermes-[23]", "hermes", None),
    (r"qwen3-", "hermes", "qwen3"),
    (r"llama-3\.[123]", "llama3_json", None),
    (r"llama-4", "llama4_pythonic", None),
    (r"devstral|m(in)?istral", "mistral", None),
    (r"gpt-oss", "openai", None),
    (r"glm-4\.[56]", "glm45", "glm45"),
    (r"glm-4\.7", "glm47", "glm45"),
    (r"kimi-k2-instruct", "kimi_k2", None),
)


class SelfHostedModel(Struct, frozen=True):
    name: str  # on Hugging Face, or a folder's absolute path
    engine: dict[str, Any]

    @classmethod
    def wanted(cls, settings: Settings) -> Self | None:
        name = settings.cypherfix_vllm_model
        if not name:
            return None
        if not name.isprintable() or not re.fullmatch(r"/[^:]+|\w[\w.-]*/\w[\w.-]*", name):
            raise InputError(  # Ray takes what follows a colon for the name of an adapter
                f"{MODEL_VARIABLE}: not a name on Hugging Face (such as Qwen/Qwen3-8B) "
                "or an absolute path without a colon"
            )
        engine = _DEFAULTS | _parsers(name) | _options(settings.cypherfix_vllm_options)
        if not engine.get("tool_call_parser"):
            raise InputError(
                f"{name}: its name does not tell how it writes tool calls; "
                f"""set {OPTIONS_VARIABLE}='{{"tool_call_parser": "NAME"}}' to one of vLLM's"""
            )
        return cls(name, engine)

    @property
    def window(self) -> int:
        return int(self.engine["max_model_len"])

    @property
    def gpus(self) -> int:
        sizes = self.engine
        return int(sizes.get("tensor_parallel_size", 1) * sizes.get("pipeline_parallel_size", 1))


def _parsers(name: str) -> dict[str, str]:
    own_name = name.rstrip("/").rpartition("/")[2].lower()
    for family, tool_calls, reasoning in _FAMILIES:
        if re.search(family, own_name):
            parsers = {"tool_call_parser": tool_calls, "reasoning_parser": reasoning}
            return {option: parser for option, parser in parsers.items() if parser}
    return {}


def _options(text: str | None) -> dict[str, Any]:
    try:
        options = msgspec.json.decode(text or "{}", type=dict[str, Any])
    except (ValueError, RecursionError):
        raise InputError(
            f"""{OPTIONS_VARIABLE}: not a JSON object (such as {{"max_model_len": 65536}})"""
        ) from None
    options = {name.lstrip("-").replace("-", "_"): value for name, value in options.items()}
    for name, least in _LEAST.items():
        if type(number := options.get(name, least)) is not int or not least <= number < 10**9:
            raise InputError(f"{OPTIONS_VARIABLE}: {name} is not a whole number from {least} up")
    return options
