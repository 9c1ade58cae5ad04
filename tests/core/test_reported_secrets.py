from cypherfix_core.records.findings import Finding, Kind, Location, Severity
from cypherfix_core.reported_secrets import without_secrets
from tests.trees import MemoryTree

VALUE = "zq81kfh277xa90bb"  # no detector knows it


def finding(kind, text=""):
    texts = dict.fromkeys(("title", "description", "evidence"), text)
    names = dict.fromkeys(("id", "tool", "scope", "rule"), kind.value)
    place = Location("a.py", 1, 1, text)
    return Finding(kind=kind, severity=Severity.HIGH, location=place, **names, **texts)


def test_secret_that_one_scanner_reports_is_masked_in_all_that_another_says():
    line = f"connect('{VALUE}')"
    findings = [finding(Kind.SECRET), finding(Kind.CODE, line)]
    _, masked = without_secrets(findings, MemoryTree({"a.py": line}))
    assert masked.title == "connect('[MASKED]')"
    assert VALUE not in repr(masked)
