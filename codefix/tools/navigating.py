"""The four tools that put a question to the code index."""

from msgspec.structs import replace

from codefix.index.questions import FindDefinition, FindReferences, Question, RepoMap, Symbols
from codefix.tools.interface import Answer, Desk
from codefix.tools.paths import normalise


def ask(question: Question, desk: Desk) -> Answer:
    overlay = {edit.path: edit.after for edit in desk.workspace.edits}
    return Answer(desk.look_up(_located(question, desk), overlay))


def _located(question: Question, desk: Desk) -> Question:
    def existing(given: str) -> str:
        desk.workspace.find(path := normalise(given))
        return path

    match question:
        case Symbols() | FindReferences():
            return replace(question, file_path=existing(question.file_path))
        case FindDefinition():
            return replace(question, scope=existing(question.scope))
        case RepoMap():
            focus = tuple(map(existing, question.focus_paths))
            return replace(question, focus_paths=focus or desk.focus)
