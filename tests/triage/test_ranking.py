import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cypherfix_core.records.findings import (
    Asset,
    Finding,
    Kind,
    Location,
    Package,
    Severity,
    Signal,
    fingerprint,
)
from cypherfix_core.records.remediations import MAX_SCORE
from cypherfix_core.weaknesses import Weakness
from tests.samples import rank
from triage.advice import ADVICE
from triage.grouping.families import Family

CVE, OTHER_CVE = "CVE-2021-0001", "CVE-2021-0002"


def finding(kind=Kind.CODE, **fields):
    defaults = {"tool": "bandit", "scope": "", "rule": "R", "title": "T", "severity": Severity.LOW}
    return Finding(id=fingerprint(kind, fields), kind=kind, **defaults | fields)


def code(path="app.py", line=1, weakness=Weakness.SQL_INJECTION, **fields):
    return finding(location=Location(path, line), weakness=weakness, **fields)


def dependency(*fixed, name="flask", version="1.0", ecosystem="PyPI", cve=CVE, **fields):
    fields.setdefault("location", Location("requirements.txt"))
    package = Package(ecosystem, name, version, fixed)
    return finding(Kind.DEPENDENCY, package=package, advisories=(cve,), **fields)


def on_host(host, kind=Kind.HOST, cves=(CVE,), **fields):
    return finding(kind, assets=(Asset("host", host),), advisories=cves, **fields)


def technology(host, name="nginx", version="1.0"):
    return on_host(host, Kind.TECHNOLOGY, package=Package("", name, version))


def secret(line, text='KEY = "[MASKED]"', **fields):
    return finding(Kind.SECRET, location=Location("a.py", line, line, text), **fields)


def ranked(*findings):
    return rank("project", findings)


SAME = {
    "a weakness in a file": (code(line=1), code(line=9, tool="semgrep", rule="other")),
    "a package's spellings": (dependency(name="Py_YAML"), dependency(name="py-yaml", ecosystem="")),
    "a secret that two scanners saw": (secret(3), secret(3, "", tool="gitleaks")),
    "a technology on two hosts": (technology("a", "Apache"), technology("b", "Apache httpd")),
    "an exploit and its technology": (technology("a"), on_host("a")),
    "a header on two hosts": [on_host(h, Kind.CONFIGURATION, (), weakness="hsts") for h in "ab"],
    "a CVE on two hosts": (on_host("a"), on_host("b", tool="nmap")),
}
DIFFERENT = {
    "files": (code("a.py"), code("b.py")),
    "weaknesses": (code(), code(weakness=Weakness.EVAL)),
    "unnamed weaknesses": (code(weakness="", rule="A"), code(weakness="", rule="B")),
    "repositories": (code(repository="o/a"), code(repository="o/b")),
    "separators in names": (code("a|b", weakness="c"), code("a", weakness="b|c")),
    "manifests": (dependency(), dependency(location=Location("docs/requirements.txt"))),
    "npm names": [dependency(name=name, ecosystem="npm") for name in ("a.b", "a-b")],
    "secrets that look alike when masked": (secret(1), secret(2)),
    "unlisted repositories": [secret(1, assets=(Asset("repository", name),)) for name in "ab"],
    "versions": (technology("a"), technology("a", version="2.0")),
    "an exploit on another host": (technology("a"), on_host("b")),
    "an exploit of more than it": (technology("a"), on_host("a", cves=(CVE, OTHER_CVE))),
    "two possible carriers": (technology("a"), technology("a", "openssl"), on_host("a")),
}


@pytest.mark.parametrize("findings", SAME.values(), ids=SAME)
def test_one_problem_is_one_remediation(findings):
    assert [len(each.finding_ids) for each in ranked(*findings)] == [2]


@pytest.mark.parametrize("findings", DIFFERENT.values(), ids=DIFFERENT)
def test_different_problems_are_never_merged(findings):
    assert len({each.id for each in ranked(*findings)}) == len(findings)


def test_an_id_depends_on_the_project_and_survives_moved_lines():
    before, after = ranked(code(line=1), secret(2)), ranked(code(line=7), code(line=8), secret(9))
    assert {each.id for each in before} == {each.id for each in after}
    assert re.fullmatch("[0-9a-f]{12}", before[0].id)
    assert rank("a", [code()])[0].id != rank("b", [code()])[0].id


def test_an_exploited_cve_lifts_the_dependency_that_carries_it_and_no_other():
    signals = (Signal.CHAIN_EXPLOIT_SUCCESS, Signal.CISA_KEV, Signal.CHAIN_REACHABILITY)
    proof = on_host("a", signals=signals, tool="attack-chain", attack_path="A -> B")
    host, lifted, other = ranked(
        proof, dependency(repository="o/r"), dependency(name="other", cve=OTHER_CVE)
    )
    assert (host.score, lifted.score, other.score) == (2210, 2010, 10)
    assert lifted.points[0].reason.endswith(f"(attack-chain: T; linked by {CVE})")
    assert (lifted.attack_path, len(lifted.finding_ids)) == ("A -> B", 1)


def test_all_signals_together_reach_the_maximum_and_count_once():
    fields = {"signals": tuple(Signal), "cvss": 10.0, "severity": Severity.CRITICAL}
    (remediation,) = ranked(code(line=1, **fields), code(line=2, **fields))
    assert [each.points for each in remediation.points] == [
        *(1200, 1000, 900, 800, 700, 500, 200, 150, 100, 100, 80, 50, 40, 30)
    ]
    assert (remediation.score, remediation.priority) == (MAX_SCORE, 0)


