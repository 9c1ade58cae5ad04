import pytest

from cypherfix_core.weaknesses import Weakness, classify

SEMGREP = "Semgrep OSS"


@pytest.mark.parametrize(
    ("tool", "rule", "weakness"),
    [
        *(("bandit", rule, Weakness.SHELL_INJECTION) for rule in ("B602", "B604", "B605")),
        ("Bandit", "B608", Weakness.SQL_INJECTION),
        ("bandit", "B307", Weakness.EVAL),
        ("ruff", "S506", Weakness.UNSAFE_YAML),
        ("ruff", "S113", Weakness.NO_TIMEOUT),
        ("CodeQL", "py/flask-debug", Weakness.DEBUG_MODE),
        ("CodeQL", "py/jinja2/autoescape-false", Weakness.AUTOESCAPE_OFF),
        ("CodeQL", "js/sql-injection", Weakness.SQL_INJECTION),
        (SEMGREP, "python.lang.security.audit.subprocess-shell-true", Weakness.SHELL_INJECTION),
        (SEMGREP, "python.lang.deserialization.avoid-pyyaml-load", Weakness.UNSAFE_YAML),
        (SEMGREP, "python.requests.security.disabled-cert-validation", Weakness.TLS_UNVERIFIED),
        (SEMGREP, "python.sqlalchemy.sqlalchemy-execute-raw-query", Weakness.SQL_INJECTION),
        (SEMGREP, "gitlab.bandit.B311", Weakness.WEAK_RANDOM),
    ],
)
def test_rule_outranks_its_cwe(tool, rule, weakness):
    assert classify(tool, rule, ["CWE-79"]) == weakness


@pytest.mark.parametrize("number", [404, 603, 606, 607])
def test_sharing_a_cwe_with_shell_injection_is_not_shell_injection(number):
    assert classify("bandit", f"B{number}", ["CWE-78"]) == f"bandit:B{number}"
    assert classify("ruff", f"S{number}", ["CWE-78"]) == f"bandit:B{number}"


def test_unknown_tool_is_classified_by_its_first_known_cwe():
    assert classify("acme", "R1", ["CWE-20", "CWE-89", "CWE-79"]) == Weakness.SQL_INJECTION


@pytest.mark.parametrize(
    ("tool", "rule"), [("acme", "B602"), ("ruff", "B602"), ("semgrep", "rules.eval.retrieval-log")]
)
def test_lookalike_rule_keeps_its_own_name(tool, rule):
    assert classify(tool, rule) == f"{tool}:{rule}"
