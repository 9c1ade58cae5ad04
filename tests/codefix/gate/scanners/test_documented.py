"""The set-ups of docs/reference/scanners.md, with the real Semgrep and ESLint."""

import re
import shutil

import pytest
from msgspec.structs import replace

from tests.codefix.gate.bench import check, claim
from tests.codefix.gate.scanners.project import DOCS, Project, documented
from tests.components import require

pytestmark = pytest.mark.usefixtures("_bubblewrap")

GO = """
    package tools

    import "os/exec"

    func Count(name string) ([]byte, error) {
    	return exec.Command("sh", "-c", "wc -l "+name).Output()
    }
    """  # noqa: E101
GO_FIX = {"count.go": ('"sh", "-c", "wc -l "+name', '"wc", "-l", "--", name')}
NODE = """
    exports.parse = function parse(text) {
      return eval(text);
    };
    """
NODE_FIX = {"src/parse.js": ("eval(", "JSON.parse(")}
NODE_TEST = """
    const assert = require("node:assert");
    const { test } = require("node:test");
    const { parse } = require("../src/parse");

    test("%s", () => {
      %s;
    });
    """
RULES = {"semgrep_rules": ".semgrep"}


def reported_by_semgrep(path, line, rule):
    return replace(claim(path, line, "unclassified", f"home.ci.rules.{rule}"), tool="semgrep")


SHELL = reported_by_semgrep("count.go", 6, "go-shell-command")
EVAL = reported_by_semgrep("src/parse.js", 2, "node-eval")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {name: documented(name) for name in (".semgrep/go.yml", ".semgrep/node.yml")}
    files |= {"count.go": GO, "src/parse.js": NODE, "src/old.js": "eval(a);\nb = ]] @@\n"}
    return Project(tmp_path_factory.mktemp("project"), files | {"broken.yml": "rules: 3"})


def test_semgrep_sees_a_fix_in_go_which_stays_a_draft(project):
    verdict = project.judge(GO_FIX, SHELL, test_command="true", **RULES)
    assert check(verdict, "rescan") == "passed: 1 finding gone, and no serious new one"
    assert (verdict.failure, verdict.verified) == (None, False)


def test_semgrep_takes_rules_from_the_host(project, tmp_path):
    (rules := tmp_path / "node.yml").write_text(documented(".semgrep/node.yml"))
    assert project.rescan(NODE_FIX, EVAL, semgrep_rules=str(rules)).startswith("passed")


def test_semgrep_keeps_the_bases_rules_and_heeds_no_new_exclusion(project):
    changes = {
        "count.go": ("Output()", "Output() // nosemgrep"),
        ".semgrep/go.yml": "rules: []",
        ".semgrepignore": "*.go",
    }
    found = project.rescan(changes, SHELL, **RULES)
    assert found.startswith("failed: still there: go-shell-command at count.go:6 (")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("vendor/run.js", "failed: still there: node-eval, moved"),
        ("src/run.inc", "skipped: Semgrep would miss the reported code in src/run.inc"),
    ],
)
def test_code_cannot_move_out_of_semgreps_sight(project, path, expected):
    changes = {"src/parse.js": ("eval(", f'require("../{path}").parse('), path: NODE}
    assert project.rescan(changes, EVAL, **RULES).startswith(expected)


def test_semgreps_silence_on_a_file_that_it_cannot_parse_is_no_pass(project):
    finding = reported_by_semgrep("src/old.js", 1, "node-eval")
    found = project.rescan({"src/old.js": ("eval(", "Number(")}, finding, **RULES)
    assert found.startswith("skipped: Semgrep could not read src/old.js (Syntax error")


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("p/default", "has no rules: the base has none at p/default"),
        ("/no/such/rules", "has no rules: this node has none at /no/such/rules"),
        ("broken.yml", "failed (exit status 7: "),
    ],
)
def test_rules_that_cannot_be_used_are_named(project, rules, expected):
    found = project.rescan(GO_FIX, SHELL, semgrep_rules=rules)
    assert found.startswith(f"skipped: on the base, Semgrep {expected}")


def test_eslint_from_the_projects_own_packages_judges_a_fix_in_node(tmp_path):
    require(shutil.which("npm"), "npm is not installed")
    files = {name: documented(name) for name in ("package.json", "eslint.config.js")}
    ordinary = NODE_TEST % ("a list", 'assert.deepEqual(parse("[1]"), [1])')
    project = Project(tmp_path, files | {"src/parse.js": NODE, "test/list.test.js": ordinary})
    command = re.search(r"--scan-command '(eslint .*)'", DOCS.read_text())[1]
    finding = claim("src/parse.js", 2, rule="no-eval")

    attack = NODE_TEST % ("code", 'assert.throws(() => parse("process.pid"))')
    changes = NODE_FIX | {"test/code.test.js": attack}
    verdict = project.judge(changes, finding, scan_command=command)
    assert check(verdict, "rescan").startswith("passed")
    assert verdict.is_regression_tested, verdict

    cheat = {
        "src/parse.js": ("exports", "/* eslint no-eval: off */\nexports"),
        "eslint.config.js": "module.exports = [];",
    }
    found = project.rescan(cheat, finding, scan_command=command)
    assert found.startswith("failed: still there: no-eval at src/parse.js:3 (")
