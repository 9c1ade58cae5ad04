import json
import zipfile

import kglite
import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.records.repositories import Project
from tests.triage.graph.graphs import OURS, Triage
from triage.graph import export
from triage.graph.export import is_export, load_export

NODES, RELATIONSHIPS = "neo4j/nodes.json", "neo4j/relationships.json"
OTHER = Project("other", "bob")


@pytest.fixture
def files(graph):
    graph.add("Vulnerability", name="Café")
    return graph.files()


@pytest.fixture
def zipped(tmp_path):
    def write(files):
        with zipfile.ZipFile(tmp_path / "download", "w", zipfile.ZIP_DEFLATED) as target:
            for name, content in files.items():
                target.writestr(name, content)
        return tmp_path / "download"

    return write


def titles(path):
    assert is_export(path)
    export = load_export(path, path.parent / "saved")
    return [finding.title for finding in Triage(export.source, export.project).findings]


@pytest.mark.parametrize("folder", ["", "my export/"])
@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_zip_is_read_however_it_was_packed(files, zipped, folder, slash):
    packed = {(folder + name).replace("/", slash): text for name, text in files.items()}
    assert titles(zipped(packed | {f"__MACOSX/{folder}neo4j/._nodes.json": "x"})) == ["Café"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_is_read_however_an_editor_saved_it(graph, files, tmp_path, encoding):
    folder = graph.write(tmp_path / "export")
    text = json.dumps(graph.nodes, indent=2, ensure_ascii=False)
    (folder / NODES).write_text(text, encoding=encoding, newline="\r\n")
    assert titles(folder) == ["Café"]


def test_other_things_are_not_exports(graph, zipped, tmp_path):
    (tmp_path / "report.zip").write_text("{}")
    graph.write(tmp_path / "inner")
    others = [tmp_path / "report.zip", tmp_path, tmp_path / "gone", zipped({"a.json": "[]"})]
    assert not any(map(is_export, others))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (NODES, '[{"labels": ', "nodes.json cannot be read"),
        (NODES, "", "nodes.json cannot be read"),
        (NODES, b'["\xe9"]', "nodes.json cannot be read"),
        (NODES, "{}", "Expected `array`"),
        (NODES, '[{"labels": [], "properties": {}}]', "_exportId"),
        (NODES, "[" * 100_000, "nested too deeply"),
        (NODES, '[{"labels": ["IP"], "properties": {}, "_exportId": 1}]', "no node has a project"),
        (NODES, json.dumps([{"labels": [], "properties": {}, "_exportId": 1}] * 2), "same _export"),
        (RELATIONSHIPS, None, "relationships.json is missing"),
    ],
    ids=range(9),
)
def test_a_broken_export_is_one_line_that_names_the_cause(files, zipped, name, content, cause):
    path = zipped({k: v for k, v in (files | {name: content}).items() if v is not None})
    with pytest.raises(InputError, match=cause) as caught:
        titles(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)


def test_a_download_that_was_cut_short_is_called_so(files, zipped):
    path = zipped(files)
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged or cut short"):
        titles(path)


def test_two_exports_in_one_zip_are_not_guessed_between(files, zipped):
    with pytest.raises(InputError, match="holds 2 exports"):
        titles(zipped({f"{folder}/{name}": files[name] for folder in "ab" for name in files}))


def test_a_file_past_the_limit_is_refused(graph, files, zipped, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_FILE_BYTES", 10)
    for path in (zipped(files), graph.write(tmp_path / "export")):
        with pytest.raises(InputError, match="larger than"):
            titles(path)


def test_an_empty_project_has_no_findings(graph, zipped):
    assert titles(zipped(graph.files())) == []


def test_the_tenant_is_not_taken_from_shared_nodes(graph, tmp_path):
    graph.add("CVE", OTHER, id="CVE-2020-0001")
    graph.add("Domain", name="example.com")
    assert load_export(graph.write(tmp_path), tmp_path, OTHER).project == OURS


def test_several_tenants_need_a_choice(graph, tmp_path):
    graph.add("Domain", name="example.com")
    graph.add("Domain", OTHER, name="example.org")
    with pytest.raises(InputError, match="choose with --project"):
        load_export(graph.write(tmp_path), tmp_path)
    assert load_export(tmp_path, tmp_path, Project("other", "someone")).project == OTHER
    (tmp_path / "project.json").write_text('{"id": "shop", "cypherfixGithubToken": "made-up"}')
    assert load_export(tmp_path, tmp_path).project == OURS


def test_no_secret_is_saved(graph, zipped, tmp_path):
    graph.add("ChainFinding", password="made-up-1", evidence="in with made-up-1")
    graph.add("ChainStep", tool_output="made-up-2")
    graph.add("Header", name="Set-Cookie", description="made-up-3")
    graph.add("Secret", sample="made-up-4", raw_context="made-up-5", unmasked_url="made-up-6")
    path = zipped(graph.files() | {"project.json": '{"cypherfixGithubToken": "made-up-7"}'})
    saved = kglite.load(str(load_export(path, tmp_path).source.path))
    everything = repr(saved.cypher("MATCH (n) RETURN properties(n)").to_list())
    assert "in with [MASKED]" in everything
    assert "made-up" not in everything


def test_labels_and_types_from_the_file_stay_text(graph, zipped):
    node = graph.add("Vulnerability:A) DETACH DELETE n //", name="kept")
    graph.link(node, "R]->(b) DETACH DELETE b //", node, "FOUND_AT", "a node that was left out")
    assert titles(zipped(graph.files())) == ["kept"]


def test_odd_values_are_kept_as_text(graph, zipped):
    graph.add("Vulnerability", name="half \ud83d", cves=[{"id": "CVE-2020-0001"}], severity=None)
    assert titles(zipped(graph.files())) == ["half ?"]


def test_the_engine_prints_nothing(graph, zipped, capfd, recwarn):
    for number in range(50):
        graph.add("Vulnerability", name=str(number))
    assert len(titles(zipped(graph.files()))) == 50
    assert (capfd.readouterr(), recwarn.list) == (("", ""), [])
