import pickle
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from cypherfix_core.errors import CypherFixError
from tests.neo4j_server import free_port, replace_graph
from tests.triage.graph.graphs import OURS
from triage.graph import embedded, server
from triage.graph.export import load_export
from triage.graph.findings import read_graph
from triage.graph.queries import QUERY_NAMES, check_connection, run_query
from triage.graph.sources import Neo4jServer, SavedGraph

ENDLESS = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a + b) AS row"


def failure(source):
    with pytest.raises(CypherFixError) as caught:
        run_query("secrets", source, OURS)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_server_travels_with_its_password_but_does_not_show_it():
    source = Neo4jServer("bolt://127.0.0.1:1", "neo4j", "made-up")
    assert pickle.loads(pickle.dumps(source)).password == "made-up"
    assert "made-up" not in repr(source)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_closed_port_is_one_line(scheme, capfd):
    uri = f"{scheme}://127.0.0.1:{free_port()}"
    assert failure(Neo4jServer(uri, "u", "p")).startswith(f"Neo4j at {uri}: no answer")
    assert capfd.readouterr().err == ""


def test_a_server_that_never_speaks_is_given_up_on(monkeypatch):
    monkeypatch.setattr(server, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"bolt://127.0.0.1:{silent.getsockname()[1]}"
        assert "no answer" in failure(Neo4jServer(uri, "u", "p"))


@pytest.mark.parametrize(
    "uri", ["http://127.0.0.1:1", "127.0.0.1:1", "bolt://u:made-up@127.0.0.1:1", "u:made-up@x"]
)
def test_a_wrong_address_is_named_without_its_password(uri):
    message = failure(Neo4jServer(uri, "u", "p"))
    assert "not a Bolt address" in message
    assert "made-up" not in message


def test_a_wrong_password_is_named_and_not_shown(neo4j_server):
    with pytest.raises(CypherFixError, match="refused the user 'neo4j'") as caught:
        check_connection(replace(neo4j_server, password="made-up"))
    assert "made-up" not in str(caught.value)
    check_connection(neo4j_server)


def test_a_session_on_neo4j_cannot_write(neo4j_server):
    replace_graph(neo4j_server, [], [])
    with pytest.raises(CypherFixError, match=r"the test query failed: .*read access mode"):
        server.read(neo4j_server, "test", "CREATE (n:Written) RETURN 1", {}, 10)


def test_a_query_on_neo4j_has_a_deadline(neo4j_server):
    with pytest.raises(CypherFixError, match=r"the test query failed: .*timeout"):
        server.read(neo4j_server, "test", ENDLESS, {}, 0.2)


def test_the_embedded_engine_cannot_write_and_has_a_deadline(graph, tmp_path):
    source = load_export(graph.write(tmp_path), tmp_path).source
    with pytest.raises(CypherFixError, match="read-only"):
        embedded.read(source, "test", "CREATE (n:Written) RETURN 1 AS row", {}, 10)
    with pytest.raises(CypherFixError, match=r"time(d )?out"):
        embedded.read(source, "test", ENDLESS, {}, 0.01)


def test_a_lost_saved_graph_is_a_failure_and_not_an_empty_result(tmp_path):
    assert "the secrets query failed" in failure(SavedGraph(tmp_path / "gone.kgl"))


def test_a_missing_query_is_a_failure_and_not_an_empty_result():
    rows = {name: [] for name in QUERY_NAMES if name != "exploits"}
    with pytest.raises(CypherFixError, match="exploits"):
        read_graph(rows, scope="graph", repositories=(), named=None)


def test_no_engine_is_imported_until_it_is_needed():
    modules = "triage.ranking, triage.graph.export, triage.graph.findings, triage.graph.queries"
    program = f"import sys, {modules}; print({{'neo4j', 'kglite'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
