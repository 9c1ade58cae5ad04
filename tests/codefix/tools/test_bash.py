import shutil
import subprocess
from functools import partial

import pytest

from codefix.tools.survey import Survey
from cypherfix_core.records.changes import Edit
from tests.codefix.tools.model import KEY
from tests.repositories import git

FILES = {"app.py": "a = 1\n", "src/b.py": "b\n", "lib/b.py": "c\n", "run": "#!/bin/sh\n"}


@pytest.fixture
def start(start, bubblewrap):
    return partial(start, sandbox=bubblewrap)


@pytest.fixture
def model(start):
    return start(FILES, programs=["run"], links={"alias": "app.py"})


def test_command_sees_the_edits_and_reports_how_it_ended(model):
    model.edit("app.py", "1", "2")

    assert model.ok("bash", command="pwd; cat app.py") == "/workspace\na = 2"
    assert model.refused("bash", command="echo no >&2; exit 3") == "no\n[Exit status 3]"
    assert "stopped after 1 s" in model.refused("bash", command="sleep 30", timeout=5)
    assert "too long" in model.refused("bash", command="x" * 200_000)
    assert model.ok("bash", command="seq 100000").endswith("\n100000")


def test_command_that_fills_the_disk_is_undone_and_the_session_goes_on(model, monkeypatch):
    model.edit("app.py", "1", "2")
    before, usage = model.disk(), shutil.disk_usage(model.root)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=2**20))

    command = "echo 3 >app.py; echo 3 >run; head -c 9000000 /dev/zero >large; sleep 60"
    assert "wrote too much to the disk" in model.refused("bash", command=command)

    assert (model.disk(), model.ok("bash", command="cat app.py")) == (before, "a = 2")


def test_each_changed_file_is_proposed_and_can_be_undone(model):
    before = model.disk()

    done = model.call(
        "bash", command="echo 2 >app.py; rm -r run src; mkdir n; echo l >n/x.lock; no"
    )

    assert [proposed.edit for proposed in done.proposed] == [
        Edit("app.py", b"a = 1\n", b"2\n"),
        Edit("n/x.lock", None, b"l\n"),
        Edit("run", b"#!/bin/sh\n", None),
        Edit("src/b.py", b"b\n", None),
    ]
    assert "[Deleted: run and src/b.py]" in done.result.text
    for proposed in done.proposed:
        model.working_copy.restore(proposed.edit.path)
    assert (model.disk(), model.working_copy.edits) == (before, ())


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        ("cp -p app.py /tmp/a; echo 'a = 2' >app.py; touch -r /tmp/a app.py", ["app.py"]),
        ("mv src x; mv lib src; mv x lib", ["lib/b.py", "src/b.py"]),
        ("touch app.py; cp run /tmp; cp /tmp/run .", []),
    ],
)
def test_change_is_judged_by_content_whatever_the_times_say(model, command, changed):
    assert [each.edit.path for each in model.call("bash", command=command).proposed] == changed


def test_litter_is_named_once_and_never_proposed(start):
    model = start({**FILES, ".gitignore": "out/\n*.db\n", "out/tracked": "1\n"})
    command = """mkdir -p src/__pycache__ node_modules/x a.egg-info dist sub/.git
        touch src/__pycache__/b.pyc node_modules/x/i.js .coverage out/new a.db dist/x sub/.git/HEAD
        touch $'\\xff'; printf '\\0' >program; ln -s /tmp link; mkfifo pipe
        echo 2 >out/tracked; echo hidden.py >.gitignore; echo 1 >hidden.py"""

    told = model.ok("bash", command=command)

    assert [e.path for e in model.working_copy.edits] == [".gitignore", "hidden.py", "out/tracked"]
    for name in ("node_modules", "a.db", "out/new", "binary): program", "link and pipe"):
        assert name in told
    assert model.ok("bash", command="test -f program") == "(no output)"
    assert "left by a command" in model.refused("write", file_path="a.db", content="x")


@pytest.mark.parametrize(
    "command",
    [
        "ln -sf run app.py",
        "rm app.py; mkfifo app.py",
        "rm app.py; mkdir app.py; touch app.py/x",
        "rm -r src; ln -s lib src",
        "rm -r src; echo x >src",
        "printf '\\0' >app.py",
        "truncate -s 3M app.py",
        "echo '[MASKED]' >app.py",
        "chmod +x app.py; chmod 0 run",
        "rm alias",
        "rm alias; mkdir alias; touch alias/x",
    ],
)
def test_what_cannot_be_published_is_put_back(model, command):
    before = model.disk()

    assert "put back" in model.ok("bash", command=command)
    assert (model.disk(), model.working_copy.edits) == (before, ())


def test_hard_link_does_not_carry_an_edit_to_another_file(model):
    model.ok("bash", command="ln app.py twin.py")
    model.edit("twin.py", "1", "2")

    assert (model.content("app.py"), model.content("twin.py")) == (b"a = 1\n", b"a = 2\n")


def test_command_that_changes_too_much_is_undone(model):
    model.edit("app.py", "1", "2")
    before = model.working_copy.edits

    told = model.refused("bash", command="rm -r *; mkdir -p a/b; touch a/b/{1..60}")

    assert "Everything was undone" in told
    assert model.working_copy.edits == before


def test_output_is_masked_even_in_the_middle_of_a_key(start):
    model = start({"key": KEY, "a": "known-value"}, secrets=["known-value"])

    assert model.ok("bash", command="sed -n 3p key; cat a") == "[MASKED]\n[MASKED]"


@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "*.x\r\n\r\n/top\r\n!keep.x\r\n", "a/.gitignore": "!*.x\n[\n\\"},
        {".gitignore": "a/*\n!a/keep.x\nb/\n!b/keep.x\n"},
        {".gitignore": "*\n!*/\n!keep.x\n!.gitignore\n"},
        {".gitignore": "a/**\n!a/**/\n!a/**/keep.x\n"},
        {".gitignore": "b/**\n!b/keep.x\n"},
    ],
)
def test_ignore_rules_mean_what_they_mean_to_git(start, rules):
    model = start(rules)
    survey = Survey(model.working_copy)
    command = "for d in . a b a/b; do mkdir -p $d; touch $d/top $d/f.x $d/keep.x; done"
    subprocess.run(["sh", "-c", command], cwd=model.root, check=True)

    untracked = git(model.root, "ls-files", "--others", "--exclude-standard").split()

    assert [edit.path for edit in survey.effects().edits] == untracked


def test_source_in_a_folder_named_like_output_is_proposed_where_the_base_has_that_folder(start):
    model = start({"build/rules.py": "a\n"})

    model.ok("bash", command="mkdir target; touch build/new.py target/new.py")

    assert [edit.path for edit in model.working_copy.edits] == ["build/new.py"]


def test_files_that_a_command_locked_away_are_still_found(model):
    model.ok("bash", command="echo 2 >src/b.py; echo n >src/n; chmod 0 src/* src .")

    assert (model.content("src/b.py"), model.content("src/n")) == (b"2\n", b"n\n")
    assert (model.root / "src").stat().st_mode & 0o700 == 0o700
