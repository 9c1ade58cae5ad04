import json
from functools import partial

import kglite
import pytest

from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import ToolError
from cypherfix_core.records.repositories import Project
from tests.neo4j_server import replace_graph
from tests.triage.graph.graphs import CVE, OURS, Graph
from triage.review import limits
from triage.review.graph_tool import GraphTool, run_confined
from triage.review.subgraph import copy_subgraph

PASSWORD, OUR_KEY = "tulip-meadow-41", "quiet-harbour-lantern"
EVERYTHING = "MATCH (n) RETURN labels(n) AS labels, properties(n) AS properties"


def shared_graph():
    """Whatever must stay out of the copy says "foreign" or "hidden"."""
    graph, other = Graph(), Project("foreign-project", "foreign-user")
    cve = graph.add("CVE", other, id=CVE, cvss=7.5)
    weakness = graph.add("MitreData", other, cwe_id="CWE-22")
    graph.link(graph.add("Technology", name="Apache"), "HAS_KNOWN_CVE", cve, "HAS_CWE", weakness)
    graph.link(weakness, "HAS_CAPEC", graph.add("Capec", None, capec_id="CAPEC-126"))
    theirs = graph.add("Technology", other, name="foreign-server")
    graph.link(theirs, "HAS_KNOWN_CVE", cve)
    graph.link(theirs, "HAS_KNOWN_CVE", graph.add("CVE", id="CVE-foreign"))
    graph.add("Domain", Project(OURS.id, "foreign-user"), name="foreign.example.com")
    graph.add("Domain", Project("foreign-project", OURS.user), name="foreign.example.org")
    graph.add("CVE:Vulnerability", other, name="foreign")
    muted = graph.add("Vulnerability:Muted", name="hidden")
    graph.link(muted, "HAS_CVE", graph.add("CVE", None, id="CVE-hidden"))
    graph.add("ChainFinding:Muted", title="hidden", password=PASSWORD)
    graph.add("GithubSecret", secret_type="Password", sample="hidden-sample")
    graph.add("Conversation", name="hidden")
    ours = graph.add(
        "Vulnerability",
        name="Weak login",
        evidence=f"logged in with {PASSWORD} and {OUR_KEY}",
        matched_at=f"https://shop.example.com/reset/{PASSWORD}",
        raw_request="hidden",
    )
    graph.link(ours, "FOUND_ON", theirs)
    return graph


def tool_on(graphs, folder):
    return GraphTool(partial(copy_subgraph, graphs, OURS, [OUR_KEY], folder / "copy.kgl"), OURS)


def query(tool, cypher):
    return tool.run(ToolCall("1", "query_graph", json.dumps({"cypher": cypher})))


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graph")
    return tool_on([shared_graph().write(folder)], folder)


@pytest.fixture
def private_file(tmp_path):
    (path := tmp_path / "private.csv").write_text("not for the model\n")
    return path


@pytest.mark.parametrize("engine", ["export", "neo4j"])
def test_the_copy_holds_one_tenant_and_no_secret(engine, request, tmp_path):
    graph = shared_graph()
    if engine == "neo4j":
        source = request.getfixturevalue("neo4j_server")
        replace_graph(source, graph.nodes, graph.relationships)
    else:
        source = graph.write(tmp_path)
    tool = tool_on([source], tmp_path)

    rows = query(tool, EVERYTHING)["rows"]

    labels = ["CVE", "Capec", "GithubSecret", "MitreData", "Technology", "Vulnerability"]
    assert sorted(label for row in rows for label in row["labels"]) == labels
    for word in ("foreign", "hidden", PASSWORD, OUR_KEY):
        assert word not in str(rows)
    chain = "MATCH (t {project_id: $projectId})-->(c:CVE)-->()-->(a) RETURN t.name, a.capec_id"
    assert query(tool, chain)["rows"] == [{"t.name": "Apache", "a.capec_id": "CAPEC-126"}]


def test_a_secret_cannot_be_spelled_out_or_guessed(tool):
    cypher = "MATCH (v:Vulnerability) RETURN reverse(v.evidence) AS a, v.evidence =~ '.*tul.*' AS b"
    (row,) = query(tool, cypher)["rows"]
    assert (row["a"][::-1], row["b"]) == ("logged in with [MASKED] and [MASKED]", False)


