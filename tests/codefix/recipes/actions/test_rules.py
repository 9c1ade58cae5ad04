import pytest

from cypherfix_core.weaknesses import Weakness, classify


@pytest.mark.parametrize(
    ("tool", "rule", "cwe", "weakness"),
    [
        ("zizmor", "zizmor/template-injection", "", Weakness.WORKFLOW_INJECTION),
        ("zizmor", "artipacked", "", Weakness.PERSISTED_CREDENTIALS),
        ("semgrep", "yaml.actions.run-shell-injection", "CWE-78", Weakness.WORKFLOW_INJECTION),
        ("codeql", "actions/code-injection/critical", "CWE-95", Weakness.WORKFLOW_INJECTION),
    ],
)
def test_a_workflows_rule_outranks_its_words_and_its_cwe(tool, rule, cwe, weakness):
    assert classify(tool, rule, [cwe]) == weakness
