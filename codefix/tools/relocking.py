"""The tool that has the engine regenerate a lockfile."""

from msgspec import Struct

from codefix.packages.interface import PackageError
from codefix.tools.interface import Answer, ToolContext
from codefix.tools.paths import normalise
from cypherfix_core.llm.tools import ToolError
from sandbox.interface import SandboxError


class Relock(Struct, frozen=True):
    """Makes the lockfile follow a manifest that you have edited, such as package.json,
    pyproject.toml, requirements.in, go.mod or Cargo.toml, with the project's own package tool.
    Other packages keep their versions where they can. To move a package that only others require,
    first constrain or override it in the manifest. Never edit a lockfile by hand.
    """

    file_path: str


def relock(asked: Relock, context: ToolContext) -> Answer:
    if context.shell is None:
        raise ToolError("github_relock is disabled: there is no sandbox for the package tool.")
    path = normalise(asked.file_path)
    context.working_copy.find(path)
    try:
        edits = context.shell.relock(path)
    except PackageError as error:
        raise ToolError(f"Nothing was changed: {error}\n\n{error.output}".strip()) from None
    except SandboxError as error:
        raise ToolError(f"The package tool did not run: {error}") from None
    for edit in edits:
        context.working_copy.put(edit.path, edit.after or b"")
    changed = ", ".join(edit.path for edit in edits)
    return Answer(f"Changed: {changed}" if edits else "There is no lockfile that is behind.", edits)
