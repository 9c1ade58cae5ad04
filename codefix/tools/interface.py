"""What a tool is given, and what it answers."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from codefix.index.questions import Overlay, Question
from codefix.tools.workspace import Workspace
from cypherfix_core.records.changes import Edit
from sandbox.interface import Sandbox


class Desk(Struct, frozen=True):
    """Everything that a tool may use."""

    workspace: Workspace
    sandbox: Callable[[], Sandbox] | None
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
