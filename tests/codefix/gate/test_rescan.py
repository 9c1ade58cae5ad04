from textwrap import indent

import pytest

from codefix.gate.rescan.check import check_rescan
from cypherfix_core.reports.scan import scan_file
from tests.codefix.gate.bench import Bench, advisory, claim

APP = """
    import ast, os, random, subprocess, yaml

    def parse(a, b):
        first = eval(a)
        return first, eval(b)

    def archive(name):
        subprocess.call("tar cf /tmp/out.tar " + name, shell=True)

    def load(text):
        return yaml.load(text)

    def token():
        return random.random()

    def other(text):
        return yaml.unsafe_load(text)
    """
EVAL = claim("app.py", 4, "eval", "python.lang.eval-detected")
SHELL = claim("app.py", 8, "shell-injection", "B602")
YAML = claim("app.py", 11, "unsafe-yaml")
RANDOM = claim("app.py", 14, "weak-random")
FIX = ("eval(a)", "ast.literal_eval(a)")
SHELL_LINE = '"tar cf /tmp/out.tar " + name, shell=True'


def rescan(changes, *claims, files=None):
    bench = Bench(files or {"app.py": APP})
    found = check_rescan(bench.candidate(changes, claims), bench)
    return f"{found.result}: {found.detail}"


@pytest.mark.parametrize(
    ("change", "finding", "expected"),
    [
        (FIX, EVAL, "passed: 1 finding gone"),
        (
            ("a, b):\n    first = eval(a)", "a, b):\n    first = eval( a )"),
            EVAL,
            "failed: still there: B307",
        ),
        (("parse(a, b):\n    first = eval(a)", "read(a, b):\n    first = int(a)"), EVAL, "passed"),
        (("eval(a)", "exec(a)"), EVAL, "failed: new: B102 at app.py:4"),
        (
            (SHELL_LINE, '["tar", "cf", "/tmp/out.tar", name]'),
            SHELL,
            "passed: 1 finding gone, and no serious new one; new, but not blocking: B108",
        ),
        ((SHELL_LINE, '["tar", "cf", "/tmp/new.tar", name]'), SHELL, "failed: new: B108"),
        ((SHELL_LINE, '["sh", "-c", "tar " + name]'), SHELL, "failed: new: shell-injection"),
        (("yaml.load", "yaml.safe_load"), YAML, "passed"),
        (("yaml.load", "yaml.unsafe_load"), YAML, "failed: new: unsafe-yaml"),
        (
            ("return random.", "return draw()\ndef draw():\n    return random."),
            RANDOM,
            "failed: still there: B311, moved to app.py:16 (Standard pseudo-random",
        ),
        (
            ("unsafe_load", "safe_load"),
            claim("app.py", 17, "unsafe-yaml"),
            "passed: 1 finding gone, and no serious new one, according to CypherFix's own",
        ),
        (FIX, claim("app.py", 14, "eval"), "skipped: no scanner at hand"),
        (FIX, claim("app.js", 4, "eval"), "skipped: no scanner at hand"),
    ],
)
def test_findings_are_counted_by_rule_and_function(change, finding, expected):
    assert rescan({"app.py": change}, finding).startswith(expected)


def test_claiming_two_findings_takes_two_fixes():
    assert rescan({"app.py": FIX}, EVAL, claim("app.py", 5)).startswith("failed: still there")


def test_a_claim_in_an_untouched_file_is_still_there():
    assert rescan({"new.py": "a = 1"}, EVAL).startswith("failed: still there")


def test_one_unreproduced_claim_keeps_the_check_from_passing():
    assert rescan({"app.py": FIX}, EVAL, claim("app.py", 1, "xss")).startswith("skipped")


def test_a_new_finding_blocks_in_code_and_not_in_an_added_test():
    new = "def test_it():\n    exec('1')\n"
    assert rescan({"app.py": FIX, "more.py": new}, EVAL).startswith("failed: new: B102")
    found = rescan({"app.py": FIX, "test_more.py": new}, EVAL)
    assert found.startswith("passed")
    assert found.endswith("not blocking: B102 at test_more.py:2 (Use of exec detected)")


def test_silence_on_an_unparseable_file_is_not_a_pass():
    files = {"app.py": "print 'old'\n\n\neval(a)\n"}
    assert rescan({"app.py": FIX}, EVAL, files=files).startswith("skipped: the scanner could not")


def module(body, more=""):
    imports = "import ast, math, os, pickle, re, shlex, tarfile, urllib.request, yaml"
    return f"{imports}\n{more}\ndef use(db, text):\n" + indent(body, "    ") + "\n"


def refixed(before, after, more="", **others):
    return rescan(
        {"app.py": module(after, more), **others},
        *claims_on(before),
        files={"app.py": module(before)},
    )


def claims_on(body):
    hits = scan_file("app.py", module(body).encode()).hits
    return [claim("app.py", hit.line, hit.weakness, hit.rule) for hit in hits if hit.line > 1]


EXTRACT = "db.extractall(text)"
LOAD = "return yaml.load(text, Loader=yaml.Loader)"
OWN_LOADER = "return yaml.load(text, Loader=Own)"
QUERY = 'db.execute(f"SELECT a FROM b ORDER BY {text}")'
SYSTEM = 'os.system("ls " + text)'


