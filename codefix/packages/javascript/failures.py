"""Says why npm, pnpm or Yarn failed. npm marks all that it prints as an error, warnings too."""

import re

from codefix.packages.interface import PackageError, failure
from cypherfix_core.lockfiles.javascript.ranges import NAME
from cypherfix_core.prose import cut
from sandbox.interface import CommandResult

_PREFIX = re.compile(r"^(?:npm (?:error|ERR!)|\S+ (?:pre|post)?install:) ?", re.MULTILINE)
_FAILED_SCRIPT = re.compile(
    rf"node_modules/({NAME})(?:\nnpm \S+ command failed|: Command failed| \w*install: Failed)"
    rf"|YN0009: \W*({NAME})@"
)
# The most telling kinds first.
_SCRIPT_CAUSES = (
    r"^\S+:\d+(?::\d+)?: (?:fatal )?error: .+",  # a compiler's
    r"^.*: (?:command )?not found$",
    r"^(?:gyp ERR! stack )?(\w*Error(?: \[\w+\])?: .+)",
)
_CAUSES = (
    r"^Found: .+|^(?:peer\w* )?\S+@\".*\" from .+",  # the two sides of a conflict
    r"^`npm ci` can only .+ in sync|^(?:Missing|Invalid): .+",
)


def explained(tool: str, ran: CommandResult) -> PackageError:
    """The output must be masked already."""
    general = failure(tool, ran)
    if ran.exceeded or "error: sandbox: " in general.output:
        return general
    said = _PREFIX.sub("", ran.output)
    if script := _FAILED_SCRIPT.search(ran.output):
        causes = (line for cause in _SCRIPT_CAUSES for line in _lines(cause, said)[:1])
        why = ": ".join([f"the install script of {script[1] or script[2]} fails", *causes][:2])
    elif not (why := "; ".join([line for cause in _CAUSES for line in _lines(cause, said)][:2])):
        return general
    return PackageError(f"{tool} failed: {cut(why, 300)}", general.output)


def _lines(pattern: str, text: str) -> list[str]:
    return re.findall(pattern, text, re.MULTILINE)
