"""What RedAmon has added to its graph since release 6.0, on both engines."""

from cypherfix_core.records.findings import Location, Package
from cypherfix_core.records.repositories import Project, Repository
from tests.triage.graph.graphs import CVE, URL, endpoint, injection

NOISE = {"triage_status": "likely_noise", "triage_source": "human"}
WHEN = "2026-09-01T10:00:00Z"


def test_what_redamon_has_closed_is_left_out_unless_a_model_closed_it(triage, graph):
    fates = {
        "noise": NOISE,
        "stale": {"stale_since": WHEN},
        "doubted": NOISE | {"triage_source": "ai"},
        "real": {"triage_status": "confirmed"},
    }
    for name, fate in fates.items():
        graph.add("Vulnerability", name=name, source="nuclei", **fate)
        graph.add("Vulnerability", name=name, source="security_check", **fate)
        graph.add("ExploitGvm", name=name, **fate)
        graph.add("GithubSecret", secret_type=name, **fate)
    graph.add("Secret", secret_type="dead", validation_status="unvalidated", validated_at=WHEN)
    graph.add("Secret", secret_type="untried", validation_status="unvalidated")
    titles = sorted(finding.title for finding in triage(graph).findings)
    assert titles == ["doubted"] * 4 + ["real"] * 4 + ["untried"]


def test_noise_covers_a_rescans_copy_but_no_other_secret_and_staleness_covers_none(triage, graph):
    for path, fate in (("/noise", NOISE), ("/stale", {"stale_since": WHEN})):
        at = endpoint(graph, path)
        injection(graph, at, name=path, **fate)
        injection(graph, at, name=path, id="again")
    for fate in (NOISE, {}):
        graph.add("Secret", secret_type="key", source_url=f"{URL}/app.js", **fate)
    assert sorted(finding.title for finding in triage(graph).findings) == ["/stale", "key"]


def test_a_secret_keeps_its_id_when_the_one_above_it_is_closed(triage, graph):
    for line in (1, 2):
        graph.add("TrufflehogFinding", detector_name="Slack", repository="o/r", file="a", line=line)
    second = [one.id for one in triage(graph).findings if one.location.line == 2]
    graph.nodes[0]["properties"] |= NOISE
    assert [one.id for one in triage(graph).findings] == second


def test_an_advisory_is_an_upgrade_in_each_place_that_has_the_package(triage, graph):
    shop = graph.add("GithubRepository", name="Org/Shop")
    others = graph.add("GithubRepository", name="org/else"), graph.add("BaseURL", url=URL)
    foreign = graph.add("GithubRepository", Project("other", "bob"), name="bob/private")
    for name, users in (("pad", [shop, foreign]), ("ini", [shop, *others])):
        package = {"name": name, "version": "1.0.0", "source_path": "web/package-lock.json"}
        node = graph.add("Package", purl=f"pkg:npm/{name}@1.0.0", ecosystem="npm", **package)
        advisory = {"advisory_id": "GHSA-1", "aliases": [CVE], "fixed_version": "1.0.2"}
        flaw = graph.add("Vulnerability", source="osv", severity="info", **advisory)
        graph.link(node, "HAS_VULNERABILITY", flaw)
        for user in users:
            graph.link(user, "DEPENDS_ON", node)
    findings = triage(graph).tied([Repository(name="org/shop", url="", slug="org/shop")])
    assert {(f.package.name, f.assets[0].name, f.repository, f.location) for f in findings} == {
        ("pad", "Org/Shop", "org/shop", Location("web/package-lock.json")),
        ("ini", "Org/Shop", "org/shop", None),
        ("ini", "org/else", None, None),
        ("ini", "shop.example.com", None, None),
    }
    (pad,) = (one for one in findings if one.location)
    assert pad.package == Package("npm", "pad", "1.0.0", ("1.0.2",))
    assert (pad.kind, pad.advisories, pad.severity_assumed) == ("dependency", ("GHSA-1", CVE), True)


def test_a_flaw_in_a_script_is_read_without_the_text_that_matched(triage, graph):
    texts = dict.fromkeys(("title", "detail", "evidence"), "the login is swordfish")
    for kind, severity in (("js_file", "info"), ("dom_sink", "high"), ("dev_comment", "low")):
        seen = {"finding_type": kind, "severity": severity, "source_url": f"{URL}/app.js"}
        graph.add("JsReconFinding", **seen, **texts)
    result = triage(graph)
    assert {(one.title, one.weakness, one.assets[0].url) for one in result.findings} == {
        ("Unsafe DOM sink", "xss", f"{URL}/app.js"),
        ("Sensitive comment", "", f"{URL}/app.js"),
    }
    assert len(result.remediations) == 2
    assert "swordfish" not in repr(result.rows)
