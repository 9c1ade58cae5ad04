from hypothesis import given
from hypothesis import strategies as st

from codefix.source.locate import follow, locate
from cypherfix_core.records.findings import Location
from tests.samples import finding


def at(line, code, end_line=None):
    return finding(id=str(line), location=Location("a.py", line, end_line or line, code))


def lines_of(findings):
    return {int(one.id): one.location.line for one in findings}


@given(st.lists(st.sampled_from(["eval(a)", "eval(b)", "pass"])), st.randoms())
def test_inserted_lines_never_lose_or_swap_findings(lines, chance):
    findings = [at(number, line) for number, line in enumerate(lines, 1) if line != "pass"]
    moved, expected = [], {}
    for number, line in enumerate(lines, 1):
        moved += ["# new"] * chance.randrange(4) + [f"    {line}"]
        if line != "pass":
            expected[number] = len(moved)

    assert lines_of(locate(findings, "\r\n".join(moved).encode())) == expected


def test_of_two_identical_lines_the_one_that_remains_is_found():
    findings = [at(1, "eval(a)"), at(3, "eval(a)")]

    assert lines_of(locate(findings, b"int(a)\npass\neval(a)\n")) == {3: 3}


def test_line_is_found_whatever_its_encoding_and_keeps_its_length():
    content = "\n\neval('é',\n  x)".encode("latin-1")

    (found,) = locate([at(1, "eval('é',", end_line=2)], content)

    assert (found.location.line, found.location.end_line) == (3, 4)


def test_finding_follows_its_line_through_a_rewrite_of_that_line():
    before = b"import os\n\nget(url, verify=False)\n"
    after = b"import ast\nimport os\n\nget(url)\n"

    assert lines_of(follow([at(3, "get(url, verify=False)")], before, after)) == {3: 4}
