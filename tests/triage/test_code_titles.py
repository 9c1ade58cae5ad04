"""One change in code is one remediation, with a title that a person can read."""

import pytest

from cypherfix_core.weaknesses import Weakness, classify
from tests.triage.test_ranking import code, ranked


def reported(*rules):
    pairs = (one.split(":") for one in rules)
    return [
        code("f", line, classify(tool, rule), tool=tool, rule=rule)
        for line, (tool, rule) in enumerate(pairs)
    ]


@pytest.mark.parametrize(
    ("rules", "title"),
    [
        ("trivy:DS-0002 semgrep:dockerfile.missing-user", "Container runs as root"),
        (
            "semgrep:js.express-cookie-session-no-secure semgrep:js.express-cookie-session-no-path",
            "Unsafe cookie settings",
        ),
        ("gosec:G124 semgrep:go.cookie-setSecure", "Cookie without the Secure flag"),
        (
            "trivy:KSV001 trivy:AVD-KSV-0014 semgrep:k.run-as-non-root checkov:CKV_K8S_22",
            "Container not locked down",
        ),
        ("trivy:KSV-0011 trivy:KSV-0018", "Container without resource limits"),
        ("gosec:G401 gosec:G501", "Weak hash function"),
    ],
)
def test_what_one_change_mends_is_one_remediation(rules, title):
    assert [one.title for one in ranked(*reported(*rules.split()))] == [f"{title} in f"]


def test_privileged_container_does_not_hide_among_missing_safeguards():
    assert len(ranked(*reported("trivy:KSV-0017", "trivy:KSV-0014", "trivy:KSV-0140"))) == 3


@pytest.mark.parametrize(
    ("calls", "has_shell"),
    [
        (["subprocess.Popen(args, start_new_session=True)"], False),
        (["subprocess.run(args, shell=False)"], False),
        (['cmd := exec.Command("gofmt", "-w", path)'], False),
        (["subprocess.run(args)", "subprocess.run(line, shell=True)"], True),
        (["subprocess.run(line, **options)"], True),
        (['exec.Command("/bin/sh", "-c", line)'], True),
        (["os.system(line)"], True),
        ([""], True),
    ],
)
def test_call_with_no_shell_is_not_titled_shell_injection(calls, has_shell):
    (one,) = ranked(*(code(weakness=Weakness.SHELL_INJECTION, evidence=call) for call in calls))
    assert one.title.startswith("Shell injection" if has_shell else "Process started with")


@pytest.mark.parametrize(
    ("rule", "titles", "name"),
    [
        ("java.audit.permissive-cors", ["A long story " * 9], "Permissive CORS"),
        ("rules.open-bucket", ["rules.open-bucket"], "Open bucket"),
        ("k.open-port", ["Port 1 is open", "Port 2 is open"], "Open port"),
        ("go.use-tls", ["Found an HTTP server without TLS"], "HTTP server without TLS"),
        ("G9", ["unbounded parsing: " + "detail " * 12], "Unbounded parsing"),
    ],
)
def test_unknown_rule_has_a_short_title_that_is_true_of_every_place(rule, titles, name):
    (one,) = ranked(*(code("f", weakness="x", rule=rule, title=title) for title in titles))
    assert one.title == f"{name} in f"
