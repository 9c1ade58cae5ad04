import json
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from codefix.index.questions import FindDefinition, RepoMap, Symbols
from codefix.tools.toolbox import CHANGING_TOOLS, SPECS
from cypherfix_core.llm.interface import ToolCall
from cypherfix_core.llm.tools import MAX_RESULT_CHARS

PARAMETERS = {
    "glob": "pattern* path",
    "grep": "pattern* path glob type output_mode context case_insensitive multiline head_limit",
    "read": "file_path* offset limit",
    "edit": "file_path* old_string* new_string* replace_all",
    "write": "file_path* content*",
    "bash": "command* timeout",
    "relock": "file_path*",
    "harness": "name* source* ordinary*",
    "list_dir": "path",
    "symbols": "file_path*",
    "find_definition": "symbol* scope",
    "find_references": "symbol* file_path",
    "repo_map": "max_tokens focus_paths",
}
EMPTY = (".", "", 0, [], ())


@pytest.fixture
def model(start):
    return start({"app.py": "a = 1\n", "src/b.py": "b\n"})


def test_tools_have_their_names_and_parameters():
    def listed(schema):
        return " ".join(name + "*" * (name in schema["required"]) for name in schema["properties"])

    assert {spec.name: listed(spec.parameters) for spec in SPECS} == {
        f"github_{name}": parameters for name, parameters in PARAMETERS.items()
    }


def test_model_is_told_the_defaults_that_redamons_tools_have():
    schemas = (each for spec in SPECS for each in spec.parameters["properties"].items())

    assert {
        name: one["default"] for name, one in schemas if one.get("default", ".") not in EMPTY
    } == {
        "output_mode": "files_with_matches",
        "head_limit": 50,
        "offset": 1,
        "limit": 2000,
        "timeout": 120_000,
        "max_tokens": 2000,
    }


def test_only_five_tools_change_anything(model):
    changing = [s.name for s in SPECS if s.name in CHANGING_TOOLS]

    assert changing == [f"github_{name}" for name in ("edit", "write", "bash", "relock", "harness")]


def test_bad_call_is_told_what_would_work(model):
    assert "github_read" in model.refused("cat")
    assert "no parameter `path`" in model.refused("read", path="app.py")
    assert "NUL" in model.refused("grep", pattern="a\0")
    assert "no sandbox" in model.refused("bash", command="touch x")
    assert "no oracle" in model.refused("harness", name="a.py", source="", ordinary=["a"])


AWKWARD = st.sampled_from(
    ["", ".", "app.py", "src", "a", "app.py/x", "\0", "\ud800", "n" * 300, "*", "-", "{", "\n"]
) | st.sampled_from([None, True, -1, 0, 10**30, 1.5, [], ["\0"], {}, "a/" * 3000, "é" * 200_000])


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_nothing_that_a_model_sends_raises(model, data):
    spec = data.draw(st.sampled_from(SPECS))
    required = dict.fromkeys(spec.parameters["required"], AWKWARD)
    optional = dict.fromkeys(spec.parameters["properties"].keys() - required, AWKWARD)
    written = st.fixed_dictionaries(required, optional=dict(sorted(optional.items())))
    arguments = data.draw(written.map(json.dumps) | st.sampled_from(["{", "[]", '{"\ud800":1}']))

    done = model.toolbox.run(ToolCall("1", spec.name, arguments))
    for proposed in done.proposed:
        model.working_copy.restore(proposed.edit.path)

    assert 0 < len(done.result.text.encode().decode()) <= MAX_RESULT_CHARS
    assert str(model.root) not in done.result.text


def test_no_tool_leaves_the_checkout_or_enters_git(model, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "file").write_text("private\n")
    (model.root / "link").symlink_to(outside / "file")
    (model.root / "folder").symlink_to(outside)
    (model.root / "hard").hardlink_to(outside / "file")
    os.mkfifo(model.root / "pipe")

    for path in (
        *("../x", "src/../../x", str(outside / "file"), "/workspace/../x", "/workspaces/x"),
        *(".git", ".git/HEAD", "/workspace/.git/HEAD", "src/.GIT/x", ".git./x", "GIT~1/x"),
        *("link", "folder", "folder/file", "folder/new", "hard", "pipe"),
    ):
        model.working_copy.mark_read(path)
        model.refused("read", file_path=path)
        model.refused("write", file_path=path, content="x")
        model.refused("edit", file_path=path, old_string="private", new_string="x")
        model.refused("list_dir", path=path)
        model.refused("glob", pattern="*", path=path)
        model.refused("grep", pattern=".", path=path)
        model.refused("symbols", file_path=path)
        model.refused("find_definition", symbol="a", scope=path)
        model.refused("find_references", symbol="a", file_path=path)
        model.refused("repo_map", focus_paths=[path])

    assert model.ok("grep", pattern="private") == "No matches."
    assert model.ok("glob", pattern="**") == "README\napp.py\nsrc/b.py"
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("file", "private\n")]
    assert not model.questions


def test_index_gets_clean_paths_and_approved_edits_and_its_answer_is_masked(model):
    model.edit("app.py", "1", "2")

    assert "hunter2" not in model.ok("symbols", file_path="/workspace/./app.py")
    model.ok("find_definition", symbol="a", scope="src/")
    model.ok("repo_map")

    questions = [Symbols("app.py"), FindDefinition("a", "src"), RepoMap(focus_paths=("app.py",))]
    assert model.questions == [(question, {"app.py": b"a = 2\n"}) for question in questions]


def test_tools_load_no_heavy_library():
    script = "import sys, codefix.tools.toolbox; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"pydantic", "networkx", "tree_sitter", "sqlalchemy", "libcst"} & set(loaded)


def test_new_download_address_is_undone_before_anything_installs_from_it(model):
    before = model.disk()
    asked = {"file_path": "requirements.txt", "content": "six @ https://new.example/six.whl\n"}

    done = model.toolbox.run(ToolCall("1", "github_write", json.dumps(asked)))

    assert "requirements.txt would download from new.example" in done.result.text
    assert (done.result.is_error, done.proposed, model.disk()) == (True, (), before)
