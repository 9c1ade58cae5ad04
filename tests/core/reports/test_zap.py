import json
from xml.sax.saxutils import escape

from cypherfix_core.records.findings import Kind, Package, Signal
from tests.core.reports.host_samples import SITE, alert, report_of, scans_of, zap


def attack(path, parameter="q", **fields):
    return {"uri": SITE + path, "method": "GET", "param": parameter, "attack": "'"} | fields


def as_xml(fields):
    def content(value):
        if isinstance(value, list):
            return "".join(f"<instance>{as_xml(item)}</instance>" for item in value)
        return escape(value)

    return "".join(f"<{name}>{content(value)}</{name}>" for name, value in fields.items())


def test_json_and_xml_give_the_same_findings_in_plain_text():
    advice = "<p>Bind values.</p><p>Never build a <script> from &quot;input&quot;.</p>"
    item = alert("40018", "SQL Injection", attack("/a?q=1"), attack("/b"), solution=advice)
    site = f'<site name="{SITE}"><alerts><alertitem>{as_xml(item)}</alertitem></alerts></site>'
    report = report_of(zap(item))
    assert report_of(f"<OWASPZAPReport>{site}</OWASPZAPReport>").findings == report.findings
    assert (report.format, report.results) == ("zap", 1)
    assert [finding.assets[0].url for finding in report.findings] == [f"{SITE}/a", f"{SITE}/b"]
    finding = report.findings[0]
    assert finding.solution == 'Bind values.\n\nNever build a <script> from "input".'
    assert finding.weakness == "sql-injection"
    assert finding.signals == (Signal.DAST_CONFIRMED, Signal.INJECTABLE_PARAM)


def test_a_lone_site_and_an_alert_without_instances_are_read():
    old = {"pluginid": 40012, "alert": "Cross Site Scripting (Reflected)", "riskcode": 3}
    site = {"@name": SITE, "alerts": [old | {"uri": f"{SITE}/a", "attack": "<b>"}]}
    (finding,) = report_of(json.dumps({"@version": "2.4.0", "site": site})).findings
    assert (finding.weakness, finding.severity) == ("xss", "high")
    assert finding.assets[0].url == f"{SITE}/a"


def test_a_passive_alert_is_one_finding_whichever_pages_were_crawled():
    def found(*paths):
        pages = ({"uri": SITE + path} for path in paths)
        (finding,) = report_of(zap(alert("10202", "No Anti-CSRF Tokens", *pages))).findings
        return finding

    assert found("/a", "/b").id == found("/c").id
    assert (found("/a").kind, found("/a").signals) == (Kind.CONFIGURATION, ())


def test_a_false_positive_is_counted_and_set_aside():
    report = report_of(zap(alert(confidence="0")))
    assert (report.results, report.findings) == (1, ())
    assert report.notes == ("1 alert set aside, marked as a false positive: SQL Injection",)


def test_traffic_and_quoted_values_are_not_kept():
    names = ("request-header", "request-body", "response-header", "evidence", "otherinfo", "attack")
    instance = attack("/a;jsessionid=opensesame?s=opensesame") | dict.fromkeys(names, "opensesame")
    report = report_of(zap(alert("1", "Flaw", instance, otherinfo="userValue=opensesame")))
    assert len(report.findings) == 1
    assert "opensesame" not in repr(report)


def test_a_vulnerable_library_is_a_technology_with_its_cves():
    text = "<p>The identified library jquery, version 3.4.1 is vulnerable.</p><p>CVE-2020-11023</p>"
    (finding,) = report_of(zap(alert("10003", "Vulnerable JS Library", otherinfo=text))).findings
    assert (finding.kind, finding.package) == (Kind.TECHNOLOGY, Package("", "jquery", "3.4.1"))
    assert finding.cves == ("CVE-2020-11023",)


def test_a_baseline_scan_does_not_vouch_for_what_an_active_scan_found():
    assert list(scans_of(zap())) == [SITE]
    assert scans_of(zap())[SITE].at.isoformat() == "2024-05-01T10:00:00+00:00"
    assert list(scans_of(zap(alert("1", "Flaw", attack("/"))))) == [SITE, f"{SITE} (active scan)"]