@pytest.mark.parametrize(("severity", "points"), [*zip(Severity, (0, 10, 20, 40, 50), strict=True)])
def test_the_highest_severity_and_cvss_count(severity, points):
    (remediation,) = ranked(
        code(line=1, severity=Severity.INFO, cvss=6.25), code(line=2, severity=severity, cvss=3.0)
    )
    assert (remediation.severity, remediation.score) == (severity, 63 + points)


def test_an_assumed_severity_says_so():
    (remediation,) = ranked(code(severity=Severity.MEDIUM, severity_assumed=True))
    assert "assumed" in remediation.points[0].reason


def test_a_tie_breaks_on_epss():
    findings = [dependency(name=f"p{tenths}", epss=tenths / 10) for tenths in range(5)]
    assert [each.epss for each in ranked(*findings)] == [0.4, 0.3, 0.2, 0.1, 0]


@pytest.mark.parametrize(
    ("installed", "fixes", "target"),
    [
        ("1.0", [["1.9"], ["1.10"]], "1.10"),
        ("2.2.0", [["1.9.9", "2.2.5", "3.0.2"]], "2.2.5"),
        ("2.2.0", [["2.2.5", "3.0.2"], ["2.2.7"]], "2.2.7"),
        ("2.2.0", [["2.2.5", "3.0.2"], ["3.0.1"]], "3.0.2"),
        ("1.0", [["1.1"], []], "1.1"),
    ],
)
def test_the_upgrade_is_the_lowest_that_clears_every_advisory(installed, fixes, target):
    findings = [dependency(*f, version=installed, cve=f"CVE-1-{n}") for n, f in enumerate(fixes)]
    (remediation,) = ranked(*findings)
    assert remediation.title == f"Upgrade flask {installed} to {target} in requirements.txt"
    assert ("new major version" in remediation.solution) == (target[0] != installed[0])
    assert ("No fixed version is reported for CVE-1-1" in remediation.solution) == ([] in fixes)


def test_versions_that_cannot_be_compared_are_listed():
    (remediation,) = ranked(dependency("5.3~deb12u1", ecosystem="Debian"))
    assert "fixed versions: 5.3~deb12u1." in remediation.solution


def test_a_code_remediation_says_what_where_and_how():
    first = code(line=3, rule="B608", title="Built from strings.", evidence="3 run(sql)")
    (remediation,) = ranked(first, code(line=12, tool="semgrep"))
    assert (remediation.title, remediation.category) == ("SQL injection in app.py", "sqli")
    assert remediation.description.endswith("Reported by bandit and semgrep at lines 3 and 12.")
    assert remediation.evidence.startswith(
        "app.py:3: Built from strings. (bandit B608)\n3 run(sql)"
    )
    assert "query parameters" in remediation.solution


def test_an_unknown_weakness_is_told_in_the_scanners_words():
    unknown = code(weakness="bandit:B101", title="Use of assert. It may vanish.", solution="Raise.")
    (remediation,) = ranked(unknown)
    assert (remediation.title, remediation.solution) == ("Use of assert in app.py", "Raise.")


def test_long_evidence_counts_what_it_leaves_out():
    (remediation,) = ranked(*(code(line=line) for line in range(1, 51)))
    assert remediation.evidence.endswith("... and 30 more")
    assert len(remediation.finding_ids) == 50


def test_only_a_credential_is_to_be_rotated():
    real, other = ranked(secret(1, signals=(Signal.SECRET_EXPOSED,)), secret(2))
    assert (real.type, other.type) == ("secret_rotation", "code_fix")
    assert "revoke" in real.solution


def test_every_known_weakness_has_advice():
    assert set(ADVICE) == {*Weakness, *Family}


def some(*values):
    return st.lists(st.sampled_from(values), max_size=2, unique=True).map(tuple)


NAMES = st.sampled_from(["", "a", "b"])
FINDINGS = st.lists(
    st.builds(
        finding,
        st.sampled_from(Kind),
        tool=NAMES,
        title=NAMES,
        weakness=st.sampled_from(["", "a", Weakness.XSS]),
        severity=st.sampled_from(Severity),
        repository=st.sampled_from([None, "o/r"]),
        location=st.none() | st.builds(Location, NAMES, st.integers(0, 2), code=NAMES),
        package=st.none() | st.builds(Package, NAMES, NAMES, NAMES, some("1.1", "2.0", "x")),
        advisories=some(CVE, OTHER_CVE, "GHSA-x"),
        assets=some(Asset("host", "a"), Asset("ip", "b"), Asset("endpoint", "c", "http://[a/x")),
        signals=some(*Signal),
        cvss=st.none() | st.floats(0, 10),
    ),
    max_size=25,
    unique_by=lambda each: each.id,
)


@given(FINDINGS)
def test_every_finding_is_in_exactly_one_remediation(findings):
    remediations = ranked(*findings)
    members = [name for each in remediations for name in each.finding_ids]
    assert sorted(members) == sorted(each.id for each in findings)
    assert len({each.id for each in remediations}) == len(remediations)
    assert all(0 <= each.priority <= MAX_SCORE and each.solution for each in remediations)


@given(FINDINGS, st.randoms())
def test_order_and_repeats_change_nothing(findings, random):
    assert ranked(*findings) == ranked(*random.sample(findings * 2, len(findings) * 2))


@given(FINDINGS)
def test_findings_of_two_repositories_never_share_a_remediation(findings):
    copies = [replace(each, id=f"copy-{each.id}", repository="o/copy") for each in findings]
    for remediation in ranked(*findings, *copies):
        is_copy = {name.startswith("copy-") for name in remediation.finding_ids}
        assert is_copy == {remediation.repository == "o/copy"}
