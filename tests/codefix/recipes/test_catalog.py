"""What holds for every recipe: matching, imports, layout, and the bytes that must not change."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from codefix.recipes.catalog import has_recipe, propose
from tests.codefix.recipes.fixing import PATH, called, finding, fixed, reason
from tests.trees import MemoryTree

HEAD = ["import os", "import random", "import sqlite3", "import subprocess", "import tempfile"]
HEAD += ["import flask, requests, yaml, jinja2", "app = flask.Flask('a')", "t = '1'"]
HEAD += ["u = 'https://api.example.com'"]
CASES = {
    "sql-injection": (
        ["cur.execute(f'''SELECT 'é' FROM t", "  WHERE a = {x}''')"],
        ["cur.execute('''SELECT 'é' FROM t", "  WHERE a = ?''', (x,))"],
    ),
    "shell-injection": (
        ["é = subprocess.run('ls é ' + x, shell=True)"],
        ["é = subprocess.run(['ls', 'é', x])"],
    ),
    "unsafe-yaml": (["é = yaml.load(t)  # é"], ["é = yaml.safe_load(t)  # é"]),
    "no-timeout": (["requests.get('é')"], ["requests.get('é', timeout=30)"]),
    "tls-unverified": (
        ["requests.get(u + 'é', verify = False)"],
        ["requests.get(u + 'é', verify = True)"],
    ),
    "debug-mode": (["app.run('é', debug=True)"], ["app.run('é', debug=False)"]),
    "autoescape-off": (
        ["jinja2.Template('<br>é').render()"],
        ["jinja2.Template('<br>é', autoescape=True).render()"],
    ),
    "weak-random": (["é = random.random( )"], ["é = random.SystemRandom().random( )"]),
}
NOISE = st.lists(st.sampled_from(["", "\f", "# é\x85\f ", "x  =  'é\x1c'  ", "if x:\tpass"]))


@given(
    st.sampled_from(sorted(CASES)),
    NOISE,
    NOISE,
    st.lists(st.sampled_from(["\n", "\r\n", "\r"]), min_size=1, max_size=4),
    st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    st.booleans(),
)
def test_other_bytes_stay_and_a_second_pass_changes_nothing(
    weakness, above, below, endings, encoding, ends_with_newline
):
    top = ["# coding: latin-1" if encoding == "latin-1" else "#", *HEAD, *above, "def f(x: int):"]

    def saved(code):
        lines = [*top, f"\t{code[0]}", *code[1:], *below]
        # A carriage return before an empty line would read as one CRLF.
        text = "".join((line or " ") + endings[n % len(endings)] for n, line in enumerate(lines))
        return (text if ends_with_newline else text.rstrip("\r\n")).encode(encoding)

    before, after = map(saved, CASES[weakness])
    findings = [finding(weakness, len(top) + 1)]
    [edit] = propose(findings, MemoryTree({PATH: before})).edits
    assert (edit.before, edit.after) == (before, after)
    assert propose(findings, MemoryTree({PATH: after})).edits == ()


def test_added_lines_take_the_files_ending_and_indentation():
    code = "import tempfile\r\nif 1:\r\n\tp = tempfile.mktemp()  # c\r\n\topen(p, 'w')"
    [edit] = propose([finding("insecure-temp-file", 3)], MemoryTree({PATH: code})).edits
    assert edit.after == (
        b"import os\r\nimport tempfile\r\nif 1:\r\n"
        b"\tfd, p = tempfile.mkstemp()  # c\r\n\tos.close(fd)\r\n\topen(p, 'w')"
    )


def test_findings_of_several_scanners_share_one_rewrite_and_unreported_code_stays():
    code = "import requests\nrequests.get(\n  a,\n  b,\n)\nrequests.get(c)\nrequests.get(d)\n"
    findings = [
        finding("no-timeout", 2, 5),
        finding("no-timeout", 4, tool="semgrep"),
        finding("no-timeout", 7),
    ]
    proposal = propose(findings, MemoryTree({PATH: code}))
    assert proposal.fixed == tuple(one.id for one in findings)
    expected = code.replace("b,\n", "b,\n  timeout=30,\n").replace("(d)", "(d, timeout=30)")
    assert proposal.edits[0].after.decode() == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(a,)", "(a, timeout=30,)"),
        ("((a))", "((a), timeout=30)"),
        ("(a,\n    b)", "(a,\n    b,\n    timeout=30)"),
        ("(\n  a  # (why, not)\n)", "(\n  a,  # (why, not)\n  timeout=30\n)"),
        ("(\n  a, b\n)", "(\n  a, b, timeout=30\n)"),
        ("(\n  (a)\n)", "(\n  (a), timeout=30\n)"),
        ("(a, json={\n  1: 2,\n})", "(a, json={\n  1: 2,\n}, timeout=30)"),
    ],
)
def test_new_argument_follows_the_calls_layout(before, after):
    call = "import requests\nrequests.get"
    assert fixed("no-timeout", call + before) == call + after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("((f), Loader=(yaml.Loader))", "((f))"),
        ("(f,\n  Loader=yaml.Loader)", "(f)"),
        ("(f,  # why\n  yaml.Loader)", "(f,  # why\n  )"),
        ("(\n  f,\n  yaml.Loader,  # why\n)", "(\n  f,\n  # why\n)"),
        ("(Loader=yaml.Loader, stream=f)", "(stream=f)"),
    ],
)
def test_removed_argument_leaves_comments(before, after):
    code = f"import yaml\nf = 'a'\nyaml.load{before}"
    assert fixed("unsafe-yaml", code) == f"import yaml\nf = 'a'\nyaml.safe_load{after}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("#!/bin/python\n# Licence\n", "#!/bin/python\n# Licence\nimport ast\n\n"),
        ('"""Doc."""\n\n# About x\n', '"""Doc."""\n\nimport ast\n\n# About x\n'),
        (
            "from __future__ import annotations\n\nimport flask\n",
            "from __future__ import annotations\n\nimport ast\n\nimport flask\n",
        ),
        ("import abc\nfrom os import sep\n", "import abc\nimport ast\nfrom os import sep\n"),
        ("import ast\n", "import ast\n"),
        ("def f():\n  import ast\n", "import ast\n\n\ndef f():\n  import ast\n"),
        ("if a:\n  import ast\n", "import ast\n\nif a:\n  import ast\n"),
    ],
)
def test_import_is_added_in_its_place_and_only_when_needed(before, after):
    assert fixed("eval", before + "x = eval('1')") == after + "x = ast.literal_eval('1')"


def test_shadowed_module_name_is_worked_around_or_declined():
    after = fixed("eval", "def f(ast):\n  return eval('1')")
    assert after == "from ast import literal_eval\n\n\ndef f(ast):\n  return literal_eval('1')"
    both = "def f(ast, literal_eval):\n  return eval(ast), literal_eval"
    assert "something else" in reason("eval", both)


def test_import_stays_while_anything_else_uses_or_exports_it():
    for other in ("g = choice", "__all__ = ['choice']"):
        after = fixed("weak-random", f"from random import choice\n{other}\nchoice(a)")
        assert after.startswith("from random import SystemRandom, choice\n")


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"print 'two'\n", "does not parse"),
        (b"x = '\xff'\n", "does not parse"),
        (b"# coding: nonsense\n", "does not parse"),
        (b"x = 1\0\n", "does not parse"),
        (b"x = " + b"(" * 500 + b")" * 500, "does not parse"),
        (b"x = " + b"a + " * 300 + b"a", "nested"),
        (b"x = " + b"-" * 100_000 + b"a", "nested"),
        (b"#" * 2_000_001, "larger than"),
        (b"", "line 1 has no"),
        (None, "absent"),
    ],
    ids=range(10),
)
def test_file_that_cannot_be_read_is_declined(content, why):
    proposal = propose([finding("eval", 1)], MemoryTree({PATH: content}))
    assert proposal.edits == ()
    assert why in proposal.declined[0].reason


def test_every_finding_gets_an_answer():
    findings = [
        finding("xss", 1, tool="semgrep"),
        finding("eval", 1),
        finding("eval", 0),
        finding("eval", 1, path="other.py"),
        finding("eval", 1, path="app.js"),
    ]
    proposal = propose(findings, MemoryTree({PATH: "x = eval('1')\n"}))
    assert [has_recipe(one) for one in findings] == [False, True, True, True, False]
    assert proposal.fixed == (findings[1].id,)
    assert len({one.finding_id for one in proposal.declined}) == 4


@pytest.mark.parametrize(
    ("weakness", "code", "keeps"),
    [
        ("weak-random", "return random.random()", True),
        ("debug-mode", "app.run(debug=True)", True),
        ("sql-injection", """cur.execute(f"SELECT a FROM t WHERE b = '{x}'")""", True),
        ("sql-injection", """cur.execute("SELECT a FROM t WHERE b = %d" % x)""", True),
        ("sql-injection", """cur.execute(f"SELECT a FROM t WHERE b = '{x}' AND c = {x}")""", False),
        ("tls-unverified", "requests.get('https://api.example.com', verify=False)", False),
        ("eval", "return eval(t)", False),
        ("autoescape-off", "jinja2.Template('<br>').render()", False),
        ("unsafe-yaml", "return yaml.load(t)", False),
        ("shell-injection", "subprocess.run('ls ' + x, shell=True)", False),
    ],
)
def test_rewrite_that_depends_on_what_callers_pass_does_not_promise_to_keep_behaviour(
    weakness, code, keeps
):
    source = "\n".join([*HEAD, "def f(x):", f"    {code}", ""])
    proposal = propose([finding(weakness, len(HEAD) + 2)], MemoryTree({PATH: source} | called("f")))
    assert proposal.edits
    assert proposal.keeps_behaviour is keeps


def test_weaknesses_of_one_place_are_fixed_in_one_edit_and_the_rest_stays_open():
    pod = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n"
    pod += "    - name: a\n      image: redis:7\n    - name: b\n      image: redis:7\n"
    weaknesses = "privilege-escalation", "no-seccomp", "trivy:KSV-0014"
    findings = [
        replace(finding(one, line, path="pod.yaml"), id=f"{one}:{line}")
        for one in weaknesses
        for line in (5, 7)
    ]

    proposal = propose(findings, MemoryTree({"pod.yaml": pod}))

    [edit] = proposal.edits
    assert edit.before == pod.encode()
    for container in yaml.safe_load(edit.after)["spec"]["containers"]:
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "seccompProfile": {"type": "RuntimeDefault"},
        }
    assert set(proposal.fixed) == {one.id for one in findings[:4]}
    assert [one.finding_id for one in proposal.declined] == [one.id for one in findings[4:]]
