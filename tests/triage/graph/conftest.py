import pytest

from tests.neo4j_server import replace_graph
from tests.triage.graph.graphs import OURS, Graph, Triage
from triage.graph.export import load_export


@pytest.fixture
def graph():
    return Graph()


@pytest.fixture(params=["embedded", "neo4j"])
def triage(request, tmp_path):
    """Reads a graph on one engine. On Neo4j it also checks that the embedded engine agrees."""

    def read(graph, project=OURS):
        export = load_export(graph.write(tmp_path / "export"), tmp_path / "saved", project)
        embedded = Triage(export.source, project)
        if request.param == "embedded":
            return embedded
        server = request.getfixturevalue("neo4j_server")
        replace_graph(server, graph.nodes, graph.relationships)
        real = Triage(server, project)
        assert real.rows == embedded.rows
        return real

    return read
