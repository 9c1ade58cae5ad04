"""Adds options to the test tools that a shell line runs."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence

# For each tool: a pattern for the words that start it, and its options for one such start.
Options = Mapping[str, Callable[[], Sequence[str]]]

_QUOTED = r""""[^"]*"|'[^']*'|`[^`]*`|\$\([^()]*\)|\\."""
_COMMAND = re.compile(rf"""(?:{_QUOTED}|(?!\s+\d[<>])[^;&|<>()\n"'`])+""", re.DOTALL)
_LAUNCHER = (
    r"npx|nyc|c8|istanbul|cross-env|env|env-cmd|dotenv|node|tsx|ts-node|babel-node|yarn|pnpm"
    r"|python[\d.]*|uv|poetry|pipenv|pdm|coverage|timeout|xvfb-run|exec"
)
_VARIABLES = r"""(?:\w+=(?:"[^"]*"|'[^']*'|\S)*+\s+)*"""
_BEFORE_TOOL = rf"\s*{_VARIABLES}(?:(?:\S*/)?(?:{_LAUNCHER})\s(?:.*?\s)??)?(?:\S*/)?"
_INNER_SHELL = re.compile(r"(?<=sh -c )'([^']*)'(?!\S)")
_OUTPUT_TAKEN = re.compile(r"\s*(?:\|(?!\|)|>)")
_OPERANDS = re.compile(r" --(?= )|\s*\Z")


def with_options(line: str, options: Options, without: str = "(?!)") -> str:
    """They come last, so that they override the line's own. Those that match `without` go."""
    unwanted = re.compile(rf"({_QUOTED})| (?:{without})(?!\S)")

    def extended(found: re.Match[str]) -> str:
        command = found[0]
        if _INNER_SHELL.search(command):
            return _INNER_SHELL.sub(
                lambda inner: shlex.quote(with_options(inner[1], options, without)), command
            )
        # Another program may depend on the form of the output, and `$(` may have been cut.
        if _OUTPUT_TAKEN.match(line, found.end()) or command.endswith("$"):
            return command
        for tool, added in options.items():
            start = re.match(rf"{_BEFORE_TOOL}(?:{tool})(?!\S)", command)
            if start and (end := _OPERANDS.search(command, start.end())):
                # Node.js takes whatever follows its first file for another file.
                at = start.end() if start[0].endswith("--test") else end.start()
                own = unwanted.sub(r"\1", command[start.end() : at])
                return f"{start[0]}{own} {shlex.join(added())}{command[at:]}"
        return command

    return _COMMAND.sub(extended, line)
