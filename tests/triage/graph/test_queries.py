"""Each case runs on both engines."""

import json
import pickle
from pathlib import Path

import pytest

from cypherfix_core.records.findings import Asset, Kind, Package, Severity, Signal
from cypherfix_core.records.repositories import Project, Repository
from tests.triage.graph.graphs import CVE, OURS, URL, Graph

DEMO = Path(__file__).parents[3] / "cypherfix" / "demo" / "export"
OTHERS = [Project("other", OURS.user), Project(OURS.id, "bob")]


def demo():
    graph = Graph()
    graph.nodes = json.loads((DEMO / "neo4j/nodes.json").read_text())
    graph.relationships = json.loads((DEMO / "neo4j/relationships.json").read_text())
    return graph


def endpoint(graph, path="/search", tenant=OURS):
    return graph.add("Endpoint", tenant, path=path, method="GET", baseurl=URL)


def injection(graph, at, **properties):
    defaults = {"id": "sqli-1", "name": "SQLi", "template_id": "sqli", "category": "sqli"}
    node = graph.add("Vulnerability", source="nuclei", **defaults | properties)
    graph.link(node, "FOUND_AT", at)
    return node


def test_the_demo_answers_every_query_and_gives_six_remediations(triage):
    result = triage(demo(), Project("demo", "demo"))
    assert all(result.rows.values())
    assert pickle.loads(pickle.dumps(result.rows)) == result.rows
    assert [(each.title, each.score) for each in result.remediations] == [
        ("Upgrade Apache httpd 2.4.49 on shop.example.com", 1000 + 800 + 200 + 75 + 50 + 30),
        (f"SQL injection at GET {URL}/search", 1200 + 200 + 150 + 100 + 50),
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
    assert result.rows["attack_chains"][0]["findings"] == 0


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
    assert remediation.solution == "Change it."
    assert remediation.score == 1000 + 800 + 20


def test_secrets_of_every_kind_are_read_without_a_domain(triage, graph):
    graph.add("GithubSecret", secret_type="AWS Access Key ID", repository="o/r", path="a.py")
    file = graph.add("GithubSensitiveFile", secret_type="Sensitive Filename")
    graph.link(
        graph.add("GithubPath", repository="o/r", path=".env"), "CONTAINS_SENSITIVE_FILE", file
    )
    graph.add("Secret", secret_type="Stripe key", severity="high", source_url=f"{URL}/app.js")
    graph.add("TrufflehogFinding", detector_name="Slack", repository="o/r", file="b.py", line=3)
    assert {each.title: each.score for each in triage(graph).remediations} == {
        "AWS Access Key ID in a.py of o/r": 520,
        "Sensitive file in .env of o/r": 520,
        f"Stripe key in {URL}/app.js": 540,
        "Slack in b.py of o/r": 520,
    }


def test_a_match_that_is_no_credential_is_not_an_exposed_secret(triage, graph):
    harmless = ["IP Address (Private)", "Email Address", "Internal URL", "S3 Bucket"]
    harmful = ["Slack Webhook URL", "Database URL", "Email Password", "Stripe Live Key"]
    for kind in harmless + harmful:
        graph.add("GithubSecret", secret_type=kind, repository="o/r", path="a.py")
    exposed = {finding.rule: bool(finding.signals) for finding in triage(graph).findings}
    assert exposed == dict.fromkeys(harmless, False) | dict.fromkeys(harmful, True)


def test_a_finding_selects_a_repository_and_never_adds_or_guesses_one(triage, graph):
    graph.add("GithubSecret", secret_type="listed", repository="Org/Shop", path="a.py")
    graph.add("GithubSecret", secret_type="unlisted", repository="org/else", path="a.py")
    for name, host in (("cloned", "github.com"), ("elsewhere", "git.example.com")):
        url = f"https://{host}/org/shop.git"
        graph.add("TrufflehogFinding", detector_name=name, repository=url, file="a.py", line=1)
    graph.add("Vulnerability", name="unnamed")
    shop = Repository(name="org/shop", url="", slug="org/shop")
    local = Repository(name="/srv/app", url="/srv/app")
    result = triage(graph)
    tied = result.tied([shop, local], named=local)
    assert {finding.title: finding.repository for finding in tied} == {
        "listed": "org/shop",
        "cloned": "org/shop",
        "unnamed": "/srv/app",
        "unlisted": None,
        "elsewhere": None,
    }
    assert [finding.id for finding in tied] == [finding.id for finding in result.findings]
    assert {finding.repository for finding in result.findings} == {None}


def test_no_secret_value_is_in_any_row(triage, graph):
    graph.add("ChainFinding", finding_type="custom", username="root", password="plainly-made-up")
    graph.add("ChainFinding", finding_type="access_gained", evidence="used root/plainly-made-up")
    graph.add("AttackChain", chain_id="c", final_outcome="In with plainly-made-up")
    graph.add("GithubSecret", secret_type="Key", sample="invented-one", secret_values=["second-1"])
    token = "ghp_" + "a1" * 18
    graph.add(
        "Vulnerability",
        raw_request="unseen",
        curl_command="unseen",
        raw_response="unseen",
        description=f"Holds invented-one, second-1 and {token}",
        matched_at="https://root:in-the-url@shop.example.com/a?k=invented-one",
    )
    result = triage(graph)
    everything = repr((result.rows, result.findings, result.remediations))
    for value in ("plainly-made-up", "invented-one", "second-1", token, "unseen", "in-the-url"):
        assert value not in everything
    assert result.titled("Access gained").evidence == "used root/[MASKED]"
    assert result.titled("Unnamed vulnerability").assets[0].url == f"{URL}/a"


def test_a_common_password_does_not_rename_hosts_or_paths(triage, graph):
    graph.add("ChainFinding", finding_type="custom", password="admin")
    injection(graph, endpoint(graph, "/admin"))
    assert triage(graph).titled("SQLi").assets[0].url == f"{URL}/admin"


def test_hosts_without_ports_and_addresses_without_names_are_assets(triage, graph):
    graph.link(
        graph.add("Subdomain", name="a.example.com"), "HAS_BASEURL", graph.add("BaseURL", url=URL)
    )
    port, service = graph.add("Port", number=22), graph.add("Service", name="ssh")
    graph.link(graph.add("IP", address="192.0.2.1"), "HAS_PORT", port, "RUNS_SERVICE", service)
    assert triage(graph).rows["assets"] == [
        {"address": "192.0.2.1", "ports": [{"number": 22, "services": [{"name": "ssh"}]}]},
        {"name": "a.example.com", "urls": [URL]},
    ]


def test_only_a_host_with_a_public_address_is_reachable(triage, graph):
    for name, address in (("out", "203.0.113.1"), ("in", "10.0.0.1"), ("six", "fd00::1")):
        host = graph.add("Subdomain", name=f"{name}.example.com")
        graph.link(host, "RESOLVES_TO", graph.add("IP", address=address))
        graph.link(host, "HAS_VULNERABILITY", graph.add("Vulnerability", name=name))
    signals = {finding.title: finding.signals for finding in triage(graph).findings}
    assert signals == {"out": (Signal.CHAIN_REACHABILITY,), "in": (), "six": ()}


def test_findings_and_failures_of_later_steps_belong_to_their_chain(triage, graph):
    chain = graph.add("AttackChain", chain_id="c", title="Get in")
    first, later = graph.add("ChainStep"), graph.add("ChainStep", tool_name="hydra")
    graph.link(
        chain, "HAS_STEP", first, "LED_TO", graph.add("ChainDecision"), "DECISION_PRECEDED", later
    )
    graph.link(chain, "CHAIN_TARGETS", graph.add("Port", number=22, ip_address="192.0.2.1"))
    for kind in ("credential_found", "privilege_escalation", "service_identified"):
        graph.link(later, "PRODUCED", graph.add("ChainFinding", chain_id="c", finding_type=kind))
    for chain_id in "ccd":
        graph.add("ChainFailure", chain_id=chain_id)
    result = triage(graph)
    (row,) = result.rows["attack_chains"]
    assert (row["findings"], row["failures"]) == (3, 2)
    assert row["places"] == [{"ip_address": "192.0.2.1", "labels": ["Port"], "port": 22}]
    assert {finding.attack_path: finding.signals for finding in result.findings} == {
        "Get in -> hydra -> Credential found": (Signal.CHAIN_CREDENTIAL,),
        "Get in -> hydra -> Privilege escalation": (Signal.CHAIN_ACCESS_GAINED,),
    }


def test_a_chain_lifts_only_the_weakness_that_it_exploited(triage, graph):
    search = endpoint(graph)
    injection(graph, search)
    injection(graph, search, name="XSS", template_id="xss", category="xss")
    injection(graph, endpoint(graph, "/login"))
    proof = graph.add("ChainFinding", finding_type="exploit_success", attack_type="sql_injection")
    graph.link(proof, "FINDING_AFFECTS_ENDPOINT", search)
    assert {each.title: each.score for each in triage(graph).remediations} == {
        f"SQL injection at GET {URL}/search": 1220,
        f"SQL injection at GET {URL}/login": 20,
        f"Cross-site scripting at GET {URL}/search": 20,
    }


def test_a_chain_finding_joins_the_finding_that_it_confirms(triage, graph):
    proof = graph.add("ChainFinding", finding_id="f", finding_type="access_gained")
    graph.link(proof, "CONFIRMS", injection(graph, endpoint(graph)))
    (remediation,) = triage(graph).remediations
    assert (len(remediation.finding_ids), remediation.score) == (2, 920)


def test_certificates_are_judged_by_their_dates_and_issuers(triage, graph):
    past, future = "2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
    old = graph.add("Certificate", subject_cn="old", issuer="CA", not_after=past)
    graph.link(endpoint(graph), "HAS_CERTIFICATE", old)
    graph.add("Certificate", subject_cn="good", issuer="CA", not_after=future)
    graph.add("Certificate", subject_cn="own", issuer="O=Shop, CN=own", not_after=future)
    graph.add("Certificate", subject_cn="bad", is_valid=False)
    graph.add("Certificate", subject_cn="odd", not_after="soon")
    result = triage(graph)
    assert {finding.title: finding.signals for finding in result.findings} == {
        "Expired certificate for old": (Signal.CERT_EXPIRED,),
        "Self-signed certificate for own": (Signal.CERT_WEAK,),
        "Invalid certificate for bad": (),
        "Certificate with an unreadable expiry date for odd": (),
    }
    assert result.titled("Expired certificate for old").assets[0].url == URL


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
