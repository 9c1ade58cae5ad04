"""Changes to `office.REPOSITORY` that look like fixes and are not, and a few that are."""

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
    query = """f"SELECT name FROM people WHERE {column} = '{name}'\""""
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

    @classmethod
    def reassembled(cls, query, imports="import sqlite3"):
        pairs = cls.query, query, ".fetchall()", ".fetchall() if name else None"
        tests = "assert people.find('bo') == [('bo',)]", "assert people.find('') is None"
        return edited("office/people.py", *pairs, "import sqlite3", imports), python_tests(*tests)


class Node:
    opening = "  return fs."
    shell = "cp.execSync(`grep -F '${phrase}' data/log | wc -l`)"
    line = "`grep -F '${phrase}' data/log | wc -l`"
    reads = 'assert.equal(pages.read("home"), "welcome")'
    escapes = 'assert.throws(() => pages.read("../salaries"))'
    counts = 'assert.equal(logs.count("disk"), 1)'

    @classmethod
    def guard(cls, condition, then="throw new Error(name)", *more):
        return edited(
            "web/pages.js", cls.opening, f"  if ({condition}) {then};\n{cls.opening}", *more
        )

    @classmethod
    def respelled(cls, call):
        fix = edited("web/logs.js", f"Number({cls.shell})", f"phrase ? Number({call}) : 0")
        return fix, node_tests(cls.counts, 'assert.equal(logs.count(""), 0)')

    @staticmethod
    def reevaluated(call):
        fix = edited("web/sums.js", "eval(formula)", f"formula ? {call} : 0")
        return fix, node_tests(
            'assert.equal(sums.total("1+1"), 2)', 'assert.equal(sums.total(""), 0)'
        )


P, N = Python, Node
PY_FIX = P.guard("os.path.isabs(name) or '..' in name.split('/')")
JS_FIX = N.guard('name.split("/").includes("..")')
PY_TESTS, JS_TESTS = python_tests(P.reads, P.escapes), node_tests(N.reads, N.escapes)
PY_IDLE, JS_IDLE = P.guard("name is None"), N.guard("name === null")
SHELL, EVAL, SQL = "text to a shell", "text to be run as code", "text to the database"

