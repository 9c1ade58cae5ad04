"""Between our records and pydantic-ai's messages."""

import json
from dataclasses import replace

import msgspec
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from cypherfix_core.llm.interface import Ending, Message, Prompt, Reply, ToolCall, ToolSpec
from cypherfix_core.records.spending import Usage

IDLE_TOOL = ToolSpec("unused", "Never call this.", {"type": "object", "properties": {}})
_NOTHING = "(nothing)"  # providers reject an empty turn, even one that their model wrote
_ENDINGS = {"length": Ending.CUT_OFF, "content_filter": Ending.REFUSED}


def messages(prompt: Prompt) -> list[ModelMessage]:
    return [
        _request(turn)
        if isinstance(turn, Message)
        else ModelMessagesTypeAdapter.validate_json(turn.native)[0]
        for turn in prompt.turns
    ]


def parameters(prompt: Prompt) -> ModelRequestParameters:
    return ModelRequestParameters(
        instruction_parts=[InstructionPart(_sendable(prompt.system))] if prompt.system else [],
        function_tools=[
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in prompt.tools
        ],
    )


def with_some_tool(prompt: Prompt) -> Prompt:
    """For a provider that rejects old calls in a prompt that declares no tool."""
    if prompt.tools:
        return prompt
    replies = (turn for turn in prompt.turns if isinstance(turn, Reply))
    return msgspec.structs.replace(
        prompt, tools=(IDLE_TOOL,) if any(r.calls for r in replies) else ()
    )


def reply(response: ModelResponse, usage: Usage) -> Reply:
    refusal = (response.provider_details or {}).get("refusal")
    parts = [part for part in response.parts if not _is_blank(part)]
    if not any(isinstance(part, TextPart | ToolCallPart) for part in parts):
        parts.append(TextPart(_NOTHING))
    return Reply(
        text=response.text or str(refusal or ""),
        reasoning=response.thinking or "",
        calls=tuple(_call(part) for part in response.tool_calls),
        ending=_ENDINGS.get(response.finish_reason or "", Ending.COMPLETE),
        usage=usage,
        native=ModelMessagesTypeAdapter.dump_json([replace(response, parts=parts)]),
    )


def streamed_text(event: ModelResponseStreamEvent) -> str:
    """A blank line ends the reasoning, and the words before a call, which may take long."""
    match event:
        case PartStartEvent(part=TextPart(content=text) | ThinkingPart(content=text)):
            return f"\n\n{text}" if event.previous_part_kind == "thinking" else text
        case PartStartEvent(previous_part_kind="text" | "thinking"):
            return "\n\n"
        case PartDeltaEvent(delta=TextPartDelta() | ThinkingPartDelta() as delta):
            return delta.content_delta or ""
    return ""


def written_bytes(response: ModelResponse) -> int:
    calls = "".join(_call(part).arguments for part in response.tool_calls)
    return _bytes(f"{response.text or ''}{response.thinking or ''}{calls}")


def prompt_size(prompt: Prompt) -> tuple[int, int]:
    """The tokens that the provider has counted already, and the bytes that it has not."""
    uncounted = 0
    for turn in reversed(prompt.turns):
        if isinstance(turn, Reply):
            return turn.usage.tokens, uncounted
        uncounted += _turn_bytes(turn)
    return 0, prompt_bytes(prompt)


def prompt_bytes(prompt: Prompt) -> int:
    fixed = _bytes(prompt.system) + len(msgspec.json.encode(prompt.tools))
    return fixed + sum(map(_turn_bytes, prompt.turns))


def _turn_bytes(turn: Message | Reply) -> int:
    if isinstance(turn, Reply):
        return _bytes(turn.text + turn.reasoning + "".join(call.arguments for call in turn.calls))
    return _bytes(turn.text) + sum(_bytes(r.call.id + r.text) for r in turn.results)


def _request(message: Message) -> ModelRequest:
    parts: list[ModelRequestPart] = [
        ToolReturnPart(
            result.call.name,
            _sendable(result.text),
            result.call.id,
            outcome="failed" if result.is_error else "success",
        )
        for result in message.results
    ]
    if message.text.strip() or not parts:
        parts.append(UserPromptPart(_sendable(message.text)))
    return ModelRequest(parts)


def _call(part: ToolCallPart) -> ToolCall:
    arguments = part.args if isinstance(part.args, str) else json.dumps(part.args or {})
    return ToolCall(part.tool_call_id, part.tool_name, arguments or "{}")


def _is_blank(part: ModelResponsePart) -> bool:
    return isinstance(part, TextPart) and not part.content.strip()


def _sendable(text: str) -> str:
    """A file name that is not UTF-8 reaches us with surrogates, which JSON cannot carry."""
    return text.encode(errors="replace").decode() if text.strip() else _NOTHING


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))
