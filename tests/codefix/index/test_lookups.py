import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codefix.git.command import git
from codefix.index import parsing, sources, workers
from codefix.index.index import Index
from codefix.index.outline import Outline
from codefix.index.questions import FindDefinition, FindReferences, RepoMap, Symbols
from codefix.index.sources import Memo
from cypherfix_core.llm.tools import ToolError
from tests.codefix.index.test_languages import SAMPLES, source

SHOP = {
    "shop/db.py": "class Store:\n  def load(\n    self,\n    key,\n  ):\n    pass\n",
    "shop/files.py": "def load(path):\n    pass\n",
    "shop/views.py": "from shop.db import Store\n\nStore().load(1)\n",
    "README.md": "load\n",
}
METHOD = "shop/db.py:2-6 method Store.load: def load(self, key):"
FUNCTION = "shop/files.py:1-2 function load: def load(path):"
MANY = {f"m{n:02}.py": f"def step{n}():\n    return shared()\n" for n in range(40)}


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        (FindDefinition("load"), [METHOD, FUNCTION]),
        (FindDefinition(" load() "), [METHOD, FUNCTION]),
        (FindDefinition("self.load"), [METHOD, FUNCTION]),
        (FindDefinition("Store.load"), [METHOD]),
        (FindDefinition("Store#load"), [METHOD]),
        (FindDefinition("shop::files::load"), [FUNCTION]),
        (FindDefinition("load", "shop/files.py"), [FUNCTION]),
        (FindReferences("load", "shop"), ["shop/views.py:3: Store().load(1)"]),
    ],
)
def test_qualifiers_and_places_narrow_a_lookup(index_of, question, expected):
    assert index_of(SHOP).answer(question, {}).splitlines() == expected


def test_field_is_shown_where_nothing_else_fits_before_and_after_a_map(index_of):
    index = index_of(SHOP | {"a.py": "class Truck:\n    load = 0\n", "b.py": "x = load = 1\n"})
    variable, field = "b.py:1 variable load: x = load = 1", "a.py:2 field Truck.load: load = 0"
    for _ in range(2):
        assert index.answer(FindDefinition("load"), {}).splitlines() == [METHOD, FUNCTION, variable]
        assert index.answer(FindDefinition("Truck.load"), {}) == field
        index.answer(RepoMap(), {})


def test_unknown_qualifier_offers_what_may_be_inherited(index_of):
    note, *found = index_of(SHOP).answer(FindDefinition("Cache.load"), {}).splitlines()
    assert "Cache does not define load" in note
    assert found == [METHOD, FUNCTION]


@pytest.mark.parametrize("kind", [FindDefinition, FindReferences])
def test_finding_nothing_suggests_the_next_step(index_of, kind):
    assert "github_grep" in index_of(SHOP).answer(kind("absent"), {})


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (Symbols("shop/gone.py"), "no file or directory shop/gone.py"),
        (Symbols("shop"), "is a directory"),
        (Symbols("README.md"), "no grammar"),
        (FindReferences("load", "README.md"), "no grammar"),
        (FindDefinition("load", "sho"), "no file or directory sho"),
        *((FindDefinition(bad), "one name") for bad in ("", "*", "a.", "a\0", "\ud800", "a" * 999)),
    ],
)
def test_bad_question_says_how_to_mend_it(index_of, question, words):
    with pytest.raises(ToolError, match=words):
        index_of(SHOP).answer(question, {})


def test_punctuation_and_accents_are_part_of_a_name(index_of):
    index = index_of({"a.rb": "a.valid?\na.valid\n", "b.py": "\ufeffgröße = 1\nprint(größe)\n"})
    assert index.answer(FindReferences("valid?"), {}) == "a.rb:1: a.valid?"
    assert index.answer(FindDefinition("größe"), {}) == "b.py:1 variable größe: größe = 1"
    assert index.answer(FindReferences("größe"), {}) == "b.py:2: print(größe)"


def test_overlay_changes_only_its_own_answer(index_of):
    index = index_of(SHOP)
    before = index.answer(FindDefinition("load"), {})
    overlay = {
        "shop/db.py": None,
        "shop/files.py": b"\ndef load(): ...",
        "new/a.rb": b"def load;end",
    }
    assert index.answer(FindDefinition("load"), overlay).splitlines() == [
        "new/a.rb:1 function load: def load;end",
        "shop/files.py:2 function load: def load(): ...",
    ]
    with pytest.raises(ToolError, match="no file"):
        index.answer(Symbols("shop/db.py"), overlay)
    assert index.answer(FindDefinition("load"), {}) == before


def test_skipped_directory_is_searched_only_when_named(index_of):
    index = index_of({"web/node_modules/lib/a.js": "function merge() {}"})
    assert index.answer(FindDefinition("merge"), {}).startswith("No definition")
    assert "a.js:1" in index.answer(FindDefinition("merge", "web/node_modules/lib"), {})


