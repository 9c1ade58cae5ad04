"""A RedAmon graph that gives an exact number of findings, as an export or in Neo4j.

Of every 100 findings, 40 are Nuclei's, 25 GVM's, 15 missing headers, 10 CVEs of a technology,
7 secrets, and one each an exploit, a chain's result and a certificate. They are on two hosts.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cypherfix_core.records.repositories import Project

if TYPE_CHECKING:
    from neo4j import Driver

PROJECT = Project("benchmark", "benchmark")

_PER_HOST = 50
_CVES = 2000
_BATCH = 10_000
_CATEGORIES = ("sqli", "xss", "lfi", "ssrf", "exposure")
_SEVERITIES = ("low", "medium", "high", "critical")


class _Graph:
    def __init__(self, findings: int) -> None:
        self.nodes: list[dict[str, Any]] = []
        self.relationships: list[dict[str, Any]] = []
        self._cves: dict[int, str] = {}
        self._domain = self._add("Domain", name="example.com")
        self._chain = self._add("AttackChain", chain_id="chain", title="Reach the database")
        for number in range(findings):
            if number % _PER_HOST == 0:
                self._add_host(number // _PER_HOST)
            self._add_finding(number)

    def _add_host(self, number: int) -> None:
        self._name = f"host{number}.example.com"
        self._url = f"https://{self._name}"
        self._ip = f"10.{number >> 16}.{number >> 8 & 255}.{number & 255}"
        host, ip = self._add("Subdomain", name=self._name), self._add("IP", address=self._ip)
        self._port = self._add("Port", number=443, protocol="tcp", ip_address=self._ip)
        self._site = self._add("BaseURL", url=self._url)
        self._technology = self._add("Technology", name="Nginx", version=f"1.{number}.0")
        self._link(self._domain, "HAS_SUBDOMAIN", host, "RESOLVES_TO", ip, "HAS_PORT", self._port)
        self._link(host, "HAS_BASE_URL", self._site, "USES_TECHNOLOGY", self._technology)

    def _add_finding(self, number: int) -> None:
        share = number % 100
        common = {
            "id": f"finding-{number}",
            "severity": _SEVERITIES[number % 4],
            "description": f"Check {number % 500} found that the service trusts what it is sent.",
        }
        on_host = {"target_ip": self._ip, "target_port": 443, "target_hostname": self._name}
        if share < 40:
            self._add_injection(number, common)
        elif share < 65:
            test = number % _CVES
            node = self._add(
                "Vulnerability",
                **common | on_host,
                source="gvm",
                name=f"Outdated service {test}",
                oid=f"1.3.6.1.4.1.25623.1.0.{test}",
                cve_ids=[_cve_name(test)],
                cvss_score=7.5,
                qod=80,
                solution="Install the vendor's update.",
            )
            self._link(self._port, "HAS_VULNERABILITY", node)
        elif share < 80:
            header = f"X-Policy-{share}"
            check = {"type": f"missing_{share}", "name": f"Missing {header}", "url": self._url}
            node = self._add(
                "Vulnerability", **common | check, source="security_check", missing_header=header
            )
            self._link(self._site, "HAS_VULNERABILITY", node)
        elif share < 90:
            self._link(self._technology, "HAS_KNOWN_CVE", self._cve(number % _CVES))
        elif share < 97:
            place = {"repository": f"example/service{number % 50}", "path": f"env/{number}.env"}
            self._add("GithubSecret", **place, secret_type="API Key", sample=f"made-up-{number}-x")
        elif share == 97:
            node = self._add("ExploitGvm", **common | on_host, name="Remote code", qod=100)
            self._link(node, "EXPLOITED_CVE", self._cve(number % _CVES))
        elif share == 98:
            result = {"finding_id": f"result-{number}", "finding_type": "access_gained"}
            self._add("ChainFinding", **result | on_host, chain_id="chain", title="A shell")
        else:
            node = self._add("Certificate", subject_cn=self._name, not_after="2020-01-01T00:00:00Z")
            self._link(self._site, "HAS_CERTIFICATE", node)

    def _add_injection(self, number: int, common: dict[str, str]) -> None:
        path, category = f"/page/{number}", _CATEGORIES[number % len(_CATEGORIES)]
        node = self._add(
            "Vulnerability",
            **common,
            source="nuclei",
            name=f"Unchecked input ({category})",
            template_id=f"{category}-{number % 100}",
            category=category,
            tags=[category, "dast"],
            matched_at=f"{self._url}{path}?q=1",
            is_dast_finding=True,
            raw_request=f"GET {path}?q=1 HTTP/1.1\nHost: {self._name}",
        )
        endpoint = self._add("Endpoint", path=path, method="GET", baseurl=self._url)
        self._link(self._site, "HAS_ENDPOINT", endpoint)
        self._link(node, "FOUND_AT", endpoint)
        if number % 4 == 0:
            parameter = self._add("Parameter", name="q", baseurl=self._url, is_injectable=True)
            self._link(node, "AFFECTS_PARAMETER", parameter)

    def _cve(self, number: int) -> str:
        if number not in self._cves:
            self._cves[number] = self._add("CVE", id=_cve_name(number), cvss=1 + number % 90 / 10)
        return self._cves[number]

    def _add(self, label: str, /, **properties: object) -> str:
        name = str(len(self.nodes))
        properties |= {"user_id": PROJECT.user, "project_id": PROJECT.id}
        self.nodes.append({"labels": [label], "properties": properties, "_exportId": name})
        return name

    def _link(self, *path: str) -> None:
        """Takes node, type, node, type, node..."""
        for start, kind, end in zip(path[::2], path[1::2], path[2::2], strict=False):
            self.relationships.append({"startExportId": start, "endExportId": end, "type": kind})


def write_export(folder: Path, findings: int) -> Path:
    graph = _Graph(findings)
    (folder / "neo4j").mkdir(parents=True, exist_ok=True)
    (folder / "neo4j/nodes.json").write_text(json.dumps(graph.nodes))
    (folder / "neo4j/relationships.json").write_text(json.dumps(graph.relationships))
    return folder


def load_into_neo4j(driver: "Driver", findings: int) -> None:
    """Adds the graph to an empty server, in transactions that a small heap can hold."""
    graph = _Graph(findings)
    ids: dict[str, str] = {}
    for nodes in _batches(graph.nodes):
        created = driver.execute_query(
            "UNWIND $nodes AS node CREATE (n:$(node.labels)) SET n = node.properties "
            "RETURN node._exportId, elementId(n)",
            nodes=nodes,
        )
        ids.update((record[0], record[1]) for record in created.records)
    for edges in _batches(graph.relationships):
        driver.execute_query(
            "UNWIND $edges AS edge MATCH (a) WHERE elementId(a) = edge[0] "
            "MATCH (b) WHERE elementId(b) = edge[2] CREATE (a)-[:$(edge[1])]->(b)",
            edges=[[ids[e["startExportId"]], e["type"], ids[e["endExportId"]]] for e in edges],
        )


def _batches(entries: list[dict[str, Any]]) -> Iterator[list[dict[str, Any]]]:
    return (entries[start : start + _BATCH] for start in range(0, len(entries), _BATCH))


def _cve_name(number: int) -> str:
    return f"CVE-2020-{10_000 + number}"
