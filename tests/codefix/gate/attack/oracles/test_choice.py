"""Which oracles a finding gets, and what holds for the payloads of all of them."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from codefix.gate.attack.interface import RUN_FOLDER, Observation, Scene
from codefix.gate.attack.oracles import oracles_for
from codefix.gate.attack.oracles.addresses import parse
from cypherfix_core.records.findings import Finding, Kind, Location, Severity
from cypherfix_core.weaknesses import classify


def finding(tool="scanner", rule="rule", cwes=(), code="", title="A flaw"):
    cwes = tuple(f"CWE-{number}" for number in cwes)
    return Finding(
        id="1",
        kind=next(iter(Kind)),
        tool=tool,
        scope=tool,
        rule=rule,
        title=title,
        severity=Severity.HIGH,
        weakness=classify(tool, rule, cwes),
        cwes=cwes,
        location=Location("app.py", 1, 1, code),
    )


def scene(*ordinary):
    return Scene(ordinary, "kqzvbwxj", "wzzkqgfvbbjxqkvw", 23456)


ALL = {
    oracle
    for number in (22, 78, 79, 89, 94, 113, 117, 502, 601, 611, 918, 1333)
    for oracle in oracles_for(finding(cwes=[number], code="tar.extractall()"))
}


@pytest.mark.parametrize(
    ("found", "names"),
    [
        (finding("bandit", "B608", [89]), ["SQL injection"]),
        (finding("bandit", "B506", [20]), ["unsafe YAML"]),
        (finding("bandit", "B307", [78]), ["code injection"]),
        (finding("bandit", "B202", [22]), ["path traversal", "archive extraction"]),
        (finding("bandit", "B324", [327]), []),
        (finding("codeql", "js/code-injection", [94]), ["code injection", "template injection"]),
        (finding("codeql", "js/polynomial-redos", [400]), ["slow regular expression"]),
        (finding("codeql", "py/log-injection", [117]), ["log injection"]),
        (finding("eslint", "security/detect-unsafe-regex"), ["slow regular expression"]),
        (finding(cwes=[22], code="open(target)"), ["path traversal"]),
        (finding(cwes=[20], code="yaml.load(text)"), ["unsafe YAML"]),
        (finding(cwes=[502]), ["unsafe deserialization", "unsafe YAML"]),
        (finding(title="SQL Injection in /search"), ["SQL injection"]),
        (finding(rule="no-sql-injection", cwes=[943]), []),
        (finding("bandit", "B201", [94]), []),
        (finding("gosec", "G107", [88]), ["server-side request forgery"]),
        (finding("codeql", "py/xml-bomb", [776, 400]), []),
        (finding("codeql", "java/xxe", [611, 776, 827]), ["XML external entities"]),
        (finding("codeql", "js/regex-injection", [730, 400]), ["slow regular expression"]),
        (finding("codeql", "js/incomplete-hostname-regexp", [20]), []),
        (finding("zap", "10017", [829], title="Cross-Domain JavaScript Source File Inclusion"), []),
        (replace(finding(title="No XSS filter"), weakness="missing-header:x-xss-protection"), []),
    ],
)
def test_a_finding_gets_the_oracles_of_its_weakness(found, names):
    assert [oracle.name for oracle in oracles_for(found) if oracle.payloads(scene("a"))] == names


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    st.text(max_size=20)
    | st.sampled_from(["[]", '{"a":[1,null,"\\ud800"]}', "a=1&b=", "<a/>", "http://[", "//", "²"])
)
def test_any_ordinary_input_gives_payloads_that_a_quoting_error_does_not_satisfy(ordinary):
    assert len(ALL) == 15
    usual = [Observation(stdout="Location: /home\n")]
    for oracle in ALL:
        payloads = oracle.payloads(scene(ordinary))
        assert payloads
        for payload in payloads:
            echo = payload.data.decode(errors="replace")
            assert scene().canary not in echo
            assert all(path.is_relative_to(RUN_FOLDER) for path in payload.files)
            refusal = Observation(1, echo, echo)
            assert not payload.worked(Observation(1, echo, echo, control=refusal), usual)


@pytest.mark.parametrize("cwe", [601, 918])
def test_no_payload_makes_up_a_host_that_could_be_somebodys(cwe):
    [oracle] = oracles_for(finding(cwes=[cwe]))
    payloads = oracle.payloads(scene("https://api.example.com/a", "/cart"))
    hosts = {parse(payload.data.decode()).host for payload in payloads}
    made_up = [host for host in hosts if scene().mark in host]
    assert made_up
    assert all(re.search(r"\.(example|invalid)$", host) for host in made_up)
