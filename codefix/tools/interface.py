"""What a tool is given, and what it answers."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from codefix.gate.interface import Fitted
from codefix.index.questions import Overlay, Question
from codefix.tools.workspace import Workspace
from cypherfix_core.records.changes import Edit


class Desk(Struct, frozen=True):
    """Everything that a tool may use."""

    workspace: Workspace
    sandbox: Callable[[bool], Fitted] | None  # given whether it needs the registries
    look_up: Callable[[Question, Overlay], str]
    focus: tuple[str, ...]


class Answer(Struct, frozen=True):
    text: str
    edits: tuple[Edit, ...] = ()  # already on disk
    is_error: bool = False


class Tool(Struct, frozen=True):
    """`run` takes an `arguments` record, whose docstring the model reads, or raises `ToolError`."""

    name: str
    arguments: type[Struct]
    run: Callable[[Any, Desk], Answer]
    only_reads: bool = True
