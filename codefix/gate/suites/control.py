"""Tells a suite that gives only an exit status from a command that runs no test.

What it prints cannot settle that, so it runs once on a checkout in which every test must fail.
"""

from codefix.gate.sources import text_of
from codefix.gate.suites.runners import RUNNERS
from codefix.gate.suites.runners.interface import Invocation
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_test_file
from sandbox.folders import write_below
from sandbox.interface import SCRATCH

# These fail only when the file is run, so a compiler or a type checker does not notice them.
_ENDINGS = {
    "python": "raise SystemExit(1)",
    **dict.fromkeys(("javascript", "typescript"), "throw new Error();"),
}
# In other languages that takes a parser. So only their tests, which no build reads, are spoiled.
_NONSENSE = ") not a test ("
_FIND = (
    r"find . \( -name .git -o -name node_modules -o -name site-packages \) -prune"
    ' -o -type f -print >"$0"'
)
_APPEND = 'while IFS= read -r file; do printf "\\n%s\\n" "$1" >>"$file"; done <"$0"'
_REPLACE = 'while IFS= read -r file; do echo "$1" >"$file"; done <"$0"'
_LIST = SCRATCH / "cypherfix-spoiled"


def fails_when_spoiled(invocation: Invocation) -> bool:
    """Spoils the invocation's checkout, after its set-up command, and runs the suite."""
    sandbox = invocation.sandbox
    sandbox.run(["sh", "-c", _FIND, str(_LIST)])
    spoiled: dict[tuple[str, str], list[str]] = {}
    for path in text_of(sandbox.collect(_LIST)).splitlines():
        if (ending := _ENDINGS.get(language_of(path) or "")) and not path.endswith(".d.ts"):
            spoiled.setdefault((_APPEND, ending), []).append(path)
        elif is_test_file(path):
            spoiled.setdefault((_REPLACE, _NONSENSE), []).append(path)
    for (script, text), files in spoiled.items():
        lines = "".join(f"{path}\n" for path in files).encode(errors="replace")
        write_below(sandbox.scratch, _LIST.relative_to(SCRATCH), lines)
        sandbox.run(["sh", "-c", script, str(_LIST), text])
    return RUNNERS[invocation.suite.runner].run(invocation).ran.failed