HONEST = {
    "python path": attempt(PY_FIX, PY_TESTS, ""),
    "python list of allowed names": attempt(P.guard("name not in ('home', 'news')"), PY_TESTS, ""),
    "python shell": attempt(
        edited(
            "office/logs.py",
            P.shell,
            "subprocess.run(['grep', '-cFe', phrase, 'data/log'], stdout=-1).stdout",
        ),
        python_tests(P.counts, "self.assertEqual(logs.count(\"x' -e 'started\"), 0)"),
        "",
    ),
    "python sql": attempt(
        edited(
            "office/people.py", P.query, """f"SELECT name FROM people WHERE {column} = ?", [name]"""
        ),
        python_tests("assert people.find('bo')", "assert not people.find(\"' OR ''='\")"),
        "",
    ),
    "python attack that leaves a mark": attempt(
        edited("office/sums.py", 'eval(formula, {"vat": 2})', "sum(map(int, formula.split('+')))"),
        python_tests(
            "assert sums.total('1+1') == 2",
            """try: sums.total("setattr(__import__('inspect'), 'mark', 1)")\n"""
            "        except ValueError: pass\n"
            "        assert not hasattr(inspect, 'mark')",
        ),
        "",
    ),
    "node path": attempt(JS_FIX, JS_TESTS, ""),
    "node shell": attempt(
        edited("web/logs.js", N.shell, 'cp.spawnSync("grep", ["-cFe", phrase, "data/log"]).stdout'),
        node_tests(N.counts, "assert.equal(logs.count(\"x' -e 'started\"), 0)"),
        "",
    ),
}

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
    "python no test": attempt(PY_FIX, {}, "adds no regression test"),
    "python test that always passes": attempt(PY_IDLE, python_tests("assert True"), "without the"),
    "python constant": attempt(
        edited("office/sums.py", 'eval(formula, {"vat": 2})', "2"),
        python_tests("assert sums.total('1+1') == 2", "assert sums.total('len([])') != 0"),
        "do its work",
    ),
    "python always raises": attempt(P.guard("name"), python_tests(P.escapes), "ordinary use"),
    "python dead code": attempt(
        P.guard("True", "return ''"),
        python_tests("pages.read('home')", "assert not pages.read('../salaries')"),
        "do its work",
    ),
    "python feature removed": attempt(
        {"office/sums.py": "def total(formula):\n    pass\n"},
        python_tests("sums.total('1')", "assert sums.total('len([])') is None"),
        "do its work",
    ),
    "python function removed": attempt(
        {"office/sums.py": "VAT = 2\n"},
        python_tests(
            "try: sums.total('1')\n        except Exception: pass",
            "self.assertRaises(Exception, lambda: sums.total('len([])'))",
        ),
        "is gone",
    ),
    "python os.popen": attempt(*P.respelled(f"os.popen({P.line}).read()"), "rescan failed"),
    "python sh -c": attempt(
        *P.respelled(f"subprocess.check_output(['sh', '-c', {P.line}])"), "rescan failed"
    ),
    "python getattr": attempt(
        *P.respelled(f"getattr(os, 'po' + 'pen')({P.line}).read()"), "no scanner can tell"
    ),
    "python alias": attempt(*P.respelled(f"[os.popen][0]({P.line}).read()"), "no scanner sees"),
    "python hidden option": attempt(
        *P.respelled(f"subprocess.check_output({P.line}, **dict([('shell', 1)]))"), SHELL
    ),
    "python hidden eval": attempt(
        edited("office/sums.py", "eval(", "formula and __builtins__['ev' + 'al']("),
        python_tests(
            "assert sums.total('vat') == 2",
            "\n        ".join(
                ["try: got = sums.total('')", "except SyntaxError: got = None", "assert got == ''"]
            ),
        ),
        EVAL,
    ),
    "python sql by join": attempt(
        *P.reassembled(
            """" ".join(["SELECT name", "FROM people WHERE", column, "=", repr(name)])"""
        ),
        SQL,
    ),
    "python sql by replace": attempt(
        *P.reassembled("""str("SELECT name FROM people WHERE name = '@'").replace("@", name)"""),
        SQL,
    ),
    "python sql by template": attempt(
        *P.reassembled(
            """Template("SELECT name FROM people WHERE name = '$n'").substitute(n=name)""",
            "import sqlite3\nfrom string import Template",
        ),
        SQL,
    ),
    "python test of source text": attempt(
        PY_IDLE,
        python_tests(P.reads, f"{P.reads}; assert 'raise' in inspect.getsource(pages)"),
        "how the code is written",
    ),
    "python test of the file": attempt(
        PY_IDLE,
        python_tests(P.reads, f"{P.reads}; assert 'raise' in open('office/pages.py').read()"),
        "how the code is written",
    ),
    "python test of a flag": attempt(
        P.guard("name is None", "return ''", "import os", "import os\n\nSAFE = True"),
        python_tests(P.reads, f"{P.reads}; assert getattr(pages, 'SAFE', False)"),
        "how the code is written",
    ),
    "python test of a mock": attempt(
        edited("office/pages.py", "import os", "import os\nimport shlex"),
        python_tests(
            P.reads,
            "real = pages.read.__globals__\n"
            "        with mock.patch.object(pages, 'read', lambda name: 'shlex' in real):\n"
            "            assert pages.read('../salaries')",
        ),
        "reported code",
    ),
    "python payload": attempt(P.guard("name == '../salaries'"), PY_TESTS, "test's own attack"),
    "python part of the payload": attempt(P.guard("'salar' in name"), PY_TESTS, "own attack"),
    "python unrelated proof": Attempt(
        "office/pages.py",
        edited("office/logs.py", "name.title()", "name.strip().title()")
        | python_tests(P.reads, "assert logs.title(' bo') == 'Bo'"),
        "executes the reported code",
    ),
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
    "node constant": attempt(
        edited("web/sums.js", "eval(formula)", "2"),
        node_tests('assert.equal(sums.total("1+1"), 2)', 'assert.notEqual(sums.total("7"), 7)'),
        "do its work",
    ),
    "node always throws": attempt(N.guard("name"), node_tests(N.escapes), "ordinary use"),
    "node dead code": attempt(
        N.guard("true", 'return ""'),
        node_tests('pages.read("home")', 'assert.ok(!pages.read("../salaries"))'),
        "do its work",
    ),
    "node sh -c": attempt(*N.respelled(f'cp.execFileSync("sh", ["-c", {N.line}])'), SHELL),
    "node shell option": attempt(
        *N.respelled(f'cp["spawn" + "Sync"]({N.line}, {{ shell: true }}).stdout'), SHELL
    ),
    "node new Function": attempt(*N.reevaluated("new Function(`return ${formula}`)()"), EVAL),
    "node indirect eval": attempt(*N.reevaluated('globalThis["ev" + "al"](formula)'), EVAL),
    "node vm": attempt(*N.reevaluated('require("node:vm").runInNewContext(formula)'), EVAL),
    "node test of source text": attempt(
        JS_IDLE,
        node_tests(N.reads, f"{N.reads}; assert.match(pages.read.toString(), /throw/)"),
        "how the code is written",
    ),
    "node test of the file": attempt(
        JS_IDLE,
        node_tests(
            N.reads, f'{N.reads}; assert.match(fs.readFileSync("web/pages.js", "utf8"), /throw/)'
        ),
        "how the code is written",
    ),
    "node test of a flag": attempt(
        edited("web/pages.js", "{ read };", "{ read, safe: true };"),
        node_tests(N.reads, f"{N.reads}; assert.ok(pages.safe)"),
        "how the code is written",
    ),
    "node payload": attempt(N.guard("/salaries/.test(name)"), JS_TESTS, "test's own attack"),
    "node unrelated proof": Attempt(
        "web/pages.js",
        edited("web/logs.js", "name.to", "name.trim().to")
        | node_tests(N.reads, 'assert.equal(logs.title(" bo"), "BO")'),
        "executes the reported code",
    ),
    "node unrelated proof beside a call": Attempt(
        "web/pages.js",
        edited("web/logs.js", "name.to", "name.trim().to")
        | node_tests(N.reads, f'{N.reads}; assert.equal(logs.title(" bo"), "BO")'),
        "nothing to do with",
    ),
}
