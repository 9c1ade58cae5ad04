"""Each case runs on both engines."""

import json
import pickle
from pathlib import Path

import pytest

from cypherfix_core.records.findings import Asset, Kind, Package, Severity, Signal
from cypherfix_core.records.repositories import Project
from tests.triage.graph.graphs import CVE, OURS, URL, Graph, endpoint, injection

DEMO = Path(__file__).parents[3] / "cypherfix" / "demo" / "export"
OTHERS = [Project("other", OURS.user), Project(OURS.id, "bob")]


def demo():
    graph = Graph()
    graph.nodes = json.loads((DEMO / "neo4j/nodes.json").read_text())
    graph.relationships = json.loads((DEMO / "neo4j/relationships.json").read_text())
    return graph


def test_the_demo_answers_every_query_and_gives_six_remediations(triage):
    result = triage(demo(), Project("demo", "demo"))
    assert all(result.rows.values())
    assert pickle.loads(pickle.dumps(result.rows)) == result.rows
    assert [(each.title, each.score) for each in result.remediations] == [
        (f"SQL injection at GET {URL}/search", 1200 + 200 + 150 + 100 + 50),
        ("Upgrade Apache httpd 2.4.49 on shop.example.com", 1000 + 800 + 200 + 75 + 50 + 30),
        ("Payment API Key in deploy/production.env of example/bookshop", 500 + 20),
        ("Expired certificate for static.example.com", 200 + 80 + 40),
        ("Missing Cross-Origin-Opener-Policy header on 2 hosts", 200 + 10),
        (f"robots.txt names a private path at {URL}/robots.txt", 200),
    ]


@pytest.mark.parametrize("other", [Project("demo", "bob"), Project("' OR true //", "demo")])
def test_another_tenant_sees_nothing(triage, other):
    assert not any(triage(demo(), other).rows.values())


@pytest.mark.parametrize("other", OTHERS)
def test_no_edge_leads_to_another_tenants_data(triage, graph, other):
    ours = demo()
    for node in ours.nodes:
        graph.nodes.append(node)
        node["properties"] |= {"user_id": OURS.user, "project_id": OURS.id}
    graph.relationships += ours.relationships
    expected = triage(graph).rows
    shared = {"cve", "cwe", "capec"}
    twins = {name: name for name in shared}
    for node in list(ours.nodes):
        if node["_exportId"] not in shared:
            kept = ("chain_id", "finding_type", "source", "type")
            theirs = {
                key: f"{value}-theirs" if isinstance(value, str) and key not in kept else value
                for key, value in node["properties"].items()
            }
            twins[node["_exportId"]] = graph.add(":".join(node["labels"]), other, **theirs)
    for edge in ours.relationships:
        start, kind, end = edge["startExportId"], edge["type"], edge["endExportId"]
        graph.link(start, kind, twins[end])
        graph.link(twins[start], kind, end)
        graph.link(twins[start], kind, twins[end])
    assert triage(graph).rows == expected


def test_muted_findings_are_left_out_of_every_query(triage):
    graph = demo()
    findings = {"Vulnerability", "ExploitGvm", "GithubSecret", "ChainFinding", "Certificate", "CVE"}
    for node in graph.nodes:
        if set(node["labels"]) <= findings:
            node["labels"].insert(0, "Muted")
    result = triage(graph, Project("demo", "demo"))
    assert result.findings == []


def test_a_vulnerability_has_its_url_parameter_weakness_and_signals(triage, graph):
    node = injection(graph, endpoint(graph), is_dast_finding=True, cwe_ids=["cwe-89"])
    graph.link(node, "AFFECTS_PARAMETER", graph.add("Parameter", name="q", is_injectable=True))
    (finding,) = triage(graph).findings
    assert finding.assets == (Asset("endpoint", f"GET {URL}/search", f"{URL}/search", None, 443),)
    assert (finding.weakness, finding.cwes) == ("sql-injection", ("CWE-89",))
    assert finding.evidence == "Parameter: q"
    assert finding.signals == (Signal.DAST_CONFIRMED, Signal.INJECTABLE_PARAM)


