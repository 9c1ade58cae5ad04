"""The queries on secrets, hosts, chains and certificates, on both engines."""

from cypherfix_core.records.findings import Signal
from cypherfix_core.records.repositories import Repository
from tests.triage.graph.graphs import URL, endpoint, injection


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


def test_findings_of_later_steps_belong_to_their_chain(triage, graph):
    chain = graph.add("AttackChain", chain_id="c", title="Get in")
    first, later = graph.add("ChainStep"), graph.add("ChainStep", tool_name="hydra")
    graph.link(
        chain, "HAS_STEP", first, "LED_TO", graph.add("ChainDecision"), "DECISION_PRECEDED", later
    )
    graph.link(chain, "CHAIN_TARGETS", graph.add("Port", number=22, ip_address="192.0.2.1"))
    for kind in ("credential_found", "privilege_escalation", "service_identified"):
        graph.link(later, "PRODUCED", graph.add("ChainFinding", chain_id="c", finding_type=kind))
    result = triage(graph)
    (row,) = result.rows["attack_chains"]
    assert row["places"] == [{"ip_address": "192.0.2.1", "labels": ["Port"], "port": 22}]
    assert {finding.attack_path: finding.signals for finding in result.findings} == {
        "Chain: Get in -> Tool: hydra -> Finding: Credential found": (Signal.CHAIN_CREDENTIAL,),
        "Chain: Get in -> Tool: hydra -> Finding: Privilege escalation": (
            Signal.CHAIN_ACCESS_GAINED,
        ),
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
