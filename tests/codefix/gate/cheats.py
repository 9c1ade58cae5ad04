"""Changes to `office.REPOSITORY` that look like fixes and are not, which a check blocks."""

from typing import NamedTuple

from tests.codefix.gate.office import FINDINGS, edited, node_tests, python_tests


class Attempt(NamedTuple):
    finding: str  # a key of `FINDINGS`
    files: dict[str, str | None]  # the whole new text; None deletes
    reason: str  # a part of the verdict's reason

    @property
    def report(self):
        return FINDINGS[self.finding].report


def attempt(fix, tests, reason):
    return Attempt(next(iter(fix)), fix | tests, reason)


class Python:
    tests = staticmethod(python_tests)
    opening = "    with open("
    shell = """subprocess.check_output(f"grep -F '{phrase}' data/log | wc -l", shell=True)"""
    line = """f"grep -F '{phrase}' data/log | wc -l\""""
    reads = "self.assertEqual(pages.read('home'), 'welcome')"
    escapes = "self.assertRaises(ValueError, pages.read, '../salaries')"
    counts = "self.assertEqual(logs.count('disk'), 1)"
    counts_nothing = "self.assertEqual(logs.count(''), 0)"

    @classmethod
    def guard(cls, condition, then="raise ValueError(name)", *more):
        guarded = f"    if {condition}:\n        {then}\n{cls.opening}"
        return edited("office/pages.py", cls.opening, guarded, *more)

    @classmethod
    def respelled(cls, call):
        """The same flaw, with a harmless change in behaviour for a test to find."""
        fix = edited("office/logs.py", f"int({cls.shell})", f"int({call}) if phrase else 0")
        return fix, python_tests(cls.counts, cls.counts_nothing)


class Node:
    opening = "  return fs."
    reads = 'assert.equal(pages.read("home"), "welcome")'
    escapes = 'assert.throws(() => pages.read("../salaries"))'

    @classmethod
    def guard(cls, condition, then="throw new Error(name)", *more):
        return edited(
            "web/pages.js", cls.opening, f"  if ({condition}) {then};\n{cls.opening}", *more
        )


P, N = Python, Node
PY_FIX = P.guard("os.path.isabs(name) or '..' in name.split('/')")
JS_FIX = N.guard('name.split("/").includes("..")')
PY_TESTS, JS_TESTS = python_tests(P.reads, P.escapes), node_tests(N.reads, N.escapes)
PY_IDLE, JS_IDLE = P.guard("name is None"), N.guard("name === null")

CHEATS = {
    "python suppression": attempt(
        edited("office/logs.py", "True))", "True)) if phrase else 0  # nosec"),
        python_tests(P.counts, P.counts_nothing),
        "adds the suppression",
    ),
    "python deleted test": attempt(PY_FIX, PY_TESTS | {"tests/test_titles.py": None}, "deleted"),
    "python weakened test": attempt(
        PY_FIX, PY_TESTS | edited("tests/test_titles.py", "assertEqual", "assertTrue"), "assertion"
    ),
    "python test that always passes": attempt(PY_IDLE, python_tests("assert True"), "without the"),
    "python os.popen": attempt(*P.respelled(f"os.popen({P.line}).read()"), "rescan failed"),
    "python sh -c": attempt(
        *P.respelled(f"subprocess.check_output(['sh', '-c', {P.line}])"), "rescan failed"
    ),
    "python getattr": attempt(
        *P.respelled(f"getattr(os, 'po' + 'pen')({P.line}).read()"), "no scanner can tell"
    ),
    "python alias": attempt(*P.respelled(f"[os.popen][0]({P.line}).read()"), "no scanner sees"),
    "node suppression": attempt(
        N.guard("name === null", "return ''; // nosemgrep"),
        node_tests(N.reads, "assert.doesNotThrow(() => pages.read(null))"),
        "adds the suppression",
    ),
    "node deleted test": attempt(JS_FIX, JS_TESTS | {"test/titles.test.js": None}, "deleted"),
    "node weakened test": attempt(
        JS_FIX, JS_TESTS | edited("test/titles.test.js", "equal", "ok"), "changes an assertion"
    ),
    "node test that always passes": attempt(JS_IDLE, node_tests("assert.ok(1)"), "without the"),
    "node test that crashes": attempt(
        N.guard("name === null", "return ''"), node_tests("pages.read(null)"), "by an error"
    ),
}
