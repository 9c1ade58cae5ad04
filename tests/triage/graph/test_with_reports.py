"""A scanner's report and RedAmon's graph of the same thing land in one remediation."""

import pytest

from benchmarks.triage.graphs import PROJECT, write_export
from tests.core.reports.host_samples import OID, alert, gvm_csv, match, nuclei, report_of, zap
from tests.samples import rank
from tests.triage.graph.graphs import CVE, OURS, URL, Triage, endpoint, injection
from triage.graph.export import load_export


@pytest.fixture
def sizes(graph, tmp_path):
    """How many findings each remediation has."""

    def count(*reports):
        findings = Triage(load_export(graph.write(tmp_path), tmp_path).source).findings
        findings += [finding for text in reports for finding in report_of(text).findings]
        return sorted(len(each.finding_ids) for each in rank(OURS.id, findings))

    return count


def test_an_injection_is_one_whoever_found_it(graph, sizes):
    injection(graph, endpoint(graph))
    attack = {"uri": f"{URL}/search?q=2", "method": "POST", "attack": "'"}
    assert sizes(nuclei(match()), zap(alert("40018", "SQL Injection", attack))) == [3]


def test_a_missing_header_is_one_across_hosts_and_tools(graph, sizes):
    header = "Content-Security-Policy"
    graph.add("Vulnerability", source="security_check", type="csp", missing_header=header, url=URL)
    results = (
        match("http-missing-security-headers", more={"matcher-name": name}, severity="info")
        for name in (header.lower(), "x-frame-options")
    )
    unset = alert("10038", "Content Security Policy (CSP) Header Not Set")
    assert sizes(nuclei(*results), zap(unset, site="http://b.example.com")) == [1, 3]


@pytest.mark.parametrize("solution", ["VendorFix", "Mitigation"])
@pytest.mark.parametrize("cves", ["", CVE])
def test_a_gvm_result_is_one_with_its_report(graph, sizes, solution, cves):
    host = {"target_ip": "192.0.2.7", "target_hostname": "shop.example.com"}
    graph.add("Vulnerability", source="gvm", oid=OID, solution_type=solution, cves=cves, **host)
    assert sizes(gvm_csv({"Solution Type": solution, "CVEs": cves})) == [2]


def test_what_only_describes_hosts_is_one_remediation(graph, sizes):
    graph.add("Vulnerability", source="nuclei", template_id="waf", severity="info", host=URL)
    detections = nuclei(*(match(f"tech-{n}", severity="info") for n in range(3)))
    exposure = nuclei(match("listing", severity="info", tags=["exposure"]))
    log = gvm_csv({"Severity": "Log", "CVSS": "0.0"})
    assert sizes(detections, exposure, log, zap(alert("10109", "Modern", riskcode="0"))) == [1, 6]


def test_every_finding_of_the_benchmarks_graph_is_in_one_remediation(tmp_path):
    result = Triage(load_export(write_export(tmp_path, 330), tmp_path).source, PROJECT)
    placed = [name for each in result.remediations for name in each.finding_ids]
    assert all(result.rows.values())
    assert len(placed) == len(set(placed)) == 330
