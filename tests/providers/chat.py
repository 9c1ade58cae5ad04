"""Chat Completions, as compatible servers and OpenRouter speak it."""

import json

from tests.providers.script import Seen, need, pieces, server_event, text_of

_FINISH = {"complete": "stop", "cut_off": "length", "refused": "content_filter"}


class Compatible:
    prefix = "openai_compat/"
    model = "stand-in"
    content_type = "text/event-stream"

    def __init__(self, model=None):
        self.model = model or self.model

    def environment(self, url, key):
        return {"OPENAI_COMPAT_BASE_URL": f"{url}/v1", "OPENAI_COMPAT_API_KEY": key}

    def admit(self, headers, request, key):
        given = headers.get("Authorization", "").removeprefix("Bearer ")
        need(given == key, f"Incorrect API key provided: {given}", 401, "invalid_api_key")
        missing = f"The model `{request['model']}` does not exist"
        need(request["model"] == self.model, missing, 404, "model_not_found")
        need(request.get("stream"), "this stand-in only streams")
        need(request.get("tools") != [], "[] is too short - 'tools'")

    def read(self, path, headers, body, key):
        need(path == "/v1/chat/completions", "Not found", 404)
        request = json.loads(body)
        self.admit(headers, request, key)
        system, entries, unanswered = "", [], set()
        for message in request["messages"]:
            role, text = message["role"], text_of(message.get("content"))
            if role == "tool":
                need(message["tool_call_id"] in unanswered, "a tool message must answer a call")
                unanswered.remove(message["tool_call_id"])
                entries.append(("result", text))
                continue
            need(not unanswered, "'tool_calls' must be followed by a tool message for each")
            if role == "system":
                need(not entries and not system, "the one system message must come first")
                system = text
            elif role == "user":
                entries.append(("user", text))
            else:
                calls = message.get("tool_calls", ())
                need(text or calls, "an assistant message needs content or tool_calls")
                need(all(_is_object(c["function"]["arguments"]) for c in calls), "bad arguments")
                unanswered = {call["id"] for call in calls}
                entries.append(("model", text))
        need(not unanswered, "'tool_calls' must be followed by a tool message for each")
        tools = [tool["function"]["name"] for tool in request.get("tools", ())]
        return Seen.of(system, tools, entries, body, self.reply_limit(request))

    def reply_limit(self, request):
        # Ollama and older servers ignore `max_completion_tokens`, and then write without limit.
        need(asked := request.get("max_tokens"), "this stand-in needs max_tokens")
        too_large = (
            f"max_tokens is too large: {asked}. This model supports at most 4096 completion tokens,"
            f" whereas you provided {asked}."
        )
        need(self.model != "gpt-4-turbo" or asked <= 4096, too_large)
        return asked

    def counted(self, seen):
        return seen.tokens

    def events(self, turn, seen):
        yield self._delta({"role": "assistant", "content": ""})
        yield from (self._delta({"reasoning": piece}) for piece in pieces(turn.reasoning))
        yield from (self._delta({"content": piece}) for piece in pieces(turn.text))
        for index, (call_id, name, arguments) in enumerate(turn.written_calls()):
            start = {"id": call_id, "type": "function", "function": {"name": name, "arguments": ""}}
            for part in (start, *({"function": {"arguments": p}} for p in pieces(arguments))):
                yield self._delta({"tool_calls": [{"index": index, **part}]})
        is_calling = turn.calls and turn.ending == "complete"
        yield self._delta({}, "tool_calls" if is_calling else _FINISH[turn.ending])
        read, written = self.counted(seen), min(turn.tokens, seen.max_tokens)
        usage = {"prompt_tokens": read, "completion_tokens": written}
        yield self._chunk(choices=[], usage={**usage, "total_tokens": read + written})
        yield b"data: [DONE]\n\n"

    def error(self, fault):
        return {}, {"error": {"message": fault.message, "type": "error", "code": fault.code}}

    def error_event(self, fault):
        return server_event({"error": {"message": fault.message, "code": 502}})

    def _delta(self, delta, finish=None):
        return self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])

    def _chunk(self, **fields):
        head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1}
        return server_event({**head, "model": self.model, **fields})


class OpenRouter(Compatible):
    prefix = "openrouter/"
    model = "anthropic/claude-sonnet-4.5"

    def environment(self, url, key):
        return {"OPENROUTER_BASE_URL": f"{url}/v1", "OPENROUTER_API_KEY": key}

    def error(self, fault):
        """With the code "upstream", it is the answer of the provider behind it."""
        error = {"message": fault.message, "code": fault.status}
        if fault.code == "upstream":
            metadata = {"raw": json.dumps({"error": error}), "provider_name": "Anthropic"}
            error |= {"message": "Provider returned error", "metadata": metadata}
        return {}, {"error": error}

    def _delta(self, delta, finish=None):
        if "reasoning" in delta:
            detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
            delta["reasoning_details"] = [{**detail, "text": delta["reasoning"]}]
        return super()._delta(delta, finish)

    def _chunk(self, **fields):
        if usage := fields.get("usage"):
            usage["cost"] = usage["total_tokens"] / 1e6  # below the list price, as with a discount
        return super()._chunk(provider="Anthropic", **fields)


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False
