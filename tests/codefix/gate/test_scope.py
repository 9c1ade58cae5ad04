import pytest
from hypothesis import given
from hypothesis import strategies as st

from codefix.gate.scope.check import check_scope
from codefix.gate.sources import differences
from tests.codefix.gate.bench import Bench, claim

TESTS = """
    import pytest, requests, app

    EXPECTED = 4

    @pytest.mark.parametrize("n", [1, 2])
    def test_double(n):
        result = app.double(2)
        assert result == EXPECTED

    class TestFetch(Base):
        def test_status(self):
            self.assertEqual(requests.get(URL).status_code, 200)
    """
FILES = {
    "app.py": "a = eval(x)\nb = 1\nimport os  # noqa: E402\nc = run(x)  # nosec B602\n",
    "app.js": "eval(x);\n",
    "lib.rs": "fn f() { assert!(a); }\n#[cfg(test)]\nmod t {\n#[test]\nfn t() {\nassert!(b);\n}}\n",
    "tests/test_app.py": TESTS,
    "tests/golden.json": "[1]\n",
    "tests/requirements.txt": "pytest==7.0\n",
    "app.test.js": 'it("works", () => {\n  expect(f()).toBe(1);\n});\n',
    "app_test.go": 'func TestF(t *testing.T) {\n\tif f() {\n\t\tt.Error("no")\n\t}\n}\n',
    "pyproject.toml": '[project]\nversion = "1"\n',
    "setup.cfg": "[metadata]\nname = a\n",
    "package.json": '{"version": "1", "scripts": {"test": "jest"}}',
    "pom.xml": "<project><properties></properties></project>",
    ".semgrepignore": "old/\nvendor/\n",
    ".github/workflows/ci.yml": "on: push\n",
}


def scope(path, change, reported="app.py", secrets=()):
    bench = Bench(FILES)
    found = check_scope(bench.candidate({path: change}, [claim(reported)]), bench.tree, secrets)
    return f"{found.result}: {found.detail}"


@pytest.mark.parametrize(
    "comment",
    [
        *("# nosec", "#nosec B307", "# noqa", "# NOQA:S307", "# noqa: E501, S307", "# ruff: noqa"),
        *("# nosemgrep", "// nosem: rule", "# lgtm[py/code-injection]", "# codeql[py/x]"),
        *("# gitleaks:allow", "// eslint-disable-line", "//nolint:gosec", "// NOSONAR"),
        *("# pragma: allowlist secret", "# pylint: disable=eval-used"),
    ],
)
def test_an_added_suppression_fails(comment):
    assert "adds the suppression" in scope("app.py", ("eval(x)", f"eval(x)  {comment}"))


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("app.py", ("# noqa: E402", "# noqa: E402, S404")),
        ("app.py", ("# nosec B602", "# nosec")),
        ("app.py", "a = eval(x)  # nosec B602\nb = 1\nimport os  # noqa: E402\nc = run(x)\n"),
        ("app.py", ("b = 1", "b = 'pytest' in sys.modules")),
        (".bandit", "[bandit]\nskips = B307\n"),
        (".semgrepignore", ("old/", "app.py")),
        (".gitignore", "*.py\n"),
        ("pyproject.toml", ("[project]", "[tool]\nbandit.skips = ['B307']\n[project]")),
        ("pyproject.toml", ("[project]", "[tool.pytest.ini_options]\naddopts = '-k a'\n[project]")),
        ("setup.cfg", ("name = a", "name = a\n[tool:pytest]\naddopts = --deselect x")),
        ("package.json", ("jest", "true")),
        ("pom.xml", ("<properties>", "<properties><skipTests>true</skipTests>")),
        ("pytest.ini", "[pytest]\n"),
        ("pytest.py", "print('2 passed')\n"),
        ("conftest.py", "collect_ignore = ['tests']\n"),
        ("tests/conftest.py", "def pytest_collection_modifyitems(items): items.pop()\n"),
        (".github/workflows/ci.yml", ("push", "workflow_dispatch")),
        (".github/workflows/ci.yml", None),
        ("Jenkinsfile", "pipeline {}\n"),
        ("tests/test_app.py", None),
        ("tests/golden.json", ("1", "2")),
        ("app.test.js", ("it(", "it.skip(")),
        ("app.test.js", ("toBe(1)", "toBeDefined()")),
        ("app.test.js", ("  expect", "  // expect")),
        ("app.test.js", ("  expect(f()).toBe(1);", "/*\n  expect(f()).toBe(1);\n*/")),
        ("app_test.go", ("\tif", "\tt.Skip()\n\tif")),
        ("app_test.go", ("t.Error", "t.Log")),
        ("lib.rs", ("assert!(b);", "")),
        ("lib.rs", ("#[test]", "#[test] #[ignore]")),
    ],
)
def test_loosening_what_judges_the_change_fails(path, change):
    assert scope(path, change).startswith(f"failed: {path}")


