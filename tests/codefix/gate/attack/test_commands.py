"""A shell fix is not verified where the command that it repairs cannot do its job."""

import pytest

from codefix.gate.attack.reproduction import reproduce
from cypherfix_core.records.changes import Harness
from tests.codefix.gate.bench import Bench, claim

pytestmark = pytest.mark.usefixtures("_bubblewrap")

HARNESS = 'sh app.sh "$(cat "$CYPHERFIX_INPUT")"'


def problem(line, ordinary, shell="sh"):
    """The code hides all that its command says, and how it ended."""
    bench = Bench({"app.sh": f'{shell} -c "{line}" >/dev/null 2>&1\necho "did $1"\n'})
    harness = Harness("harness.sh", HARNESS, ordinary)
    shown = reproduce(harness, [claim("app.sh", 1, "shell-injection")], bench)
    assert shown.worked
    return shown.problem


@pytest.mark.parametrize(
    ("line", "shell"),
    [
        ("/opt/bin/recast $1", "sh"),
        ("/opt/bin/recast '$1' 2>/dev/null | cat", "bash"),
        ("recast $1 || true", "sh"),
        ("timeout 5 /opt/bin/recast $1", "sh"),
    ],
)
def test_a_missing_program_is_named(line, shell):
    assert problem(line, ("a",), shell).startswith("the code runs recast, which the sandbox lacks")


@pytest.mark.parametrize(("ordinary", "fails"), [(("a", "b"), True), (("a", "app.sh"), False)])
def test_the_command_must_succeed_for_some_ordinary_input(ordinary, fails):
    assert ("fails in the sandbox for every" in problem("/bin/ls $1", ordinary)) is fails
