"""The four tools that put a question to the code index."""

from msgspec.structs import replace

from codefix.index.questions import FindDefinition, FindReferences, Question, RepoMap, Symbols
from codefix.tools.interface import Answer, ToolContext
from codefix.tools.paths import normalise


def ask(question: Question, context: ToolContext) -> Answer:
    overlay = {edit.path: edit.after for edit in context.working_copy.edits}
    return Answer(context.look_up(_located(question, context), overlay))


def _located(question: Question, context: ToolContext) -> Question:
    def existing(given: str) -> str:
        context.working_copy.find(path := normalise(given))
        return path

    match question:
        case Symbols() | FindReferences():
            return replace(question, file_path=existing(question.file_path))
        case FindDefinition():
            return replace(question, scope=existing(question.scope))
        case RepoMap():
            focus = tuple(map(existing, question.focus_paths))
            return replace(question, focus_paths=focus or context.focus)
