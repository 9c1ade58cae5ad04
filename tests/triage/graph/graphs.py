"""Builds graphs in the form of an export, and reads them as triage does."""

import json

from cypherfix_core.records.repositories import Project
from tests.samples import rank
from triage.graph.findings import read_graph
from triage.graph.queries import QUERY_NAMES, run_query

OURS = Project("shop", "alice")
URL = "https://shop.example.com"
CVE = "CVE-2021-41773"


class Graph:
    def __init__(self):
        self.nodes, self.relationships = [], []

    def add(self, labels, tenant=OURS, /, **properties):
        if tenant:
            properties |= {"user_id": tenant.user, "project_id": tenant.id}
        name = f"n{len(self.nodes)}"
        self.nodes.append(
            {"labels": labels.split(":"), "properties": properties, "_exportId": name}
        )
        return name

    def link(self, *path):
        """Takes node, type, node, type, node..."""
        for start, kind, end in zip(path[::2], path[1::2], path[2::2], strict=False):
            edge = {"startExportId": start, "endExportId": end, "type": kind, "properties": {}}
            self.relationships.append(edge)

    def files(self):
        return {
            "manifest.json": json.dumps({"version": "1.0.0"}),
            "neo4j/nodes.json": json.dumps(self.nodes),
            "neo4j/relationships.json": json.dumps(self.relationships),
        }

    def write(self, folder):
        (folder / "neo4j").mkdir(parents=True, exist_ok=True)
        for name, text in self.files().items():
            (folder / name).write_text(text)
        return folder


class Triage:
    def __init__(self, source, project=OURS):
        self.rows = {name: run_query(name, source, project) for name in QUERY_NAMES}
        self.findings = self.tied()
        self.remediations = rank(project.id, self.findings)

    def tied(self, repositories=(), named=None):
        return read_graph(self.rows, scope="graph", repositories=repositories, named=named)

    def titled(self, title):
        (finding,) = (finding for finding in self.findings if finding.title == title)
        return finding


def endpoint(graph, path="/search", tenant=OURS):
    return graph.add("Endpoint", tenant, path=path, method="GET", baseurl=URL)


def injection(graph, at, **properties):
    defaults = {"id": "sqli-1", "name": "SQLi", "template_id": "sqli", "category": "sqli"}
    node = graph.add("Vulnerability", source="nuclei", **defaults | properties)
    graph.link(node, "FOUND_AT", at)
    return node
