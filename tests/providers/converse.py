"""Bedrock's ConverseStream, with its binary event stream."""

import json
import struct
from urllib.parse import unquote
from zlib import crc32

from tests.providers.messages import claude_entries
from tests.providers.script import Seen, need, pieces, signature, text_of

_KEY_ID = "STANDINKEYID"
_STOP = {"complete": "end_turn", "cut_off": "max_tokens", "refused": "content_filtered"}
_ERRORS = {400: "Validation", 403: "AccessDenied", 429: "Throttling"}


class Converse:
    prefix = "bedrock/"
    model = "us.anthropic.claude-opus-4-7"
    content_type = "application/vnd.amazon.eventstream"

    def __init__(self, model=None):
        self.model = model or self.model

    def environment(self, url, key):
        return {
            "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": url,
            "AWS_ACCESS_KEY_ID": _KEY_ID,
            "AWS_SECRET_ACCESS_KEY": key,
            "AWS_REGION": "us-east-1",
        }

    def read(self, path, headers, body, key):
        accepted = (f"AWS4-HMAC-SHA256 Credential={_KEY_ID}/", f"Bearer {key}")
        is_known = headers.get("Authorization", "").startswith(accepted)
        need(is_known, "The security token included in the request is invalid.", 403)
        is_served = unquote(path) == f"/model/{self.model}/converse-stream"
        need(is_served, "The provided model identifier is invalid.")
        request = json.loads(body)
        need(body.count('"cachePoint":') <= 4, "A maximum of 4 cache points")
        need("toolConfig" in request or '"toolUse":' not in body, "toolConfig must be defined")
        messages = [
            {**m, "content": [_as_claude(b) for b in m["content"] if "cachePoint" not in b]}
            for m in request["messages"]
        ]
        roles = [message["role"] for message in messages]
        need(roles == (["user", "assistant"] * len(roles))[: len(roles)], "roles must alternate")
        settings = request["inferenceConfig"]
        too_large = (
            "The maximum tokens you requested exceeds the model limit of 10000."
            " Try again with a maximum tokens value that is lower than 10000."
        )
        need("nova-pro" not in self.model or settings["maxTokens"] <= 10_000, too_large)
        entries = claude_entries(self.model, settings, messages)
        offered = request.get("toolConfig", {}).get("tools", ())
        tools = [tool["toolSpec"]["name"] for tool in offered if "toolSpec" in tool]
        return Seen.of(text_of(request.get("system")), tools, entries, body, settings["maxTokens"])

    def events(self, turn, seen):
        yield _event("messageStart", role="assistant")
        for index, (start, deltas) in enumerate(_blocks(turn)):
            if start:
                yield _event("contentBlockStart", contentBlockIndex=index, start=start)
            for delta in deltas:
                yield _event("contentBlockDelta", contentBlockIndex=index, delta=delta)
            yield _event("contentBlockStop", contentBlockIndex=index)
        stop = "tool_use" if turn.calls and turn.ending == "complete" else _STOP[turn.ending]
        yield _event("messageStop", stopReason=stop)
        cached, written = seen.tokens // 2 if seen.turn else 0, min(turn.tokens, seen.max_tokens)
        usage = {"inputTokens": seen.tokens - cached, "cacheReadInputTokens": cached}
        usage |= {"outputTokens": written, "totalTokens": seen.tokens + written}
        yield _event("metadata", usage=usage, metrics={"latencyMs": 1})

    def error(self, fault):
        kind = _ERRORS.get(fault.status, "InternalServer")
        return {"x-amzn-ErrorType": f"{kind}Exception"}, {"message": fault.message}

    def error_event(self, fault):
        headers = {":message-type": "exception", ":exception-type": "modelStreamErrorException"}
        return _frame(headers, {"message": fault.message})


def _as_claude(block):
    match block:
        case {"toolUse": call}:
            return {"type": "tool_use", "id": call["toolUseId"], "input": call["input"]}
        case {"toolResult": {"toolUseId": call_id, "content": content} as result}:
            fields = {"content": content, "is_error": result.get("status") == "error"}
            return {"type": "tool_result", "tool_use_id": call_id, **fields}
        case {"reasoningContent": {"reasoningText": thought}}:
            seal = thought.get("signature")
            return {"type": "thinking", "thinking": thought["text"], "signature": seal}
    return {"type": "text", "text": block["text"]}


def _blocks(turn):
    if turn.reasoning:
        parts = [{"text": piece} for piece in pieces(turn.reasoning)]
        parts.append({"signature": signature(turn.reasoning)})
        yield None, [{"reasoningContent": part} for part in parts]
    if turn.text:
        yield None, [{"text": piece} for piece in pieces(turn.text)]
    for call_id, name, arguments in turn.written_calls():
        start = {"toolUse": {"toolUseId": call_id, "name": name}}
        yield start, [{"toolUse": {"input": piece}} for piece in pieces(arguments)]


def _event(kind, **fields):
    return _frame({":message-type": "event", ":event-type": kind}, fields)


def _frame(headers, fields):
    """Two lengths and their checksum, the headers (type 7 is a string), JSON, and a checksum."""
    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in {**headers, ":content-type": "application/json"}.items()
    )
    payload = json.dumps(fields).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(payload), len(head))
    message = lengths + struct.pack(">I", crc32(lengths)) + head + payload
    return message + struct.pack(">I", crc32(message))