def test_a_rule_comes_with_its_meaning():
    found = refixed(EXTRACT, f"{EXTRACT}  # checked")
    assert found.startswith("failed: still there: B202 at app.py:4 (tarfile.extractall used with")


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("class Own(yaml.SafeLoader): pass", "passed"),
        ("from yaml import CSafeLoader as C\nclass A(C): pass\nclass Own(A): pass", "passed"),
        ("from .loaders import Own", "passed"),
        ("class Own(yaml.Loader): pass", "failed"),
        ("class Own(yaml.UnsafeLoader, yaml.SafeLoader): pass", "failed"),
        ("class Own(yaml.SafeLoader): pass\nOwn = yaml.Loader", "failed"),
        ("class SafeLoader(yaml.Loader): pass\nclass Own(SafeLoader): pass", "failed"),
        ("class Own(Own): pass", "failed"),
        ("from elsewhere import Own", "failed"),
        (
            "class Own(yaml.SafeLoader): pass\n"
            "Own.add_multi_constructor('!', yaml.Loader.construct_python_object_apply)",
            "failed",
        ),
    ],
)
def test_a_loader_is_as_safe_as_its_bases(definition, expected):
    loaders = {"loaders.py": "import yaml\nclass Own(yaml.SafeLoader): pass\n"}
    assert refixed(LOAD, OWN_LOADER, definition, **loaders).startswith(expected)


RESTRICTED = """class Only(pickle.Unpickler):
    def find_class(self, module, name):
        return getattr(math, name)"""


@pytest.mark.parametrize(
    ("before", "after", "more"),
    [
        (EXTRACT, "db.extractall(text, filter=tarfile.data_filter)", ""),
        ("return pickle.loads(text)", "return Only(text).load()", RESTRICTED),
        ("return eval(text)", "return getattr(math, ast.parse(text).body[0].value.id)", ""),
    ],
)
def test_safe_spellings_pass(before, after, more):
    assert refixed(before, after, more).startswith("passed")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (EXTRACT, f"for member in db:\n    refuse_outside(member)\n{EXTRACT}"),
        (EXTRACT, "db.extractall(text, members=inside(db))"),
        ("eval(text)", "tree = only_sums(ast.parse(text))\neval(compile(tree, '', 'eval'))"),
        (QUERY, f"if text not in COLUMNS:\n    raise KeyError\n{QUERY}"),
        (QUERY, """db.execute(f"SELECT a FROM b WHERE c IN ({'?,' * len(text)})", text)"""),
        (SYSTEM, 'os.system("ls -- " + shlex.quote(text))'),
        ("urllib.request.urlopen(text)", "only_ours(text)\nurllib.request.urlopen(text)"),
    ],
)
def test_a_guarded_call_that_is_still_flagged_neither_blocks_nor_passes(before, after):
    assert refixed(before, after).startswith("skipped: the scanner cannot tell")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("eval(text)", "eval(text, {'__builtins__': {}})"),
        (SYSTEM, f"if ';' in text:\n    raise KeyError('not allowed')\n{SYSTEM}"),
        (QUERY, f"text = text.replace(';', '')\n{QUERY}"),
        ("eval(db)\neval(text)", "int(db)\neval(text)"),
    ],
)
def test_a_filter_or_half_a_fix_still_blocks(before, after):
    assert refixed(before, after).startswith("failed: still there")


def test_a_query_is_found_from_the_line_that_runs_it():
    first = 'query = (\n    "SELECT a FROM b WHERE c = " + text\n)\nquery += " LIMIT 1"\n'
    second = 'query = "DELETE FROM b WHERE c = " + text\n'
    before = f"{first}db.execute(query)\n{second}db.execute(query)"
    files, bound = (
        {"app.py": module(before)},
        {"app.py": ('a FROM b WHERE c = " + text', 'a FROM b"')},
    )
    at_first, at_second = (claim("app.py", n, "sql-injection", "py/sql-injection") for n in (8, 10))

    assert rescan(bound, at_first, files=files).startswith("passed")
    assert rescan(bound, at_second, files=files).startswith("failed: still there: B608 at app.py:9")


DJANGO = advisory("Django", "2.2.1", "2.2.28", "3.2.13", "4.0.4")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("django==2.2.28", "passed"),
        ("Django[argon2] == 3.2.20 ; python_version > '3'  # was 2.2.1", "passed"),
        ("django==4.1 \\\r\n    --hash=sha256:00\r\n", "passed"),
        ("\ufeffdjango==4.1".encode(), "passed"),
        ("django==4.1\r\n".encode("utf-16"), "passed"),
        ("django==2.2.27", "failed"),
        ("django==3.0", "failed"),
        ("django==4.0.4rc1", "failed"),
        ("django==4.1; os_name == 'nt'\ndjango==2.2.1; os_name != 'nt'", "failed"),
        ("django>=2.2", "failed"),
        ("django>=4.1", "passed"),
        ("# django==4.1", "passed"),
    ],
)
def test_an_upgrade_must_clear_its_own_release_line(text, expected):
    files = {"requirements.txt": "django==2.2.1\n"}
    assert rescan({"requirements.txt": text}, DJANGO, files=files).startswith(expected)


@pytest.mark.parametrize(
    ("reported", "expected"),
    [("2.2.1", "skipped: another copy, Django 2.2.0"), ("2.2.0", "failed"), ("", "failed")],
)
def test_copy_that_stays_for_another_python_is_never_passed(reported, expected):
    text = "django==2.2.0; python_version < '3.8'\ndjango==2.2.1; python_version >= '3.8'\n"
    change = {"requirements.txt": text.replace("2.2.1", "2.2.28")}
    claim = advisory("Django", reported, "2.2.28")
    assert rescan(change, claim, files={"requirements.txt": text}).startswith(expected)


def test_an_advisory_without_a_fix_cannot_be_shown_gone():
    files = {"requirements.txt": "django==2.2.1\n"}
    found = rescan(
        {"requirements.txt": "django==9"}, DJANGO, advisory("django", "2.2.1"), files=files
    )
    assert found.startswith("skipped: cannot tell")
