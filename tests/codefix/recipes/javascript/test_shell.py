import pytest

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

kit = Kit("app/tools.js", Weakness.SHELL_INJECTION)

IMPORT = "const { exec } = require('child_process');"
PING = "(`ping -c 2 ${req.query.host}`"
SAFE = "('ping', ['-c', '2', String(req.query.host)]"


def handler(setup, body):
    return f"{setup}\nexports.handle = async (req, name) => {{\n  {body}\n}};\n"


@pytest.mark.parametrize(
    ("setup", "function", "new_setup", "new_function"),
    [
        (IMPORT, "exec", "const { execFile } = require('child_process');", "execFile"),
        ("import cp from 'node:child_process';", "cp.execSync", None, "cp.execFileSync"),
        (
            "const { exec, execFile } = require('child_process');",
            "exec",
            "const { execFile } = require('child_process');",
            "execFile",
        ),
        (
            "import { execSync as run } from 'child_process';",
            "run",
            "import { execFileSync } from 'child_process';",
            "execFileSync",
        ),
        (
            "const exec = require('child_process').exec\nexports.exec = exec",
            "exec",
            "const exec = require('child_process').exec\n"
            "const execFile = require('child_process').execFile\nexports.exec = exec",
            "execFile",
        ),
        (
            f"{IMPORT}\nconst run = util.promisify(exec);",
            "await run",
            "const { execFile } = require('child_process');\n"
            "const execFileAsync = util.promisify(execFile);",
            "await execFileAsync",
        ),
        (
            f"{IMPORT}\nexports.all = [exec];",
            "exec",
            "const { exec, execFile } = require('child_process');\nexports.all = [exec];",
            "execFile",
        ),
    ],
)
def test_the_import_follows_the_call(setup, function, new_setup, new_function):
    kit.check(
        handler(setup, f"{function}{PING}, {{ timeout: 5 }});"),
        handler(new_setup or setup, f"{new_function}{SAFE}, {{ timeout: 5 }});"),
    )


def test_the_commands_variable_goes_with_it():
    before = "const command = 'gzip \"' + name + '.log\"';\n  exec(command, () => {});"
    assert handler("", "execFile('gzip', [name + '.log'], () => {});") in kit.fixed(
        handler(IMPORT, before)
    )


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("exec(`ls ${name}`)", "one word"),
        ("exec(`ls ${req.query.all ? '-l -a' : '-l'}`)", "`-l -a`"),
        ("const logs = `${req.query.a}/*.log`; exec(`ls ${logs}`)", "*.log"),
        ("exec(`ls ${req.query.a} | wc`)", "a pipe"),
        ("exec(`ls ${quote(req.query.a)}`)", "by hand"),
        ("exec(`ls ${JSON.stringify(req.query.a)}`)", "quotes of its own"),
        ("exec(`npm view ${req.query.a}`)", "Windows"),
        (f"exec{PING}, {{ shell: 'bash' }})", "choose a shell"),
        (f"exec{PING}, name)", "choose a shell"),
        (f"exec{PING}, (error) => error.code === 127)", "missing program"),
        (f"const execFile = 1; exec{PING})", "something else"),
        (f"name.map((exec) => exec{PING}))  //!", "has no command"),
    ],
)
def test_what_may_need_the_shell_is_declined(body, reason):
    assert reason in kit.declined(handler(IMPORT, body)).reason


def test_the_scan_reports_only_commands_that_a_request_reaches():
    body = f'exec(`git show "${{name}}"`);\n  /a/.exec(req.query.a);\n  exec{PING});'
    assert kit.detected(handler(IMPORT, body)) == [5]
