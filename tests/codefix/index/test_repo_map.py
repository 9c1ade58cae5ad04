import pytest

from codefix.index.questions import RepoMap
from cypherfix_core.llm.tools import ToolError


def module(name, *calls):
    return f"def {name}():\n" + "".join(f"    {call}()\n" for call in calls or ["print"])


# Only one file uses `deep`, but that is the one that most others use.
APP = {
    "deep.py": module("open_socket"),
    "hub.py": module("run_query", "open_socket"),
    "side.py": module("format_date"),
    **{f"views/v{n}.py": module(f"show_{n}", "run_query") for n in range(8)},
    "mail/a.py": module("send_mail", "format_date"),
    "mail/b.py": module("send_digest", "format_date"),
}


def files_of(answer):
    return [line for line in answer.splitlines() if line[0] not in " ["]


def test_rank_flows_on_through_a_file_that_many_use(index_of):
    assert files_of(index_of(APP).answer(RepoMap(), {}))[:3] == ["hub.py", "deep.py", "side.py"]


def test_map_leans_toward_a_folder_and_what_it_uses(index_of):
    answer = index_of(APP).answer(RepoMap(focus_paths=("mail",)), {})
    assert files_of(answer)[:3] == ["mail/a.py", "mail/b.py", "side.py"]


def test_callers_of_the_focus_come_before_strangers(index_of):
    answer = index_of(APP).answer(RepoMap(focus_paths=("side.py",)), {})
    assert files_of(answer)[:3] == ["side.py", "mail/a.py", "mail/b.py"]


def test_private_and_common_names_and_other_languages_count_less(index_of):
    files = {
        "a.js": "function rare_name() {}",
        "common.py": module("common_name"),
        "private.py": module("_private_name"),
        "rare.py": module("rare_name"),
        "user.py": module("main", "common_name", "_private_name", "rare_name"),
        **{f"other{n}.py": "common_name()\n" for n in range(3)},
    }
    order = files_of(index_of(files).answer(RepoMap(focus_paths=("user.py",)), {}))
    assert order == ["user.py", "rare.py", "common.py", "private.py", "a.js"]


def test_method_is_shown_under_its_class(index_of):
    methods = "".join(f"    def unused_{n}(self): ...\n" for n in range(30))
    files = {
        "db.py": f"class Store:\n{methods}    def run_query(self): ...\n",
        "a.py": "s.run_query()",
    }
    assert index_of(files).answer(RepoMap(35), {}).splitlines() == [
        "db.py",
        "  1: class Store:",
        "    32: def run_query(self): ...",
        "[Cut to fit. Change focus_paths or max_tokens to see other code.]",
    ]


def test_map_keeps_within_its_tokens(index_of):
    index = index_of(APP)
    for tokens in range(30, 140, 7):
        answer = index.answer(RepoMap(tokens), {})
        assert len(answer) <= 4 * tokens
        assert ("Cut to fit" in answer) == (len(files_of(answer)) < len(APP))
    with pytest.raises(ToolError, match="No signature fits"):
        index.answer(RepoMap(1), {})


def test_map_follows_the_overlay_and_then_forgets_it(index_of):
    index = index_of(APP)
    before = index.answer(RepoMap(), {})
    edited = index.answer(RepoMap(), {"hub.py": None, "new.py": module("run_query").encode()})
    assert files_of(edited)[0] == "new.py"
    assert "hub.py" not in edited
    assert index.answer(RepoMap(), {}) == before == index_of(APP).answer(RepoMap(), {})


def test_no_number_of_files_hides_the_last(index_of):
    files = {f"a{n}.py": "run_query()\n" for n in range(600)} | {"z.py": module("run_query")}
    assert files_of(index_of(files).answer(RepoMap(), {})) == ["z.py"]


def test_skipped_directory_is_mapped_only_in_focus(index_of):
    index = index_of(APP | {"coverage/a.js": "function sort() {}"})
    assert "coverage" not in index.answer(RepoMap(), {})
    assert files_of(index.answer(RepoMap(focus_paths=("coverage",)), {}))[0] == "coverage/a.js"


def test_absent_focus_and_absent_code_are_said(index_of):
    assert "not in focus: gone.py" in index_of(APP).answer(RepoMap(focus_paths=("gone.py",)), {})
    assert "github_list_dir" in index_of({"a.txt": "x"}).answer(RepoMap(), {})
