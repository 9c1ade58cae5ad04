import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from codefix.tools import searching
from tests.codefix.tools.model import KEY
from tests.components import require

FILES = {
    "app.py": "import db\n\nEXECUTE = db.execute\n",
    "src/db.py": "def execute(\r\n    sql,\r\n):\r\n    execute(sql)\r\n",
    "src/web/page.js": "execute(--x)\n",
    ".github/ci.yml": "run: execute\n",
    "logo.png": b"\0execute",
}


@pytest.fixture
def model(start):
    require(shutil.which("rg"), "ripgrep is not installed")
    return start(FILES)


def test_read_numbers_lines_and_says_where_to_go_on(model):
    assert model.ok("read", file_path="/workspace/src/db.py", offset="2", limit=2) == (
        "2\t    sql,\n3\t):\n[The file has 4 lines. It goes on at offset 4.]"
    )
    assert "ends at line 3" in model.refused("read", file_path="app.py", offset=9)
    assert "Did you mean src/db.py?" in model.refused("read", file_path="db.py")
    assert "github_list_dir" in model.refused("read", file_path="src")
    assert "binary" in model.refused("read", file_path="logo.png")


def test_long_file_comes_in_pages_without_gaps(start):
    model = start({"long": f"{'x' * 99}\n" * 500, "wide": "y" * 2500, "huge": "z" * 3 * 2**20})

    *lines, note = model.ok("read", file_path="long").split("\n")

    assert lines == [f"{n}\t{'x' * 99}" for n in range(1, len(lines) + 1)]
    assert f"offset {len(lines) + 1}" in note
    assert model.ok("read", file_path="wide").endswith("y [500 more characters]")
    assert "larger than 2 MiB" in model.refused("read", file_path="huge")


def test_middle_of_a_private_key_cannot_be_read_or_searched(start):
    model = start({"key": KEY, "a.py": "x = 'known-value'\n"}, secrets=["known-value"])

    assert model.ok("read", file_path="key", offset=3, limit=1).startswith("3\t[MASKED]\n")
    assert model.ok("grep", pattern="x =", output_mode="content") == "a.py:1:x = '[MASKED]'"
    assert "MIIE" not in model.ok("grep", pattern=".", output_mode="content")
    for mode in ("files_with_matches", "content", "count"):
        assert model.ok("grep", pattern="MIIE|known", output_mode=mode) == "No matches."


def test_list_dir_puts_directories_first_and_hides_git(model):
    assert model.ok("list_dir").split("\n") == [".github/", "src/", "README", "app.py", "logo.png"]
    assert "github_read" in model.refused("list_dir", path="app.py")


def test_long_lists_are_cut_and_say_so(start):
    model = start({f"many/{n}.txt": "x\n" for n in range(510)})

    assert "[310 more." in model.ok("list_dir", path="many")
    assert "[10 more." in model.ok("glob", pattern="*.txt")
    assert model.ok("grep", pattern="x").split("\n")[50].startswith("[There is more.")


def test_glob_finds_files_with_the_edited_first(model):
    model.edit("src/db.py", "sql,", "query,")

    assert model.ok("glob", pattern="**/*.py") == "src/db.py\napp.py"
    assert model.ok("glob", pattern="web/*.{js,ts}", path="src") == "src/web/page.js"
    assert model.ok("glob", pattern="./src/*.py", path="src") == "src/db.py"
    assert model.ok("glob", pattern="HEAD") == "No file matches."
    assert "glob" in model.refused("glob", pattern="[")


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({}, ".github/ci.yml app.py src/db.py src/web/page.js"),
        ({"type": "py", "output_mode": "count"}, "app.py:1 src/db.py:2"),
        ({"path": "src", "glob": "*.js"}, "src/web/page.js"),
        ({"pattern": "^execute =", "case_insensitive": True}, "app.py"),
        ({"pattern": "sql,$"}, "src/db.py"),
        ({"pattern": r"\(\s+sql.+:", "multiline": True}, "src/db.py"),
        ({"pattern": "--x"}, "src/web/page.js"),
        ({"pattern": "--files"}, "No matches."),
        ({"path": "README"}, "No matches."),
        (
            {"pattern": "sql,", "output_mode": "content", "context": 1, "path": "src/db.py"},
            "src/db.py:1-def execute( src/db.py:2: sql, src/db.py:3-):",
        ),
    ],
)
def test_grep_options(model, arguments, found):
    assert model.ok("grep", **{"pattern": "execute", **arguments}).split() == found.split()


def test_failed_search_is_an_error_and_not_an_empty_result(model, monkeypatch):
    assert "unclosed group" in model.refused("grep", pattern="execute(")
    assert "file type" in model.refused("grep", pattern="a", type="--pre=sh")
    monkeypatch.setattr(searching, "SECONDS", 0)
    assert "took over" in model.refused("grep", pattern="a")
    monkeypatch.setenv("PATH", "")
    assert "not installed" in model.refused("grep", pattern="a")


def test_search_obeys_no_ignore_file_and_enters_litter_only_when_asked(model, monkeypatch):
    (model.root / ".ignore").write_text("*\n")
    (model.root / "rgrc").write_text("--invert-match\n")
    monkeypatch.setenv("RIPGREP_CONFIG_PATH", str(model.root / "rgrc"))
    (model.root / "node_modules").mkdir()
    (model.root / "node_modules/x.js").write_text("import db\n")

    assert model.ok("grep", pattern="import db") == "app.py"
    assert model.ok("grep", pattern="import db", path="node_modules") == "node_modules/x.js"


def test_reads_run_together(model):
    with ThreadPoolExecutor(6) as pool:
        found = set(pool.map(lambda _: model.ok("grep", pattern="import"), range(12)))

    assert found == {"app.py"}
