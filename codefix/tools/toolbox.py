"""The model's tools, behind one call that answers whatever a model sends."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from codefix.gate.scope.addresses import new_addresses
from codefix.index import questions
from codefix.tools import bash, editing, navigating, reading, relocking, searching
from codefix.tools.blocks import Proposed, block_for
from codefix.tools.harnesses import Harnesses, TryHarness
from codefix.tools.interface import Answer, Tool, ToolContext
from codefix.tools.shell import Shell
from codefix.tools.working_copy import WorkingCopy
from cypherfix_core.llm.interface import ToolCall, ToolResult
from cypherfix_core.llm.tools import ToolError, describe, read_arguments, shorten
from cypherfix_core.masking import mask
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Edit


def _try_harness(asked: TryHarness, context: ToolContext) -> Answer:
    if context.harnesses is None:
        raise ToolError("github_harness is disabled: this finding has no oracle, or no sandbox.")
    return Answer(context.harnesses.offer(asked, context.working_copy))


_TOOLS = (
    Tool("github_glob", searching.Glob, searching.glob),
    Tool("github_grep", searching.Grep, searching.grep),
    Tool("github_read", reading.Read, reading.read),
    Tool("github_edit", editing.Replace, editing.edit, only_reads=False),
    Tool("github_write", editing.Write, editing.write, only_reads=False),
    Tool("github_bash", bash.Bash, bash.bash, only_reads=False),
    Tool("github_relock", relocking.Relock, relocking.relock, only_reads=False),
    Tool("github_harness", TryHarness, _try_harness, only_reads=False),
    Tool("github_list_dir", reading.ListDir, reading.list_dir),
    Tool("github_symbols", questions.Symbols, navigating.ask),
    Tool("github_find_definition", questions.FindDefinition, navigating.ask),
    Tool("github_find_references", questions.FindReferences, navigating.ask),
    Tool("github_repo_map", questions.RepoMap, navigating.ask),
)
_BY_NAME = {tool.name: tool for tool in _TOOLS}

SPECS = tuple(describe(tool.name, tool.arguments) for tool in _TOOLS)
CHANGING_TOOLS = frozenset(tool.name for tool in _TOOLS if not tool.only_reads)


class ToolRun(Struct, frozen=True):
    """A command that failed may have changed files too, so an error can come with proposals."""

    result: ToolResult
    proposed: tuple[Proposed, ...] = ()


class Toolbox:
    """Calls that only read may run together. Any other runs alone, and each of its proposals is
    kept or undone before the next call.
    """

    def __init__(
        self,
        working_copy: WorkingCopy,
        shell: Shell | None,
        look_up: Callable[[questions.Question, questions.Overlay], str],
        focus: Sequence[str],
        harnesses: Harnesses | None = None,
        *,
        may_edit: bool = True,
    ) -> None:
        self._context = ToolContext(working_copy, shell, look_up, tuple(focus), harnesses)
        self._may_edit = may_edit

    def run(self, call: ToolCall) -> ToolRun:
        try:
            answer = self._answer(call)
        except ToolError as error:
            answer = Answer(str(error), is_error=True)
        except OSError as error:  # its full text would name the host's paths
            answer = Answer(f"{call.name} failed: {error.strerror}.", is_error=True)
        secrets = self._context.working_copy.secrets
        text = shorten(mask(answer.text.encode(errors="replace").decode(), secrets))
        proposed = tuple(Proposed(edit, block_for(edit, secrets)) for edit in answer.edits)
        return ToolRun(ToolResult(call, text, answer.is_error), proposed)

    def _answer(self, call: ToolCall) -> Answer:
        if (tool := _BY_NAME.get(call.name)) is None:
            raise ToolError(f"There is no tool {call.name[:100]!r}. Use {', '.join(_BY_NAME)}.")
        arguments = read_arguments(call, tool.arguments)
        for name, value in asdict(arguments).items():
            if isinstance(value, str) and "\0" in value:
                raise ToolError(f"{name} holds a NUL character. Write it as an escape instead.")
        answer = tool.run(arguments, self._context)
        if answer.edits and not self._may_edit:
            self._undo(answer.edits)
            raise ToolError("This was undone: only a harness is wanted, and no file may change.")
        if answer.edits:
            self._refuse_new_addresses(answer.edits)
        return answer

    def _refuse_new_addresses(self, edits: Sequence[Edit]) -> None:
        """The gate would be too late: the next command installs what the manifests name."""
        working_copy = self._context.working_copy
        latest = {edit.path: edit for edit in (*working_copy.edits, *edits)}
        if faults := new_addresses(working_copy.base, list(latest.values())):
            self._undo(edits)
            raise ToolError(
                f"This was undone: {listed(faults)}. Name packages by their version, from the"
                " registries that the project has already."
            )

    def _undo(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            self._context.working_copy.restore(edit.path)