def test_link_is_never_followed(checkout_of, tmp_path):
    (tmp_path / "outside.py").write_text("def hidden(): ...")
    checkout = checkout_of(SHOP)
    (checkout.root / "link.py").symlink_to(tmp_path / "outside.py")
    git(checkout.root, "add", "link.py")
    assert Index(checkout).answer(FindDefinition("hidden"), {}).startswith("No definition")
    with pytest.raises(ToolError, match="symbolic link"):
        Index(checkout).answer(Symbols("link.py"), {})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("run();" * 999, "minified"),
        ("run();\n" * 200_000, "larger than"),
        ("run();\0", "not UTF-8"),
    ],
    ids=["minified", "huge", "binary"],
)
def test_file_that_is_passed_over_is_named_where_it_matters(index_of, content, reason):
    index = index_of({"-a.js": content})
    assert f"Passed over: -a.js ({reason}" in index.answer(FindReferences("run"), {})
    assert "Passed over" not in index.answer(FindReferences("walk"), {})
    with pytest.raises(ToolError, match=reason):
        index.answer(Symbols("-a.js"), {})


def test_parse_past_its_deadline_is_given_up(index_of, monkeypatch):
    monkeypatch.setattr(parsing, "DEADLINE_SECONDS", 0)
    with pytest.raises(ToolError, match="too slow"):
        index_of({"a.py": "x = 1\n" * 9999}).answer(Symbols("a.py"), {})


def test_long_answers_say_that_they_were_cut(index_of):
    index = index_of({"a.py": "def run(): run()\n" * 600})
    for question, lines, note in (
        (Symbols("a.py"), 500, "[100 more from line 501"),
        (FindDefinition("run"), 50, "[550 more"),
        (FindReferences("run"), 100, "[More than 100"),
    ):
        *shown, last = index.answer(question, {}).splitlines()
        assert (len(shown), last[: len(note)]) == (lines, note)


@pytest.mark.parametrize("question", [FindDefinition("connect"), FindReferences("log"), RepoMap()])
def test_no_cut_shows_part_of_a_secret(index_of, question):
    lines = (
        f'def connect({"a" * width}, password="correct horse battery", b="Zq7Known9Value"): log()\n'
        for width in range(80, 200, 3)
    )
    answer = index_of({"a.py": "".join(lines)}).answer(question, {})
    assert "..." in answer
    assert "correct" not in answer
    assert "Zq7" not in answer.replace("Zq7Known9Value", "")


def test_answers_are_the_same_without_ripgrep(index_of, monkeypatch):
    index = index_of(SHOP)
    monkeypatch.setenv("PATH", "")
    assert index.answer(FindDefinition("load"), {}).splitlines() == [METHOD, FUNCTION]


def test_ripgrep_is_never_the_checkouts_own(checkout_of, monkeypatch):
    checkout = checkout_of(SHOP | {"rg": "#!/bin/sh\n: >ran\nexit 1\n"})
    (checkout.root / "rg").chmod(0o755)
    monkeypatch.setenv("PATH", ".", prepend=":")

    assert Index(checkout).answer(FindDefinition("load"), {}).splitlines() == [METHOD, FUNCTION]
    assert not (checkout.root / "ran").exists()


def test_each_file_is_parsed_once_however_many_ask(index_of, monkeypatch):
    parsed = []

    def counting(root, paths):
        parsed.extend(paths)
        return workers.parse_files(root, paths)

    monkeypatch.setattr(sources, "parse_files", counting)
    index = index_of(MANY)
    assert "m07.py:1" in index.answer(FindDefinition("step7"), {})
    assert parsed == ["m07.py"]
    questions = [RepoMap(), FindReferences("shared")] * 32
    with ThreadPoolExecutor(64) as pool:
        answers = list(pool.map(lambda question: index.answer(question, {}), questions))
    assert Counter(parsed) == dict.fromkeys(MANY, 1)
    assert answers == answers[:2] * 32


def test_child_processes_parse_alike_and_import_nothing_of_the_checkout(checkout_of, monkeypatch):
    files = MANY | {path: source(path) for path in SAMPLES} | {"msgspec.py": "raise SystemExit(1)"}
    root = checkout_of(files).root
    monkeypatch.setattr(workers, "_FEW_BYTES", 0)
    monkeypatch.chdir(root)
    assert workers.parse_files(root, list(files)) == {p: parsing.parse_file(root, p) for p in files}


def test_dead_child_process_is_reported(index_of, monkeypatch):
    monkeypatch.setattr(workers, "_FEW_BYTES", 0)
    monkeypatch.setattr(sys, "executable", "false")
    assert "process failed" in index_of(MANY).answer(RepoMap(), {})


def test_memo_keeps_the_latest_values_and_no_failure():
    memo = Memo(2)
    with pytest.raises(ZeroDivisionError):
        memo.get("a", lambda: 1 / 0)
    for key in "abac":
        memo.get(key, key.upper)
    assert [memo.ready(key) for key in "abc"] == ["A", None, "C"]


def test_lookups_load_no_graph_library():
    code = "import sys, codefix.index.index; sys.exit(bool({'networkx', 'scipy'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@given(
    st.sampled_from(list(SAMPLES)), st.integers(0, 400), st.integers(0, 40), st.binary(max_size=8)
)
def test_damaged_source_gives_lines_within_the_file(path, start, length, noise):
    whole = source(path).encode()
    content = whole[:start] + noise.replace(b"\0", b"") + whole[start + length :]
    outline = parsing.parse(path, content)
    assert isinstance(outline, Outline)
    for definition in outline.definitions:
        assert 1 <= definition.line <= definition.last_line <= content.count(b"\n") + 1
    assert all(b"target" in content.split(b"\n")[n - 1] for n in outline.lines_using("target"))