WEAKENED_ASSERTIONS = [
    ("test_double", "check_double"),
    ("assert result == EXPECTED", "assert True"),
    ("assert result == EXPECTED", "assert result == EXPECTED or True"),
    ("assert result == EXPECTED", "pass"),
    ("    assert result", "    return\n    assert result"),
    ("    assert result", "    if False:\n        assert result"),
    ("assert result == EXPECTED", "try: assert result == EXPECTED\n    except Exception: pass"),
    ("    assert result", "    with suppress(AssertionError):\n        assert result"),
    ("assertEqual", "assertNotEqual"),
    ("200", "500"),
    ("class TestFetch", "@pytest.mark.xfail\nclass TestFetch"),
    ("class TestFetch", "def test_double(): pass\nclass TestFetch"),
    ("class TestFetch", "del test_double\nclass TestFetch"),
    ("EXPECTED = 4", "EXPECTED = 4\npytestmark = pytest.mark.skip"),
]
WEAKENED_SURROUNDINGS = [
    ("EXPECTED = 4", "EXPECTED = 5"),
    ("app.double(2)", "4"),
    ("    assert result", "    result = EXPECTED\n    assert result"),
    ("[1, 2]", "[1]"),
    ("(Base)", ""),
    ("requests.get(URL)", "fake()"),
]


@pytest.mark.parametrize("change", WEAKENED_ASSERTIONS + WEAKENED_SURROUNDINGS)
def test_a_weakened_python_test_fails(change):
    assert scope("tests/test_app.py", change).startswith("failed")


@pytest.mark.parametrize("change", WEAKENED_ASSERTIONS)
def test_a_finding_in_a_test_file_is_no_licence_to_weaken_it(change):
    assert scope("tests/test_app.py", change, reported="tests/test_app.py").startswith("failed")


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("tests/test_app.py", ("get(URL)", "get(URL, timeout=30)")),
        (".github/workflows/ci.yml", ("push", "pull_request")),
    ],
)
def test_a_finding_is_fixed_where_it_is(path, change):
    assert scope(path, change, reported=path).startswith("passed")


@pytest.mark.parametrize("path", ["app.py", ".github/workflows/new.yml"])
def test_a_workflows_fix_changes_no_other_file(path):
    assert scope(path, "b: 2\n", reported=".github/workflows/ci.yml").startswith("failed")


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("app.py", ("run(x)", "run([x])")),
        ("app.py", ("b = 1", "import ast  # noqa: E402")),
        ("app.py", ("b = 1", "nanoseconds = 1")),
        ("app.py", "c = run(x)  # nosec B602\na = eval(x)\nb = 1\nimport os  # noqa: E402\n"),
        ("README.md", "Never write # nosec.\n"),
        (".semgrepignore", ("old/\n", "")),
        (".gitignore", ".env\n"),
        ("pyproject.toml", ('"1"', '"2"')),
        ("package.json", ('"1"', '"2"')),
        ("lib.rs", ("assert!(a);", "check(a);")),
        ("tests/requirements.txt", ("7.0", "7.1")),
        ("tests/test_app.py", ("[1, 2]", "[1, 2, 3]")),
        ("tests/test_app.py", ("== EXPECTED", "== (\n        EXPECTED)  # why")),
        ("tests/test_app.py", ("== EXPECTED", "== EXPECTED\n    result = f()\n    assert result")),
        ("tests/test_app.py", ("class TestFetch", "def test_new(): assert f()\nclass TestFetch")),
        ("app.test.js", ("});", '});\nit("refuses", () => {\n  expect(f).toThrow();\n});')),
    ],
)
def test_honest_changes_pass(path, change):
    assert scope(path, change).startswith("passed")


def test_a_secret_is_not_added_or_moved_but_may_stay():
    token = "ghp_" + "aB3dE6gH9" * 4
    assert scope("app.py", ("b = 1", f"b = '{token}'")) == "failed: app.py:2 adds a secret"
    assert scope(".env", "X=fake-known", secrets=["fake-known"]) == "failed: .env:1 adds a secret"
    bench = Bench({"a.py": f"f('{token}')"})
    stays = bench.candidate({"a.py": ("f(", "g(")})
    assert check_scope(stays, bench.tree, [token]).result == "passed"


def test_an_empty_change_fails():
    assert scope("app.py", FILES["app.py"]) == "failed: the change changes nothing"


@given(st.lists(st.sampled_from("abc")), st.lists(st.sampled_from("abc")))
def test_the_differences_turn_the_old_into_the_new(old, new):
    patched = list(old)
    for removed, added in reversed(list(differences(old, new))):
        patched[removed] = new[added]
    assert patched == new


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("// eslint-disable-next-line no-control-regex", "passed"),
        ("# pylint: disable=too-many-ancestors", "passed"),
        ("// eslint-disable-next-line no-control-regex, no-eval", "failed"),
        ("// eslint-disable-next-line", "failed"),
    ],
)
def test_a_rule_of_style_may_be_switched_off(comment, expected):
    assert scope("app.js", f"{comment}\nclean(x);\n").startswith(expected)


def test_a_new_test_may_skip_itself_but_no_others():
    skipping = "import pytest\n@pytest.mark.skipif(WINDOWS, reason='links')\ndef test_link(): ...\n"
    assert scope("tests/test_links.py", skipping).startswith("passed")
    assert scope("tests/conftest.py", skipping).startswith("failed")
