"""The eleven tools, behind one call that answers whatever a model sends."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from codefix.gate.interface import Fitted
from codefix.index import questions
from codefix.tools import bash, editing, navigating, reading, searching
from codefix.tools.blocks import Proposed, block_for
from codefix.tools.interface import Answer, Desk, Tool
from codefix.tools.workspace import Workspace
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.llm.tools import ToolError, describe, read_arguments, shorten
from cypherfix_core.masking import mask

_TOOLS = (
    Tool("github_glob", searching.Glob, searching.glob),
    Tool("github_grep", searching.Grep, searching.grep),
    Tool("github_read", reading.Read, reading.read),
    Tool("github_edit", editing.Replace, editing.edit, only_reads=False),
    Tool("github_write", editing.Write, editing.write, only_reads=False),
    Tool("github_bash", bash.Bash, bash.bash, only_reads=False),
    Tool("github_list_dir", reading.ListDir, reading.list_dir),
    Tool("github_symbols", questions.Symbols, navigating.ask),
    Tool("github_find_definition", questions.FindDefinition, navigating.ask),
    Tool("github_find_references", questions.FindReferences, navigating.ask),
    Tool("github_repo_map", questions.RepoMap, navigating.ask),
)
_BY_NAME = {tool.name: tool for tool in _TOOLS}

SPECS = tuple(describe(tool.name, tool.arguments) for tool in _TOOLS)


class Done(Struct, frozen=True):
    """A command that failed may have changed files too, so an error can come with proposals."""

    result: ToolResult
    proposed: tuple[Proposed, ...] = ()


class Toolbox:
    """Calls that only read may run together. Any other runs alone, and each of its proposals is
    kept or undone before the next call.
    """

    def __init__(
        self,
        workspace: Workspace,
        sandbox: Callable[[bool], Fitted] | None,
        look_up: Callable[[questions.Question, questions.Overlay], str],
        focus: Sequence[str],
    ) -> None:
        self._desk = Desk(workspace, sandbox, look_up, tuple(focus))

    def only_reads(self, call: ToolCall) -> bool:
        return call.name not in _BY_NAME or _BY_NAME[call.name].only_reads

    def run(self, call: ToolCall) -> Done:
        try:
            answer = self._answer(call)
        except ToolError as error:
            answer = Answer(str(error), is_error=True)
        except OSError as error:  # its full text would name the host's paths
            answer = Answer(f"{call.name} failed: {error.strerror}.", is_error=True)
        secrets = self._desk.workspace.secrets
        text = shorten(mask(answer.text.encode(errors="replace").decode(), secrets))
        proposed = tuple(Proposed(edit, block_for(edit, secrets)) for edit in answer.edits)
        return Done(ToolResult(call, text, answer.is_error), proposed)

    def _answer(self, call: ToolCall) -> Answer:
        if (tool := _BY_NAME.get(call.name)) is None:
            raise ToolError(f"There is no tool {call.name[:100]!r}. Use {', '.join(_BY_NAME)}.")
        arguments = read_arguments(call, tool.arguments)
        for name, value in asdict(arguments).items():
            if isinstance(value, str) and "\0" in value:
                raise ToolError(f"{name} holds a NUL character. Write it as an escape instead.")
        return tool.run(arguments, self._desk)
