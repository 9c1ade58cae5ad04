"""Servers that speak Chat Completions, each with its own limits and its own words for them."""

import json

from tests.providers.chat import Compatible
from tests.providers.script import need


class Azure(Compatible):
    """A reasoning model, deployed under a name that does not say so."""

    def reply_limit(self, request):
        renamed = (
            "Unsupported parameter: 'max_tokens' is not supported with this model."
            " Use 'max_completion_tokens' instead."
        )
        need("max_tokens" not in request, renamed, code="unsupported_parameter")
        fixed = (
            f"Unsupported value: 'temperature' does not support {request.get('temperature')} with"
            " this model. Only the default (1) value is supported."
        )
        need(request.get("temperature", 1) == 1, fixed, code="unsupported_value")
        absent = "Unsupported parameter: 'top_p' is not supported with this model."
        need("top_p" not in request, absent, code="unsupported_parameter")
        return request["max_completion_tokens"]


class Vllm(Compatible):
    window = 16_384

    def read(self, path, headers, body, key):
        seen = super().read(path, headers, body, key)
        total = seen.tokens + seen.max_tokens
        too_long = (
            f"This model's maximum context length is {self.window} tokens. However, you requested"
            f" {seen.max_tokens} output tokens and your prompt contains at least {seen.tokens}"
            f" input tokens, for a total of at least {total} tokens."
        )
        need(total <= self.window, too_long)
        return seen


class Ollama(Compatible):
    """Drops the oldest messages until the rest fit, then cuts those, and counts what is left."""

    window = 4096

    def counted(self, seen):
        request = json.loads(seen.everything)
        messages = request["messages"]
        oldest = int(messages[0]["role"] == "system")
        while (tokens := len(json.dumps(request)) // 4) > self.window and messages[oldest + 1 :]:
            del messages[oldest]
        return min(tokens, self.window)
