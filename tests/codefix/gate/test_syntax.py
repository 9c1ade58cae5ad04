import pytest

from codefix.gate import syntax as syntax_module
from codefix.gate.syntax import check_syntax
from codefix.source.languages import LANGUAGES, language_of
from cypherfix_core.records.changes import Edit

SAMPLES = {
    "a.sh": "f() { echo $(date); }",
    "a.c": "int f() { return g(1); }",
    "a.cs": "class A { int F() { return G(1); } }",
    "a.cpp": "template <class T> T f() { return g(1); }",
    "a.go": "package a\nfunc f() { g(1) }\n",
    "A.java": "class A { int f() { return g(1); } }",
    "a.js": "const f = () => <b>{g(1)}</b>;",
    "a.kt": "fun f(): Int { return g(1) }\n",
    "a.php": "<p><?php echo g(1); ?></p>",
    "a.py": "x = g(1)",
    "a.rb": "def f\n  g(1)\nend\n",
    "a.rs": "fn f() -> i32 { g(1) }",
    "a.scala": "object A { def f = g(1) }",
    "a.swift": "func f() -> Int { return g(1) }\n",
    "a.ts": "const x = <number>g(1);",
    "a.tsx": "const x: Node = <b>{g(1)}</b>;",
}


def syntax(path, before, after):
    found = check_syntax([Edit(path, before and before.encode(), after and after.encode())])
    return f"{found.result}: {found.detail}"


def test_every_language_has_a_sample():
    assert {language_of(path) for path in SAMPLES} == {language.name for language in LANGUAGES}


@pytest.mark.parametrize(("path", "text"), SAMPLES.items())
def test_a_lost_bracket_fails_in_every_language(path, text):
    assert syntax(path, None, "\ufeff" + text.replace("\n", "\r\n")).startswith("passed")
    assert syntax(path, text, "".join(text.rsplit(")", 1))).startswith(f"failed: {path}")


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "get(u, timeout=1)", "get(u, timeout=1, timeout=2)"),
        ("a.py", "if a:\n  b\n", "if a:\nb\n"),
        ("a.py", "a", "a\0"),
        ("a.py", "print 'old'\nf(1)\n", "print 'old'\nf(1\n"),
        ("a.json", "[1]", "[1,]"),
        ("a.toml", "a = 1", "a = 1\na = 2"),
    ],
)
def test_what_the_languages_own_parser_refuses_fails(path, before, after):
    assert syntax(path, before, after).startswith("failed")


@pytest.mark.parametrize(
    ("path", "text"), [("a.py", "print 'old'\nf(1)"), ("a.js", "f(1);\nlet = = ;")]
)
def test_an_old_error_is_not_the_changes(path, text):
    assert syntax(path, text, "\n" + text.replace("f(1)", "f(2)")).startswith("passed")


def test_a_file_that_cannot_be_parsed_is_skipped_with_the_reason():
    assert syntax("a.txt", "a", "b") == "skipped: no grammar for a.txt"
    assert syntax("a.js", "a", "b" * 3_000_000) == "skipped: too large to parse: a.js"
    assert syntax("a.js", "a", "version https://git-lfs\n") == "skipped: kept in LFS: a.js"


def test_a_parse_has_a_deadline(monkeypatch):
    monkeypatch.setattr(syntax_module, "DEADLINE_SECONDS", -1)
    assert syntax("a.js", "a", "f();" * 10_000) == "skipped: too slow to parse: a.js"


def test_characters_of_several_bytes_parse_wherever_they_fall():
    assert syntax("a.js", "a", "名前();" * 10_000).startswith("passed")


def test_yaml_must_still_parse_unless_it_is_a_template():
    assert syntax("a.yml", "a: 1", "a: !Ref b\n---\nc: 2").startswith("passed")
    assert syntax("a.yml", "a: 1", "a: 1\n b: 2").startswith("failed: a.yml: mapping values")
    assert syntax("a.yml", "a: 1\n{{- end }}", "a: 2\n{{- end }}").startswith("skipped")