def test_several_graphs_are_one_copy(tmp_path):
    exports = []
    for name in ("a", "b"):
        graph = Graph()
        graph.link(graph.add("Subdomain", name=name), "RESOLVES_TO", graph.add("IP", address=name))
        exports.append(graph.write(tmp_path / name))
    cypher = "MATCH (s)-->(i) RETURN s.name + i.address AS pair ORDER BY pair"
    assert query(tool_on(exports, tmp_path), cypher)["rows"] == [{"pair": "aa"}, {"pair": "bb"}]


@pytest.mark.parametrize(
    "words",
    [
        "LOAD CSV",
        "lOaD\n\tcSv",
        "LOAD /* ' */ CSV",
        'LOAD // "\nCSV',
        "LOAD C\u017fV",
        "\uff2cOAD\u00a0CSV",
        "LO\u200bAD CSV",
        r"\u004cOAD CSV",
        "RETURN 'a' AS line UNION LOAD CSV",
    ],
)
def test_loading_is_refused_however_it_is_spelled(tool, private_file, words):
    with pytest.raises(ToolError, match="Nothing can be loaded"):
        query(tool, f"{words} FROM 'file://{private_file}' AS line RETURN line")


def test_behind_the_guard_the_engine_can_open_no_file(tmp_path, private_file):
    saved = copy_subgraph([shared_graph().write(tmp_path)], OURS, [], tmp_path / "copy.kgl")
    cypher = f"LOAD CSV FROM 'file://{private_file}' AS line RETURN line"
    assert "not for the model" in str(kglite.load(str(saved.path)).cypher(cypher).to_list())
    with pytest.raises(ToolError, match="open files"):
        run_confined(saved, cypher, OURS)


@pytest.mark.parametrize(
    ("cypher", "problem"),
    [
        ("MATCH (n) DETACH DELETE n", "read-only"),
        ("CALL db.cdc.enable()", "read-only"),
        ("MATCH (n RETURN", "The query failed"),
        ("RETURN 1 AS a FORMAT CSV", "Leave out FORMAT"),
        ("RETURN " + "1 + " * 2000 + "1", "4000 characters"),
        ("RETURN " + "[" * 1900 + "]" * 1900, "failed|stopped"),
    ],
    ids=lambda text: text[:20],
)
def test_a_query_that_cannot_be_run_says_why(tool, cypher, problem):
    with pytest.raises(ToolError, match=problem):
        query(tool, cypher)


def test_nodes_paths_and_dates_come_back_as_json(tool):
    cypher = "MATCH p = (t:Technology)-[r]->() RETURN t, r, p, date('2020-01-02') AS d, datetime()"
    (row,) = query(tool, cypher)["rows"]
    assert row["d"] == "2020-01-02"
    assert all("Apache" in str(row[name]) for name in "tp")


def test_a_long_result_is_cut_and_says_so(tool):
    many = query(tool, "UNWIND range(1, 5000) AS n RETURN n")
    assert (len(many["rows"]), many["more_rows_left_out"]) == (100, True)
    assert query(tool, "RETURN range(1, 50000)") == {"rows": [], "more_rows_left_out": True}


def test_a_query_has_a_deadline(tool, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_SECONDS", 1)
    slow = "reduce(s = 0, b IN range(1, 100000) | s + a + b)"
    with pytest.raises(ToolError, match="more than 1 s"):
        query(tool, f"UNWIND range(1, 100000) AS a RETURN sum({slow})")


def test_a_query_has_a_limit_on_memory(tool, monkeypatch):
    monkeypatch.setattr(limits, "QUERY_BYTES", 100 * 2**20)
    with pytest.raises(ToolError, match="too much memory"):
        query(tool, "RETURN size(reduce(s = 'x', n IN range(1, 30) | s + s))")


def test_a_graph_that_cannot_be_copied_is_an_error_and_not_an_empty_result(tmp_path):
    with pytest.raises(ToolError, match="out of reach"):
        query(tool_on([tmp_path / "gone.zip"], tmp_path), EVERYTHING)