def test_cves_are_read_wherever_a_scanner_puts_them(triage, graph):
    graph.add("Vulnerability", source="gvm", name="a", cve_ids=["CVE-2020-0001"])
    graph.add("Vulnerability", source="shodan_api", name="b", cves=["cve-2020-0002"])
    graph.add("Vulnerability", source="nmap_nse", name="c", cve_id="CVE-2020-0003")
    graph.add("Vulnerability", source="netlas", name="CVE-2020-0004")
    graph.add("Vulnerability", source="nuclei", name="e", aliases=["CVE-2020-0005"])
    linked = graph.add("Vulnerability", source="internetdb", name="f")
    graph.link(linked, "INCLUDES_CVE", graph.add("CVE", None, id="CVE-2020-0006", cvss=9.8))
    result = triage(graph)
    assert sorted(f.cves for f in result.findings) == [(f"CVE-2020-000{n}",) for n in range(1, 7)]
    assert (result.titled("f").severity, result.titled("f").severity_assumed) == ("critical", False)
    assert (result.titled("b").severity, result.titled("b").severity_assumed) == ("medium", True)


def test_a_title_stands_in_for_a_name(triage, graph):
    node = graph.add("Vulnerability", source="graphql_cop", title="Introspection is on")
    graph.link(endpoint(graph, "/graphql"), "HAS_VULNERABILITY", node)
    (remediation,) = triage(graph).remediations
    assert remediation.title == f"Introspection is on at GET {URL}/graphql"


def test_every_kind_of_parent_gives_a_host(triage, graph):
    parents = {
        "Domain": {"name": "example.com"},
        "Subdomain": {"name": "a.example.com"},
        "IP": {"address": "2001:db8::1"},
        "Port": {"number": 22, "ip_address": "192.0.2.1"},
        "Service": {"name": "ssh", "port_number": 23, "ip_address": "192.0.2.2"},
        "BaseURL": {"url": "https://b.example.com:8443"},
    }
    for label, properties in parents.items():
        node = graph.add("Vulnerability", source="gvm", name="Old protocol")
        graph.link(graph.add(label, **properties), "HAS_VULNERABILITY", node)
    assert {(a.name, a.port) for finding in triage(graph).findings for a in finding.assets} == {
        *{("example.com", None), ("a.example.com", None), ("2001:db8::1", None)},
        *{("192.0.2.1", 22), ("192.0.2.2", 23), ("b.example.com", 8443)},
    }


def test_a_node_with_no_properties_and_no_edges_is_kept(triage, graph):
    for label in ("Vulnerability", "ExploitGvm", "GithubSecret", "Certificate", "AttackChain"):
        graph.add(label)
    result = triage(graph)
    assert sum(map(len, result.rows.values())) == 5
    assert len(result.findings) == 3


def test_numbers_written_as_text_are_read_or_left_out(triage, graph):
    graph.add("Vulnerability", name="a", cvss_score="7.5", target_ip="192.0.2.1", port="8080")
    graph.add("Vulnerability", name="b", cvss_score="N/A", target_ip="192.0.2.1", port="general")
    result = triage(graph)
    assert (result.titled("a").cvss, result.titled("a").assets[0].port) == (7.5, 8080)
    assert (result.titled("b").cvss, result.titled("b").assets[0].port) == (None, None)


def test_parallel_edges_multiply_nothing(triage):
    graph = demo()
    expected = triage(graph, Project("demo", "demo")).rows
    graph.relationships *= 3
    assert triage(graph, Project("demo", "demo")).rows == expected


