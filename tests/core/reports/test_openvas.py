import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.findings import Asset, Kind, Package, Signal
from tests.core.reports.host_samples import gvm_csv, gvm_result, gvm_xml, report_of, scans_of

CVE = "CVE-2021-41773"
ANSWER = '<get_reports_response status="{}" status_text="No">{}</get_reports_response>'


def override(threat, severity, active=1):
    rating = f"<new_threat>{threat}</new_threat><new_severity>{severity}</new_severity>"
    inner = f'<active>{active}</active>{rating}<result id="other"/>'
    return f"<overrides><override>{inner}</override></overrides>"


def test_a_download_a_gmp_answer_and_a_csv_give_the_same_finding():
    download = gvm_xml(gvm_result(cve=CVE))
    (finding,) = report_of(download).findings
    assert report_of(ANSWER.format(200, download)).findings == (finding,)
    assert report_of(gvm_csv({"CVEs": CVE})).findings == (finding,)
    assert (finding.cves, finding.cvss, finding.description) == ((CVE,), 7.5, "It is old.")
    assert finding.assets == (Asset("host", "shop.example.com", None, "192.0.2.7", 8080),)


@pytest.mark.parametrize(
    ("qod", "signals"),
    [(69, set()), (70, {Signal.GVM_QOD}), (100, {Signal.GVM_QOD, Signal.CONFIRMED_EXPLOIT})],
)
def test_the_quality_of_detection_earns_its_signals(qod, signals):
    (finding,) = report_of(gvm_xml(gvm_result(qod=qod))).findings
    assert set(finding.signals) - {Signal.CHAIN_REACHABILITY} == signals


def test_a_detected_product_makes_a_technology_and_no_second_result():
    detail = "<detail><name>product</name><value>cpe:/a:openbsd:openssh:7.4:p1</value></detail>"
    detection = f'<detection><result id="d"><details>{detail}</details></result></detection>'
    report = report_of(gvm_xml(gvm_result(detection, cve=CVE)))
    (finding,) = report.findings
    assert (report.results, finding.kind) == (1, Kind.TECHNOLOGY)
    assert finding.package == Package("", "openssh", "7.4p1")


@pytest.mark.parametrize(
    ("result", "severities"),
    [
        (gvm_result(threat="False Positive", severity="-1.0"), []),
        (gvm_result(override("False Positive", -1)), []),
        (gvm_result(override("False Positive", -1, active=0)), ["high"]),
        (gvm_result(override("Low", 2)), ["low"]),
        (gvm_result("<delta>gone</delta>"), []),
        (gvm_result(threat="Log", severity="0.0"), ["info"]),
        (gvm_result(severity="9.8"), ["critical"]),
    ],
    ids=["applied", "not applied", "inactive", "lowered", "gone", "log", "critical"],
)
def test_overrides_and_scores_decide_the_severity(result, severities):
    report = report_of(gvm_xml(result))
    assert (report.results, [finding.severity for finding in report.findings]) == (1, severities)
    assert any("set aside" in line for line in report.notes) == (not severities)


def test_a_guessed_login_is_not_kept():
    report = report_of(
        gvm_csv({"NVT Name": "FTP Brute Force Logins", "Specific Result": "me:hush"})
    )
    assert len(report.findings) == 1
    assert "hush" not in repr(report)


def test_a_finished_scan_vouches_for_each_of_its_hosts_that_had_no_error():
    errors = "<errors><error><host>192.0.2.7</host></error></errors>"
    scans = scans_of(gvm_xml(more=errors))
    assert {ip: scan.is_partial for ip, scan in scans.items()} == {
        "192.0.2.7": True,
        "192.0.2.8": False,
    }


@pytest.mark.parametrize(
    "text",
    [
        gvm_xml(gvm_result(), status="Stopped"),
        gvm_xml(gvm_result(), terms="min_qod=95"),
        gvm_xml(gvm_result(), terms="levels=hml severity&gt;7"),
        gvm_xml(gvm_result(), more="<result_count>2<filtered>2</filtered></result_count>"),
        gvm_csv(),
    ],
    ids=["stopped", "qod", "search", "one page", "csv"],
)
def test_a_report_that_may_lack_results_is_partial(text):
    assert {scan.is_partial for scan in scans_of(text).values()} == {True}


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\r\n" + gvm_csv({"CVSS": "7,5", "Port": "8.080"}, ";"),
        "Weekly scan\t\t\n\n"
        + gvm_csv({"Port": "8080.0", "QoD": "80.0"}, "\t")
        + "\t\t\n\nTotal\t1",
        gvm_csv({"Timestamp": "01/05/2024 10:00", "Severity": "HIGH"}, order=-1),
        gvm_csv({"Other References": "x\n" * 100_000}).replace("NVT Name", "nvt name"),
    ],
    ids=["German", "decorated", "reordered", "large cell"],
)
def test_a_spreadsheet_changes_no_finding(text):
    assert report_of(text).findings == report_of(gvm_csv()).findings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (gvm_csv({"Summary": "Café"}), "line 2 is not UTF-8 text; save it as UTF-8"),
        (gvm_csv({"IP": "192168118212"}), "line 2: the IP became the number"),
        (gvm_csv({"Solution": "One,\ntwo."})[:-5], "the row at line 2 is broken"),
        (gvm_csv()[:-60], "line 2 is cut short"),
        (gvm_xml(status="Interrupted"), "status is Interrupted, and has no results"),
        (ANSWER.format(404, ""), "the server answered 'No'"),
    ],
    ids=["Windows-1252", "IP", "open quote", "short row", "failed scan", "refusal"],
)
def test_a_report_that_cannot_be_trusted_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        report_of(text, "cp1252")
