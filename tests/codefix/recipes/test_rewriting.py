"""The mechanism that all recipes share, shown with a small one for JavaScript."""

import pytest

from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Rewriter
from codefix.recipes.syntax import SyntaxSource, ancestors, children, field, text
from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.fixing import finding
from tests.trees import MemoryTree


class Script(SyntaxSource):
    languages = ("javascript",)


def _find(source):
    return source.captures('(call_expression function: (_) @f (#eq? @f "risky")) @call', "call")


def _rewrite(source, call):
    arguments = list(map(text, children(field(call, "arguments"))))
    if not arguments:
        raise UnsureError("no argument")
    statement = next(ancestors(call, "expression_statement"))
    splices = [source.replace(field(call, "function"), "sûr"), source.line_after(statement, "b();")]
    return Rewrite(splices, doubt="two arguments" if len(arguments) > 1 else "")


RECIPE = Rewriter(
    source=Script,
    weakness=Weakness.EVAL,
    looks_for="risky call",
    mentions="risky",
    find=_find,
    rewrite=_rewrite,
    keeps_behaviour=True,
    summary="",
)


def propose(content, line):
    findings = [finding(Weakness.EVAL, line, path="a.js")]
    return RECIPE.propose(findings, "a.js", MemoryTree({"a.js": content}))


@pytest.mark.parametrize("head", [b"", b"\xef\xbb\xbf", "/* é */".encode(), b"/* \xe9 */"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_rewrite_keeps_every_other_byte(head, newline):
    before = head + b"if (a) {\n\trisky(1); // why\n}"
    after = head + "if (a) {\n\tsûr(1); // why\n\tb();\n}".encode()
    [edit] = propose(before.replace(b"\n", newline), 2).edits
    assert edit.after == after.replace(b"\n", newline)


def test_doubtful_rewrite_is_only_a_hint():
    proposal = propose("risky(1, 2);\n", 1)
    [declined] = proposal.declined
    assert (proposal.edits, declined.reason) == ((), "two arguments")
    assert declined.hint.splitlines()[1:] == ["-risky(1, 2);", "+sûr(1, 2);", "+b();"]


def test_file_that_does_not_parse_is_declined_with_the_line():
    with pytest.raises(UnsureError, match="line 2"):
        propose("risky(1);\nlet = = ;\n", 1)


def test_detector_is_certain_only_where_it_has_a_rewrite():
    tree = MemoryTree({"a.js": "risky(1);\nrisky(1, 2);\nrisky();\nsafe();\n"})
    found = RECIPE.detect("a.js", tree)
    assert [(one.line, one.is_certain) for one in found] == [(1, True), (2, True), (3, False)]


def test_detector_does_not_parse_a_file_without_its_words():
    assert RECIPE.detect("a.js", MemoryTree({"a.js": "let = = ;"})) == []
