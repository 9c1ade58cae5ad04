"""The order of work, in pairs that any security engineer would agree on."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from cypherfix_core.records.findings import Confidence, Kind, Location, Severity, Signal
from cypherfix_core.records.remediations import Tier
from cypherfix_core.weaknesses import Weakness
from tests.triage.test_ranking import code, dependency, finding, on_host, ranked

MEDIUM, HIGH, CRITICAL = Severity.MEDIUM, Severity.HIGH, Severity.CRITICAL
KEV, PUBLIC = (Signal.CISA_KEV,), (Signal.CHAIN_REACHABILITY,)


def token(path, severity=MEDIUM, signals=(Signal.SECRET_EXPOSED,), **fields):
    place = Location(path, 1)
    return finding(Kind.SECRET, location=place, severity=severity, signals=signals, **fields)


def package(cvss, **fields):
    return dependency("2.0", severity=HIGH, cvss=cvss, **fields)


def alone(*findings):
    (remediation,) = ranked(*findings)
    return remediation


SQL = code(severity=MEDIUM)
EVAL = code(weakness=Weakness.EVAL, severity=HIGH, confidence=Confidence.HIGH)
ROOT = code("Dockerfile", weakness=Weakness.ROOT_USER, severity=HIGH)
FIRST_AND_SECOND = {
    "injection, and a container's high-rated setting": (SQL, ROOT),
    "injection, and a high-rated weak hash": (SQL, code(weakness="weak-hash", severity=HIGH)),
    "injection, and a slow parser": (SQL, package(4.0)),
    "injection, and a password in the tests": (SQL, token("tests/test_a.py", HIGH)),
    "injection, and an unnamed manifest rule": (SQL, code("k.yaml", weakness="t:1", severity=HIGH)),
    "shipped code, and a test": (SQL, code("tests/a.py", severity=HIGH)),
    "own code, and a vendored copy": (SQL, code("vendor/a.js", severity=HIGH)),
    "a route, and a migration": (code("app/routes/a.py"), code("app/migrations/a.py")),
    "a Java package named example, and examples": (
        code("src/main/java/com/example/A.java"),
        code("examples/A.java"),
    ),
    "a sure result, and an audit": (EVAL, replace(EVAL, confidence=Confidence.LOW)),
    "KEV, and a higher CVSS": (package(7.0, signals=KEV), package(9.8, epss=0.001)),
    "a likely attack, and a higher CVSS": (package(7.5, epss=0.6), package(9.8, epss=0.001)),
    "a runtime package, and a build tool": (package(7.5), package(9.8, is_development=True)),
    "requirements, and those for development": (
        package(7.5),
        package(9.8, location=Location("requirements-dev.txt")),
    ),
    "a live key in a test, and eval": (
        token("tests/a.py", CRITICAL, confidence=Confidence.CONFIRMED),
        EVAL,
    ),
    "a key in a bundle, and one in the docs": (token("dist/a.min.js"), token("README.md", HIGH)),
    "a credential, and a match that is none": (token("a.py"), token("a.py", HIGH, signals=())),
    "a public host, and a private one": (on_host("a", signals=PUBLIC), on_host("b")),
    "an exploit, and a higher CVSS": (
        on_host("a", cvss=6.0, signals=(Signal.CONFIRMED_EXPLOIT,)),
        on_host("b", cvss=9.8, signals=PUBLIC),
    ),
    "a dynamic hit, and a static one": (
        on_host("a", Kind.ENDPOINT, (), weakness=SQL.weakness, signals=(Signal.DAST_CONFIRMED,)),
        code(),
    ),
}


@pytest.mark.parametrize(("first", "second"), FIRST_AND_SECOND.values(), ids=FIRST_AND_SECOND)
def test_the_first_of_each_pair_is_the_greater_risk(first, second):
    assert alone(first).risk > alone(second).risk


@pytest.mark.parametrize("path", ["docs/a.yml", "api/openapi.yaml", "swagger.json", ".env.example"])
def test_an_example_token_is_far_below_injection(path):
    example = alone(token(path, HIGH))
    assert 5 * example.risk < min(alone(SQL).risk, alone(EVAL).risk)
    assert example.score > alone(EVAL).score


@pytest.mark.parametrize(
    ("one", "tier"),
    [
        (EVAL, Tier.ACT_NOW),
        (dependency(cve="MAL-2024-1", is_development=True), Tier.ACT_NOW),
        (package(3.0, signals=KEV), Tier.ACT_NOW),
        (SQL, Tier.SOON),
        (package(9.8), Tier.SOON),
        (ROOT, Tier.PLAN),
        (code(weakness="unheard:of"), Tier.PLAN),
        (code(weakness="bandit:B404", cwes=("CWE-78",)), Tier.TRACK),
        (code(weakness="bandit:B110"), Tier.TRACK),
    ],
)
def test_tiers(one, tier):
    assert alone(one).tier is tier


@pytest.mark.parametrize("signal", [Signal.CISA_KEV, Signal.CONFIRMED_EXPLOIT])
@pytest.mark.parametrize(
    "place", [{"is_development": True}, {"location": Location("tests/requirements.txt")}]
)
def test_what_is_exploited_is_not_ranked_down_in_development_code(signal, place):
    shipped, other = (alone(package(9.8, signals=(signal,), **more)) for more in ({}, place))
    assert other.risk == shipped.risk


def test_a_second_scanner_raises_the_risk_unless_it_is_unsure():
    other = code(tool="semgrep", severity=MEDIUM)
    unsure = replace(other, confidence=Confidence.LOW)
    assert alone(SQL, other).risk > alone(SQL, unsure).risk == alone(SQL).risk


def test_one_advisorys_epss_is_not_paired_with_anothers_cvss():
    grave, likely = package(9.8, epss=0.001), package(3.0, epss=0.9, cve="CVE-2021-0009")
    assert alone(grave, likely).risk == max(alone(grave).risk, alone(likely).risk)


def test_the_sentence_gives_the_four_estimates_whose_product_is_the_risk():
    one = alone(package(7.5, epss=0.25, is_development=True))
    assert one.rank_reason == (
        "The version in use is affected (80%), its EPSS is 25.00% (57%), its CVSS is 7.5 (75%),"
        " and only development uses it (18%)."
    )
    assert one.risk == pytest.approx(100 * 0.8 * 0.57 * 0.75 * 0.18, abs=0.2)


@given(
    st.sampled_from([SQL, ROOT, token("a.py"), package(None), on_host("a")]),
    st.lists(st.sampled_from(Severity), min_size=2, max_size=2),
    st.lists(st.floats(0, 1), min_size=2, max_size=2),
)
def test_risk_is_never_zero_and_never_falls_as_ratings_rise(one, severities, chances):
    ratings = zip(sorted(severities, key=lambda level: level.rank), sorted(chances), strict=True)
    less, more = (alone(replace(one, severity=level, epss=epss)).risk for level, epss in ratings)
    assert 0 < less <= more <= 100
