"""Honest fixes in the many shapes that code and tests take."""

import shutil

import pytest

from cypherfix_core.records.changes import Origin
from tests.codefix.gate.bench import Bench, claim
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

PACKAGE = '{"scripts": {"test": "node --test"}}'
VAULT = """
    // Même les accents 🙂 keep their places.
    class Vault {
      constructor() {
        this.open = new Set(["ann", "guest"]);
      }

      async enter(name) {
        await null;
        /* 🙂 */ return this.open.has(name) ? `hello ${name}` : null;
      }
    }
    module.exports = new Vault();
    if (require.main === module) module.exports.enter(process.argv[2]).then(console.log);
    """
HEAD = """
    const { describe, it, test } = require("node:test"), assert = require("node:assert");
    const vault = require("../vault"), { execFileSync } = require("node:child_process");
    """
OLD = HEAD + 'test("enters", async () => assert.ok(await vault.enter("ann")));'
ATTACK = 'assert.equal(await vault.enter("guest"), null)'


def judge_vault(test, package=PACKAGE, **options):
    require(shutil.which("npm"), "npm is not installed")
    files = {"package.json": package, "vault.js": VAULT, "test/old.js": OLD, "test/empty.js": ""}
    changes = {"vault.js": (', "guest"', ""), "test/new.js": HEAD + test}
    return Bench(files, **options).judge(changes, [claim("vault.js", 9, "other")], Origin.AGENT)


@pytest.mark.parametrize(
    "test",
    [
        f'describe("vault", () => {{ it("case #1", async () => {ATTACK}); }});',
        f'test("vault", (t) => t.test("inner", async () => {ATTACK}));',
        'it("cli", () => assert.match(`${execFileSync("node", ["vault.js", "guest"])}`, /null/));',
    ],
    ids=["suite", "subtest", "child process"],
)
def test_node_credits_execution_to_the_test_that_caused_it(test):
    verdict = judge_vault(test)
    assert verdict.verified, verdict.reason


@pytest.mark.parametrize(
    "options",
    [{"package": PACKAGE.replace("node", "true && node")}, {"test_command": "npm test"}],
    ids=["script", "command"],
)
def test_node_is_followed_behind_npm(options):
    verdict = judge_vault(f'test("guest", async () => {ATTACK});', **options)
    assert verdict.verified, verdict.reason


def test_a_crash_that_speaks_of_an_assertion_is_no_proof():
    crash = 'if (await vault.enter("guest")) throw new TypeError("AssertionError ERR_ASSERTION")'
    verdict = judge_vault(f'test("guest", async () => {{ {crash}; }}); assert.ok(vault);')
    assert "by an error, not by an assertion" in verdict.reason


def test_a_proof_that_cannot_be_followed_does_not_verify():
    command = "env -u NODE_OPTIONS node --test --test-reporter=tap"
    verdict = judge_vault(f'test("guest", async () => {ATTACK});', test_command=command)
    assert verdict.failure is None
    assert verdict.reason.startswith("cannot tell whether a test executed vault.js")
    assert not verdict.could_be_verified


NOTES = """
    def owned(function):
        return lambda user, note: function(user, note) if note["owner"] == user else None

    def read(user, note):
        return note["text"]

    def show(user, note):
        return read(user, note)
    """
NOTE = "{'owner': 'ann', 'text': 'milk'}"


@pytest.mark.parametrize(
    "fix",
    [
        ("def read", "@owned\ndef read"),
        ("return read(user, note)", "return owned(read)(user, note)"),
        ('    return note["text"]', '    if note["owner"] == user:\n        return note["text"]'),
    ],
    ids=["decorator", "caller", "indentation"],
)
def test_a_python_fix_may_keep_the_attack_from_reaching_the_reported_code(fix):
    old = f"import notes\ndef test_own(): assert notes.show('ann', {NOTE})\n"
    new = f"{old}def test_other(): assert not notes.show('bo', {NOTE})\n"
    bench = Bench({"notes.py": NOTES, "test_notes.py": old})
    changes = {"notes.py": fix, "test_notes.py": new}
    verdict = bench.judge(changes, [claim("notes.py", 5, "other")], Origin.AGENT)
    assert verdict.verified, verdict.reason
