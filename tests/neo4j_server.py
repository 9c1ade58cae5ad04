"""A real Neo4j on loopback, from the jars that `.ci/neo4j/install` fetches."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import neo4j
import pytest

from tests.components import require
from triage.graph.sources import Neo4jServer

JARS = Path(__file__).parents[1] / ".cache" / "neo4j"
PASSWORD = "plainly-fake-password"
START_SECONDS = 180
CONFIGURATION = """
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
server.https.enabled=false
server.memory.pagecache.size=64m
db.tx_log.preallocate=false
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
"""


@pytest.fixture(scope="session")
def neo4j_server(tmp_path_factory):
    """An empty server, shared by the whole run. `replace_graph` fills it."""
    require(shutil.which("java"), "Neo4j needs Java 17")
    require((JARS / "pom.xml").exists(), "Neo4j is not installed: run .ci/neo4j/install")
    with running_neo4j(tmp_path_factory.mktemp("neo4j")) as server:
        yield server


@contextmanager
def running_neo4j(home):
    port = free_port()
    (home / "neo4j.conf").write_text(CONFIGURATION.format(port=port))
    command = [
        *("java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"),
        *("org.neo4j.server.CommunityEntryPoint", f"--home-dir={home}", f"--config-dir={home}"),
    ]
    log = home / "logs" / "neo4j.log"
    log.parent.mkdir()
    with log.open("a") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        uri = f"bolt://127.0.0.1:{port}"
        _set_password(uri, process, log)
        yield Neo4jServer(uri, "neo4j", PASSWORD)
    finally:
        process.kill()
        process.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _set_password(uri, process, log):
    deadline = time.monotonic() + START_SECONDS
    while "Started." not in log.read_text():
        assert process.poll() is None, log.read_text()
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)
    with neo4j.GraphDatabase.driver(uri, auth=("neo4j", "neo4j")) as driver:
        change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $new"
        driver.execute_query(change, new=PASSWORD, database_="system")


def replace_graph(server, nodes, relationships):
    """Makes the server hold exactly these entries of an export's two files."""
    with neo4j.GraphDatabase.driver(server.uri, auth=(server.user, server.password)) as driver:
        driver.execute_query("MATCH (n) DETACH DELETE n")
        created = driver.execute_query(
            "UNWIND $nodes AS node CREATE (n:$(node.labels)) SET n = node.properties "
            "RETURN node._exportId, elementId(n)",
            nodes=nodes,
        )
        ids = dict(record.values() for record in created.records)
        driver.execute_query(
            "UNWIND $edges AS edge MATCH (a) WHERE elementId(a) = edge[0] "
            "MATCH (b) WHERE elementId(b) = edge[2] CREATE (a)-[:$(edge[1])]->(b)",
            edges=[
                [ids[edge["startExportId"]], edge["type"], ids[edge["endExportId"]]]
                for edge in relationships
            ],
        )
