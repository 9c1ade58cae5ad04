"""The tool that runs a command in the sandbox."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct

from codefix.tools.interface import Answer, ToolContext
from codefix.tools.survey import MAX_BYTES, MAX_FILES, Effects, Survey
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.masking import mask
from cypherfix_core.prose import cut, listed
from sandbox.interface import CommandResult, Exceeded, SandboxError

LEAST_MS, MOST_MS = 1000, 600_000
MAX_COMMAND_BYTES = 100_000  # Linux takes 128 KiB in one argument
_MOST_NAMED = 10

# Python trusts a cached module whose source has the same size and the same second.
_ENVIRONMENT = {"PYTHONDONTWRITEBYTECODE": "1"}
_LIMITS = {
    Exceeded.MEMORY: "The command was stopped for using too much memory.",
    Exceeded.PROCESSES: "The command reached the limit on processes.",
    Exceeded.DISK: "The command wrote too much to the disk. Its changes were undone.",
    Exceeded.OUTPUT: "The command printed more than can be kept. Make it print less.",
}


class Bash(Struct, frozen=True):
    """Runs a bash command in the repository's root, in a sandbox without the internet. The
    project's dependencies are installed read-only, and anew when its manifests change. Each call
    is a new shell, and nothing keeps running after it. Text files that it changes, creates or
    deletes in the repository become part of your fix, so put scratch files in /tmp.
    """

    command: str
    timeout: Annotated[int, Meta(description="In milliseconds, up to 600000.")] = 120_000


def bash(asked: Bash, context: ToolContext) -> Answer:
    if context.shell is None:
        raise ToolError("github_bash is disabled: there is no sandbox. The other tools all work.")
    if len(asked.command.encode()) > MAX_COMMAND_BYTES:
        raise ToolError("The command is too long. Write files with github_write.")
    seconds = min(max(asked.timeout, LEAST_MS), MOST_MS) / 1000
    try:
        ready = context.shell.sandbox()
        survey = Survey(context.working_copy)
        command = ["bash", "-c", "--", asked.command]
        ran = ready.sandbox.run(command, env=_ENVIRONMENT, seconds=seconds)
    except SandboxError as error:
        raise ToolError(f"The command did not run: {error}") from None
    if ran.exceeded is Exceeded.DISK:  # The sandbox removed whatever it wrote to.
        survey.undo_everything()
    effects = survey.effects()
    output = mask(ran.output, [*context.working_copy.secrets, *context.working_copy.key_lines])
    lacking = (f"Before this, {failure.reason}" for failure in ready.installs.failures.values())
    notes = [f"[{note}]" for note in (*lacking, *_ending(ran, seconds), *_account(effects))]
    text = "\n".join([output.rstrip("\n") or "(no output)", *notes])
    return Answer(
        text,
        effects.edits,
        is_error=bool(ran.status) or ran.exceeded is Exceeded.DISK or effects.was_too_much,
    )


def _ending(ran: CommandResult, seconds: float) -> Iterator[str]:
    if ran.exceeded is Exceeded.TIME:
        yield f"The command was stopped after {seconds:g} s. Run less, or raise the timeout."
    elif ran.exceeded:
        yield _LIMITS[ran.exceeded]
    if ran.status:
        yield f"Exit status {ran.status}"


def _account(effects: Effects) -> Iterator[str]:
    if effects.was_too_much:
        yield (
            f"Everything was undone: one command may change {MAX_FILES} files of"
            f" {MAX_BYTES // 2**20} MiB in all. Change only what the fix needs, and send other"
            " output to /tmp."
        )
    verbs: dict[str, list[str]] = {}
    for edit in effects.edits:
        verb = "Created" if edit.before is None else "Deleted" if edit.after is None else "Changed"
        verbs.setdefault(verb, []).append(edit.path)
    for verb, paths in verbs.items():
        yield f"{verb}: {_some(paths)}"
    for reason, paths in effects.left_out.items():
        yield f"Left out of the fix ({reason}): {_some(paths)}"


def _some(paths: Sequence[str]) -> str:
    return listed((cut(path, 200) for path in sorted(paths)), _MOST_NAMED)
