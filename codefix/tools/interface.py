"""What a tool is given, and what it answers."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from codefix.index.questions import Overlay, Question
from codefix.tools.harnesses import Harnesses
from codefix.tools.shell import Shell
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.records.changes import Edit


class ToolContext(Struct, frozen=True):
    """Everything that a tool may use."""

    working_copy: WorkingCopy
    shell: Shell | None  # None without a sandbox
    look_up: Callable[[Question, Overlay], str]
    focus: tuple[str, ...]
    harnesses: Harnesses | None  # None when the findings cannot be attacked


class Answer(Struct, frozen=True):
    text: str
    edits: tuple[Edit, ...] = ()  # already on disk
    is_error: bool = False


class Tool(Struct, frozen=True):
    """`run` takes an `arguments` record, whose docstring the model reads, or raises `ToolError`."""

    name: str
    arguments: type[Struct]
    run: Callable[[Any, ToolContext], Answer]
    only_reads: bool = True