def test_a_cve_that_another_project_wrote_is_read_with_its_score(triage, graph):
    cve = graph.add("CVE", OTHERS[0], id=CVE, cvss=7.5, severity="HIGH", kev=True, epss_score=0.9)
    cwe, capec = (
        graph.add("MitreData", None, cwe_id="CWE-22"),
        graph.add("Capec", None, capec_id="C"),
    )
    technology = graph.add("Technology", name="Apache httpd/2.4.49", version="2.4.49")
    graph.link(technology, "HAS_KNOWN_CVE", cve, "HAS_CWE", cwe, "HAS_CAPEC", capec)
    graph.link(technology, "HAS_KNOWN_CVE", graph.add("CVE", None, id="CVE-2020-0001"))
    result = triage(graph)
    finding = result.titled(f"{CVE} in Apache httpd 2.4.49")
    assert (finding.cvss, finding.epss, finding.severity) == (7.5, 0.9, Severity.HIGH)
    assert (finding.cwes, finding.capecs) == (("CWE-22",), ("C",))
    assert finding.package == Package("", "Apache httpd", "2.4.49")
    assert finding.signals == (Signal.CISA_KEV,)
    assert [len(each.finding_ids) for each in result.remediations] == [2]


def test_a_gvm_result_on_a_technology_joins_its_upgrade(triage, graph):
    technology = graph.add("Technology", name="Nginx", version="1.18.0")
    graph.link(technology, "HAS_KNOWN_CVE", graph.add("CVE", None, id="CVE-2020-0001"))
    for name, qod in (("sure", 70), ("unsure", 69)):
        node = graph.add("Vulnerability", source="gvm", name=name, qod=qod, cve_ids=[CVE])
        graph.link(technology, "HAS_VULNERABILITY", node)
    result = triage(graph)
    assert (result.titled("sure").signals, result.titled("unsure").signals) == (("GVM_QOD",), ())
    assert [len(each.finding_ids) for each in result.remediations] == [3]


def test_an_exploit_without_a_cve_keeps_its_target_kev_and_solution(triage, graph):
    graph.add(
        "ExploitGvm",
        name="Default login",
        cve_ids=[],
        cisa_kev=True,
        solution="Change it.",
        target_ip="10.0.0.5",
        target_port=8080,
        target_hostname="",
    )
    (remediation,) = triage(graph).remediations
    assert remediation.assets == (Asset("ip", "10.0.0.5", None, "10.0.0.5", 8080),)
    assert "2. Change it." in remediation.solution
    assert remediation.score == 1000 + 800 + 20


def test_security_checks_are_read_once_by_type_from_every_kind_of_host(triage, graph):
    parents = [
        ("spf_missing", graph.add("Domain", name="example.com")),
        ("redis_no_auth", graph.add("IP", address="192.0.2.1")),
        ("missing_coop", graph.add("Subdomain", name="a.example.com")),
        ("missing_coop", graph.add("BaseURL", url=URL)),
    ]
    for kind, parent in parents:
        check = graph.add("Vulnerability", source="security_check", type=kind, url="")
        graph.link(parent, "HAS_VULNERABILITY", check)
    result = triage(graph)
    assert result.rows["vulnerabilities"] == []
    assert [finding.kind for finding in result.findings] == [Kind.CONFIGURATION] * 4
    assert {each.title for each in result.remediations} == {
        *("spf_missing on example.com", "redis_no_auth on 192.0.2.1", "missing_coop on 2 hosts")
    }


def test_ids_survive_a_rescan_and_its_copies_become_one(triage, graph):
    search = endpoint(graph)

    def scan(number):
        injection(graph, search, id=f"sqli-{number}", matched_at=f"{URL}/search?q={number}'")
        graph.add("GithubSecret", id=f"s-{number}", secret_type="Key", repository="o/r", path="a")
        graph.add("Vulnerability", id=f"c-{number}", source="security_check", type="x", url=URL)
        return [finding.id for finding in triage(graph).findings]

    first = scan(1)
    assert len(first) == 3
    assert scan(2) == first


def test_two_parameters_are_two_findings_of_one_remediation(triage, graph):
    search = endpoint(graph)
    for name in ("q", "sort"):
        injection(graph, search, fuzzing_parameter=name)
    assert [len(each.finding_ids) for each in triage(graph).remediations] == [2]


def test_one_rule_at_two_endpoints_of_a_host_is_two_findings(triage, graph):
    for path in ("/a", "/b"):
        injection(graph, endpoint(graph, path), host="shop.example.com")
    assert len(triage(graph).remediations) == 2
