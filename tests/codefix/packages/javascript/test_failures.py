"""Which of a tool's many lines are given as the reason for its failure."""

import pytest

from codefix.packages.javascript.failures import explained
from sandbox.interface import CommandResult

COMPILER = [
    "../a.cc:1:14: warning: unused variable 'error_code' [-Wunused-variable]",
    "../a.cc:2:16: error: 'nope' was not declared in this scope",
    *["    3 | void h(){int error;}"] * 300,
    "gyp ERR! stack Error: `make` failed with exit code: 2",
]
ADDON = "/workspace/node_modules/a/node_modules/@b/addon"
NOT_COMPILED = f"the install script of @b/addon fails: {COMPILER[1]}"


def npm(*lines):
    return [f"npm error {line}" for line in lines]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (npm("code 1", f"path {ADDON}", "command failed", *COMPILER), NOT_COMPILED),
        ([f"error {ADDON}: Command failed.", "Exit code: 1", *COMPILER], NOT_COMPILED),
        ([f"{ADDON} install: {line}" for line in (*COMPILER, "Failed")], NOT_COMPILED),
        (
            npm(f"path {ADDON}", "command failed", "gyp ERR! stack Error: not found: make"),
            "the install script of @b/addon fails: Error: not found: make",
        ),
        (
            npm(
                *("code ERESOLVE", "Found: acorn@7.1.1", '  acorn@"7.1.1" from the root project'),
                *("Could not resolve dependency:", 'peer acorn@"^6.0.0" from acorn-jsx@5.0.1'),
            ),
            'Found: acorn@7.1.1; peer acorn@"^6.0.0" from acorn-jsx@5.0.1',
        ),
        (
            npm("code EUSAGE", "", "Missing: ms@2.0.0 from lock file", "Usage:"),
            "Missing: ms@2.0.0 from lock file",
        ),
    ],
    ids=["npm", "yarn", "pnpm", "no compiler", "peers", "stale lockfile"],
)
def test_the_line_that_says_why_is_quoted(lines, reason):
    error = explained("it", CommandResult(1, "\n".join(lines), 0))
    assert str(error) == f"it failed: {reason}"
