"""Anthropic's Messages API."""

import json

from tests.providers.script import Seen, need, pieces, server_event, signature, text_of

_STOP = {"complete": "end_turn", "cut_off": "max_tokens", "refused": "refusal"}
_ERRORS = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error"}


class Messages:
    prefix = ""
    model = "claude-opus-4-7"
    content_type = "text/event-stream"

    def __init__(self, model=None):
        self.model = model or self.model

    def environment(self, url, key):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": key}

    def read(self, path, headers, body, key):
        need(path.partition("?")[0] == "/v1/messages", "Not found", 404)
        given = headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")
        need(given == key, "invalid x-api-key", 401)
        need(headers.get("anthropic-version"), "anthropic-version: header is required")
        request = json.loads(body)
        need(request["model"] == self.model, f"model: {request['model']}", 404)
        need(request.get("tool_choice", {}).get("type") not in ("any", "tool"), "no forced tools")
        need(body.count('"cache_control":') <= 4, "A maximum of 4 blocks with cache_control")
        too_large = (
            f"max_tokens: {request['max_tokens']} > 4096, which is the maximum allowed number of"
            f" output tokens for {self.model}"
        )
        need("claude-3-haiku" not in self.model or request["max_tokens"] <= 4096, too_large)
        entries = claude_entries(self.model, request, request["messages"])
        tools = [tool["name"] for tool in request.get("tools", ())]
        return Seen.of(text_of(request.get("system")), tools, entries, body, request["max_tokens"])

    def events(self, turn, seen):
        cached = seen.tokens // 2 if seen.turn else 0
        usage = {"input_tokens": seen.tokens - cached, "cache_read_input_tokens": cached}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.model}
        message |= {"content": [], "usage": {**usage, "output_tokens": 1}}
        yield _event("message_start", message=message)
        for index, (block, deltas) in enumerate(_blocks(turn)):
            yield _event("content_block_start", index=index, content_block=block)
            yield from (_event("content_block_delta", index=index, delta=d) for d in deltas)
            yield _event("content_block_stop", index=index)
        stop = "tool_use" if turn.calls and turn.ending == "complete" else _STOP[turn.ending]
        written = {"output_tokens": min(turn.tokens, seen.max_tokens)}
        yield _event("message_delta", delta={"stop_reason": stop}, usage=written)
        yield _event("message_stop")

    def error(self, fault):
        other = "invalid_request_error" if fault.status < 500 else "api_error"
        error = {"type": _ERRORS.get(fault.status, other), "message": fault.message}
        return {}, {"type": "error", "error": error}

    def error_event(self, fault):
        return _event("error", error={"type": "overloaded_error", "message": fault.message})


def claude_entries(model, settings, messages):
    """Holds a conversation to Claude's rules, wherever it is hosted."""
    deprecated = "`temperature` is deprecated for this model."
    need("4-7" not in model or "temperature" not in settings, deprecated)
    both = "`temperature` and `top_p` cannot both be specified for this model. Please use only one."
    need("4-5" not in model or not {"temperature", "top_p"} <= settings.keys(), both)
    entries, unanswered = [], set()
    for message in messages:
        blocks = message["content"]
        need(blocks, "all messages must have non-empty content")
        kinds = [block["type"] for block in blocks]
        need(all(b["text"].strip() for b in blocks if "text" in b), "text must not be blank")
        results = blocks[: kinds.count("tool_result")]
        answered = {block.get("tool_use_id") for block in results}
        need(answered == unanswered, "each `tool_use` needs a `tool_result` immediately after")
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
        if message["role"] == "user":
            for result in results:
                text = text_of(result.get("content"))
                need(text or not result.get("is_error"), "content cannot be empty if is_error")
                entries.append(("result", text))
            entries += [("user", block["text"]) for block in blocks[len(results) :]]
            continue
        need(kinds[-1] != "thinking", "The final block in a message cannot be `thinking`")
        for block in blocks:
            if block["type"] == "thinking":
                need(block["signature"] == signature(block["thinking"]), "Invalid `signature`")
            need(isinstance(block.get("input", {}), dict), "input: should be a dictionary")
        entries.append(("model", text_of(blocks)))
    need(not unanswered, "each `tool_use` needs a `tool_result` immediately after")
    return entries


def _blocks(turn):
    if turn.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(turn.reasoning)]
        deltas.append({"type": "signature_delta", "signature": signature(turn.reasoning)})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(turn.text)]
        yield {"type": "text", "text": ""}, deltas
    for call_id, name, arguments in turn.written_calls():
        deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments)]
        yield {"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas


def _event(kind, **fields):
    return server_event({"type": kind, **fields}, is_named=True)
