"""OpenAI's Responses API."""

import json
from uuid import uuid4

from tests.providers.chat import Compatible
from tests.providers.script import Seen, need, pieces, server_event, signature, text_of


class Responses(Compatible):
    prefix = ""
    model = "gpt-6.1-sol"

    def environment(self, url, key):
        return {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": key}

    def read(self, path, headers, body, key):
        need(path == "/v1/responses", "Tools with reasoning need /v1/responses")
        request = json.loads(body)
        self.admit(headers, request, key)
        is_reasoning = not self.model.startswith("gpt-4")
        for name in ("temperature", "top_p"):
            unsupported = f"Unsupported parameter: '{name}' is not supported with this model."
            need(not (is_reasoning and name in request), unsupported)
        need(request["max_output_tokens"] >= 16, "max_output_tokens: expected a value >= 16")
        entries, unanswered = [], set()
        system, items = request.get("instructions") or "", request["input"]
        if items[0].get("role") in ("system", "developer"):
            system, items = text_of(items[0]["content"]), items[1:]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            kind = item.get("type", "message")
            if kind == "function_call_output":
                need(item["call_id"] in unanswered, "No tool call found for function call output")
                unanswered.remove(item["call_id"])
                entries.append(("result", text_of(item["output"])))
            elif item.get("role") == "user":
                entries.append(("user", text_of(item["content"])))
            else:
                if kind == "function_call":
                    unanswered.add(item["call_id"])
                elif kind == "reasoning":
                    seal = signature(text_of(item["summary"]))
                    need(item.get("encrypted_content") == seal, "Item not found", 404)
                    is_followed = following and following.get("role") != "user"
                    need(is_followed, "'reasoning' was provided without its following item")
                entries.append(("model", ""))
        need(not unanswered, "No tool output found for function call")
        tools = [tool["name"] for tool in request.get("tools", ())]
        return Seen.of(system, tools, entries, body, request["max_output_tokens"])

    def events(self, turn, seen):
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": self.model}
        yield _event("created", response={**response, "status": "in_progress", "output": []})
        output = []
        for index, (start, end, stream, text) in enumerate(_items(turn)):
            at = {"item_id": start["id"], "output_index": index}
            at |= {"content_index": 0, "summary_index": 0}
            yield _event("output_item.added", output_index=index, item=start)
            yield from (_event(f"{stream}.delta", delta=piece, **at) for piece in pieces(text))
            if stream == "refusal":
                yield _event("refusal.done", refusal=text, **at)
            output.append({**start, **end})
            yield _event("output_item.done", output_index=index, item=output[-1])
        written = min(turn.tokens, seen.max_tokens)
        response["output"] = output
        response["usage"] = {
            "input_tokens": seen.tokens,
            "input_tokens_details": {"cached_tokens": seen.tokens // 2 if seen.turn else 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": seen.tokens + written,
        }
        status = "incomplete" if turn.ending == "cut_off" else "completed"
        if turn.ending == "cut_off":
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield _event(status, response={**response, "status": status})

    def error_event(self, fault):
        error = {"type": "error", "code": "server_error", "message": fault.message}
        return server_event({**error, "sequence_number": 0}, is_named=True)


def _items(turn):
    """Each item as it starts, what its end adds, the name of its stream, and its text."""
    if turn.reasoning:
        start = {"type": "reasoning", "id": f"rs_{uuid4().hex}", "summary": []}
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        end = {"summary": summary, "encrypted_content": signature(turn.reasoning)}
        yield start, end, "reasoning_summary_text", turn.reasoning
    message = {"type": "message", "id": f"msg_{uuid4().hex}", "role": "assistant", "content": []}
    if turn.ending == "refused":
        words = turn.text or "I cannot help with that."
        yield message, {"content": [{"type": "refusal", "refusal": words}]}, "refusal", words
    elif turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        yield message, {"content": content}, "output_text", turn.text
    for call_id, name, arguments in turn.written_calls():
        start = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name}
        start["arguments"] = ""
        yield start, {"arguments": arguments}, "function_call_arguments", arguments


def _event(kind, **fields):
    data = {"type": f"response.{kind}", "sequence_number": 0, **fields}
    return server_event(data, is_named=True)
