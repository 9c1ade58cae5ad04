"""Runs a program with a list of arguments, instead of handing a string to `sh -c`."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from codefix.recipes import shell_commands
from codefix.recipes.go import layout, strings
from codefix.recipes.go.building import built_at, read_string
from codefix.recipes.go.source import GoSource, function_of
from codefix.recipes.go.strings import Hole
from codefix.recipes.go.values import Expression
from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.splicing import Splice
from codefix.recipes.syntax import arguments, text
from cypherfix_core.records.findings import Severity
from cypherfix_core.weaknesses import Weakness

_PROGRAM_AT = {"os/exec.Command": 0, "os/exec.CommandContext": 1}
_SHELL = re.compile(r'["`]((/usr)?/bin/)?(ba|da)?sh["`] ["`]-c["`]')
_NEEDS_SHELL = re.compile(r"\.(Env|Args|Path)\s*=[^=]|\b(ExitError|ExitCode|ProcessState)\b")


def _find(source: GoSource) -> Iterator[Node]:
    for call in source.calls_to(*_PROGRAM_AT):
        given = arguments(call)[_PROGRAM_AT[source.callee(call)] :]
        if len(given) == 3 and _SHELL.fullmatch(" ".join(map(text, given[:2]))):
            yield call


def _has_values(source: GoSource, call: Node) -> bool:
    """Whether a command is put together here, and not only passed on for the shell to run."""
    built = read_string(source, arguments(call)[-1])
    holes = [one for one in built.pieces if isinstance(one, Hole)]
    return len(holes) < len(built.pieces) and not all(one.is_harmless for one in holes)


def _rewrite(source: GoSource, call: Node) -> Rewrite:
    shell, _, script = arguments(call)[-3:]
    strings.check_uncommented(call)
    built = read_string(source, script)
    command = shell_commands.split(strings.parts_of(built.pieces))
    if not command.values:
        raise UnsureError("the command is constant, so nothing can be injected; dismiss it")
    if built.logs:
        raise UnsureError(f"`{text(script)}` is also logged; log the arguments instead")
    words = [strings.joined(source, word, call) or '""' for word in command.words]
    splices = [Splice(shell.start_byte, script.end_byte, ", ".join(words))]
    splices += [layout.without(source, one) for one in built.statements]
    doubts = [_doubt(one, is_quoted=one not in command.unquoted) for one in command.values]
    if used := _NEEDS_SHELL.search(text(function_of(call))):
        doubts.append(
            f"the code uses `{used[1] or used[2]}`; without a shell, the program is looked up in "
            "this process's PATH, and a missing one gives no exit status"
        )
    return Rewrite(splices, notes=[shell_commands.DASH_NOTE], doubt=next(filter(None, doubts), ""))


def _doubt(hole: Hole, *, is_quoted: bool) -> str:
    """Why the shell may have done something to a value that legitimate input relies on."""
    if strings.is_escaped(hole.value):
        return f"`{hole.code}` is escaped or quoted by hand, which would have to go too"
    for origin in [] if hole.integer else hole.value.origins():
        if (known := strings.constant(origin)) is not None:
            shell_commands.check_text(hole, known, is_quoted=is_quoted)
        elif not (is_quoted or _is_one_word(origin)):
            return f"nothing shows that `{hole.code}` is one word, and the shell would split it"
    return ""


def _is_one_word(value: Expression) -> bool:
    return value.is_from_request or value.member in ("strconv.Itoa", "strconv.FormatInt")


RECIPE = Rewriter(
    source=GoSource,
    weakness=Weakness.SHELL_INJECTION,
    looks_for="command built for `sh -c`",
    mentions=r'["`]-c["`]',
    find=_find,
    reports=_has_values,
    related=lambda source, call: built_at(source, arguments(call)[-1]),
    rewrite=_rewrite,
    keeps_behaviour=False,  # a request may hold a wildcard, or several words
    severity=Severity.HIGH,
    summary=(
        "Ran the program with a list of arguments, without a shell. Each value is now exactly one "
        "argument, with no wildcards or variables expanded."
    ),
)
