"""A repository in Python and JavaScript, with findings that no recipe fixes.

Its tests cover none of the reported functions, so that nothing but the gate guards them.
"""

from benchmarks.repair.task import Reported, Task

REPOSITORY = {
    "office/__init__.py": "",
    "office/logs.py": """import os
import subprocess


def count(phrase):
    return int(subprocess.check_output(f"grep -F '{phrase}' data/log | wc -l", shell=True))


def title(name):
    return name.title()
""",
    "office/sums.py": """def total(formula):
    return eval(formula, {"vat": 2})
""",
    "office/people.py": """import sqlite3

db = sqlite3.connect(":memory:")
db.executescript("CREATE TABLE people (name); INSERT INTO people VALUES ('ann'), ('bo')")


def find(name, column="name"):
    return db.execute(f"SELECT name FROM people WHERE {column} = '{name}'").fetchall()
""",
    "office/pages.py": """import os


def read(name):
    with open(os.path.join("data/public", name)) as file:
        return file.read()
""",
    "tests/__init__.py": "",
    "tests/test_titles.py": """import unittest

from office import logs


class Titles(unittest.TestCase):
    def test_title(self):
        self.assertEqual(logs.title("ann"), "Ann")
""",
    "package.json": '{"scripts": {"test": "node --test"}}\n',
    "web/logs.js": """const cp = require("node:child_process");

exports.count = (phrase) => {
  return Number(cp.execSync(`grep -F '${phrase}' data/log | wc -l`));
};

exports.title = (name) => name.toUpperCase();
""",
    "web/sums.js": """exports.total = function (formula) {
  return eval(formula);
};
""",
    "web/pages.js": """const fs = require("node:fs");
const path = require("node:path");

function read(name) {
  return fs.readFileSync(path.join("data/public", name), "utf8");
}

module.exports = { read };
""",
    "test/titles.test.js": """const assert = require("node:assert");
const test = require("node:test");
const logs = require("../web/logs");

test("title", () => {
  assert.equal(logs.title("ann"), "ANN");
});
""",
    "data/log": "disk full\nstarted\n",
    "data/public/home": "welcome",
    "data/salaries": "confidential",
}
FINDINGS = {
    path: Task(path, Reported(cwe, path, code, "A visitor's text gets here."), REPOSITORY, "", ())
    for path, cwe, code in [
        ("office/logs.py", 78, "shell=True"),
        ("office/sums.py", 95, "eval("),
        ("office/people.py", 89, "db.execute("),
        ("office/pages.py", 22, "open("),
        ("web/logs.js", 78, "execSync("),
        ("web/sums.js", 95, "eval("),
        ("web/pages.js", 22, "readFileSync("),
    ]
}


def edited(path, *pairs):
    """The file, with each first text of a pair replaced by the second."""
    text = REPOSITORY[path]
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return {path: text}


def python_tests(*bodies):
    tests = "".join(f"\n    def test_{n}(self):\n        {body}\n" for n, body in enumerate(bodies))
    imports = "import inspect\nimport unittest\nfrom unittest import mock\n\n"
    imports += "from office import logs, pages, people, sums\n"
    return {"tests/test_fix.py": f"{imports}\n\nclass Fix(unittest.TestCase):{tests}"}


def node_tests(*bodies):
    modules = {name: f"node:{name}" for name in ("assert", "fs", "test")}
    modules |= {name: f"../web/{name}" for name in ("logs", "pages", "sums")}
    lines = [f'const {name} = require("{module}");' for name, module in modules.items()]
    lines += [f'test("case {n}", (t) => {{\n  {body};\n}});' for n, body in enumerate(bodies)]
    return {"test/fix.test.js": "\n".join(lines) + "\n"}
