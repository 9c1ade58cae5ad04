"""A conversation with a model, in records that are the same for every provider."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, Protocol

from msgspec import Struct

from cypherfix_core.errors import CypherFixError
from cypherfix_core.records.spending import Budget, Usage


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: str  # as the model wrote them, which need not be JSON


class ToolResult(Struct, frozen=True):
    call: ToolCall
    text: str
    is_error: bool = False


class Message(Struct, frozen=True):
    """Our turn: a result for every call of the reply before it, and then any words."""

    text: str = ""
    results: tuple[ToolResult, ...] = ()


class Ending(StrEnum):
    COMPLETE = "complete"
    CUT_OFF = "cut_off"  # at the token limit, so its last call may be half written
    REFUSED = "refused"


class Reply(Struct, frozen=True, kw_only=True):
    """The model's turn."""

    text: str
    reasoning: str
    calls: tuple[ToolCall, ...]
    ending: Ending
    usage: Usage
    native: bytes  # the provider's own message, which is replayed untouched


class Prompt(Struct, frozen=True):
    """Providers cache by prefix, so `system` and `tools` hold nothing particular to one job."""

    system: str
    tools: tuple[ToolSpec, ...]
    turns: tuple[Message | Reply, ...]
    max_tokens: int


class ModelFacts(Struct, frozen=True):
    name: str
    context_window: int
    is_priced: bool
    reply_tokens: int  # the longest reply to ask for


class ModelError(CypherFixError):
    """A call failed, and trying again did not or would not help."""


class BudgetError(ModelError):
    """A call was not made, because it could have gone over a budget."""

    def __init__(self, message: str, is_shared: bool = False, needed: Budget | None = None) -> None:
        super().__init__(message)
        self.is_shared = is_shared  # the campaign's budget, and not only this session's
        self.needed = needed  # what it must be raised to


class WindowError(ModelError):
    """The provider says that the prompt does not fit."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window  # if the provider gave it


class TruncationError(ModelError):
    """The server cuts long prompts without saying so, so none of its replies can be trusted."""


class Model(Protocol):
    """One session's access to a model. Several threads may ask at once."""

    @property
    def facts(self) -> ModelFacts: ...

    def ask(self, prompt: Prompt, on_text: Callable[[str], object] = ...) -> Reply:
        """`on_text` gets the reasoning and the text as they stream, not yet masked."""
