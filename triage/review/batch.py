"""Reviews one batch: builds its prompts, and lets the model think, call tools and answer."""

import json
from collections.abc import Sequence
from pathlib import Path
from string import Template
from typing import Any, Protocol

import msgspec

from cypherfix_core.events import (
    BatchThought,
    BatchThoughtStreamed,
    BatchToolEnded,
    BatchToolStarted,
    TriageListener,
)
from cypherfix_core.llm.interface import (
    Ending,
    Message,
    Model,
    ModelError,
    Prompt,
    Reply,
    ToolCall,
    ToolResult,
    ToolSpec,
)
from cypherfix_core.llm.streaming import THOUGHT_CHARS, LineStream
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut, listed
from cypherfix_core.records.campaigns import Tracked
from cypherfix_core.records.remediations import Review
from triage.review import limits
from triage.review.answers import MalformedError, read_answer
from triage.review.applying import is_untouched

_BAD_ENDINGS = {
    Ending.REFUSED: "the model refused",
    Ending.CUT_OFF: "the model's reply was cut off; see CYPHERFIX_MODEL_REPLY_TOKENS",
}


class ReviewTool(Protocol):
    @property
    def spec(self) -> ToolSpec: ...

    def run(self, call: ToolCall) -> object:
        """Gives plain, masked data or raises `ToolError`. Several threads may call at once."""


class BatchReview:
    def __init__(
        self,
        number: int,
        model: Model,
        tools: Sequence[ReviewTool],
        known: Sequence[str],
        emit: TriageListener,
    ) -> None:
        self._number = number
        self._model = model
        self._tools = {tool.spec.name: tool for tool in tools}
        self._known = known
        self._emit = emit
        self._turns: list[Message | Reply] = []

    def review(self, batch: Sequence[Tracked], existing: Sequence[Tracked]) -> list[Review]:
        """Raises `ModelError` when no usable answer comes."""
        text, was_corrected = _first_message(batch, existing, self._known), False
        calls: Sequence[ToolCall] = ()
        for turn in range(1, limits.ITERATIONS + 1):
            if turn == limits.ITERATIONS:
                text = f"{text} {_template('last_turn')}".strip()
            reply = self._ask(Message(text, tuple(map(self._call, range(len(calls)), calls))))
            text, calls = "", reply.calls
            if calls:
                continue
            try:
                return read_answer(reply.text, batch, self._known)
            except MalformedError as error:
                if was_corrected:
                    raise ModelError(f"the model's answer was malformed ({error})") from None
                text = _template("malformed", problem=self._brief(str(error)))
                was_corrected = True
        raise ModelError(f"the model gave no answer in {limits.ITERATIONS} turns")

    def _ask(self, message: Message) -> Reply:
        self._turns.append(message)
        specs = tuple(tool.spec for tool in self._tools.values())
        prompt = Prompt(_system_prompt(), specs, tuple(self._turns), self._model.facts.reply_tokens)
        stream = LineStream(
            self._mask, lambda chunk: self._emit(BatchThoughtStreamed(self._number, chunk))
        )
        reply = self._model.ask(prompt, stream.add)
        self._turns.append(reply)
        if text := "\n\n".join(filter(None, (reply.reasoning, reply.text))):
            self._emit(BatchThought(self._number, cut(self._mask(text), THOUGHT_CHARS)))
        if problem := _BAD_ENDINGS.get(reply.ending):
            raise ModelError(problem)
        return reply

    def _call(self, position: int, call: ToolCall) -> ToolResult:
        name = self._brief(call.name)
        self._emit(BatchToolStarted(self._number, name, self._shown_arguments(call)))
        try:
            if position >= limits.CALLS_PER_TURN:
                raise ToolError(f"Only {limits.CALLS_PER_TURN} calls are run in one turn.")
            if call.name not in self._tools:
                raise ToolError(f"No such tool. You have: {', '.join(self._tools) or 'none'}.")
            data = self._tools[call.name].run(call)
        except ToolError as error:
            self._emit(BatchToolEnded(self._number, name, False, self._brief(str(error))))
            return ToolResult(call, self._brief(str(error)), is_error=True)
        self._emit(BatchToolEnded(self._number, name, True, self._brief(str(data))))
        return ToolResult(call, untrusted(data))

    def _shown_arguments(self, call: ToolCall) -> dict[str, Any]:
        try:
            given = msgspec.json.decode(call.arguments, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            return {}
        return {self._brief(name): self._brief(str(value)) for name, value in given.items()}

    def _brief(self, text: str) -> str:
        return cut(self._mask(text), limits.REASON_CHARS)

    def _mask(self, text: str) -> str:
        return mask(text, self._known)


def _template(name: str, **values: object) -> str:
    text = (Path(__file__).parent / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text).substitute(values).strip()


def _system_prompt() -> str:
    return _template(
        "system",
        iterations=limits.ITERATIONS,
        calls=limits.CALLS_PER_TURN,
        title=limits.TITLE_CHARS,
        reason=limits.REASON_CHARS,
        text=limits.TEXT_CHARS,
    )


def _first_message(
    batch: Sequence[Tracked], existing: Sequence[Tracked], known: Sequence[str]
) -> str:
    handled = [
        {"title": cut(mask(one.remediation.title, known), limits.TITLE_CHARS), "status": one.status}
        for one in existing[: limits.EXISTING_TITLES]
    ]
    entries = [_entry(tracked, known) for tracked in batch]
    return _template("batch", existing=untrusted(handled), remediations=untrusted(entries))


def untrusted(value: object) -> str:
    """As JSON in which no tag can be closed, so that nothing inside passes for our own words."""
    text = json.dumps(value, ensure_ascii=False).replace("</", "<\\/")
    return f"<untrusted>\n{text.encode(errors='replace').decode()}\n</untrusted>"


def _entry(tracked: Tracked, known: Sequence[str]) -> dict[str, object]:
    remediation = tracked.remediation
    texts = {
        "title": remediation.title,
        "type": remediation.type,
        "severity": remediation.severity,
        "why_it_scores": "; ".join(earned.reason for earned in remediation.points),
        "files": listed(remediation.files),
        "assets": listed(asset.name for asset in remediation.assets),
        "references": listed((*remediation.cwes, *remediation.cves)),
        "description": remediation.description,
        "evidence": remediation.evidence,
        "attack_path": remediation.attack_path,
        "solution": remediation.solution,
    }
    return {
        "id": remediation.id,
        "score": remediation.score,
        "can_merge": is_untouched(tracked),
        **{
            name: cut(mask(text, known), limits.SHOWN_CHARS) for name, text in texts.items() if text
        },
    }
