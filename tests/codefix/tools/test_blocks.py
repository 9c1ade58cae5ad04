import re

from hypothesis import given
from hypothesis import strategies as st

from codefix.tools.blocks import block_for
from cypherfix_core.records.changes import Edit
from tests.codefix.tools.model import KEY, KEY_BODY


def test_block_runs_from_the_first_change_to_the_last():
    before = "".join(f"{n}\n" for n in range(1, 13))
    after = before.replace("5\n", "five\n").replace("7\n", "seven\n")

    block = block_for(Edit("a.py", before.encode(), after.encode()), ())

    assert (block.old_code, block.new_code) == ("5\n6\n7\n", "five\n6\nseven\n")
    assert (block.context_before, block.context_after) == ("2\n3\n4\n", "8\n9\n10\n")
    assert (block.start_line, block.end_line, block.language) == (5, 7, "python")
    assert re.fullmatch("block-[0-9a-f]{8}", block.block_id)


def test_languages_have_the_names_that_redamons_page_colours():
    blocks = (block_for(Edit(path, None, b"a\n"), ()) for path in ("a.cs", "a.tsx", "NOTES"))

    assert [block.language for block in blocks] == ["csharp", "typescript", "text"]


def test_new_and_deleted_files_are_shown_whole():
    new, deleted = block_for(Edit("a", None, b"x\ny"), ()), block_for(Edit("a", b"x\n", None), ())

    assert (new.old_code, new.new_code, new.description) == ("", "x\ny", "New file")
    assert (deleted.old_code, deleted.new_code, deleted.description) == ("x\n", "", "Deleted file")
    assert block_for(Edit("a.p12", b"\0key", None), ()).old_code == "(binary, 4 bytes)\n"


def test_block_shows_no_secret_even_when_the_edit_removes_what_marked_it():
    edits = [
        Edit("key", KEY.encode(), KEY.replace(KEY_BODY[2] + "\n", "").encode()),
        Edit("key", KEY.encode(), "\n".join(KEY_BODY).encode()),
        Edit("a.py", b'password = "hunter2hunter2"\n', b'x = "hunter2hunter2"\ny = "known-one"\n'),
    ]

    shown = repr([block_for(edit, ["known-one"]) for edit in edits])

    assert not any(secret in shown for secret in [*KEY_BODY, "hunter2", "known-one"])


TEXTS = st.text("ab\n\x0c", max_size=30)


@given(TEXTS, TEXTS)
def test_block_holds_the_whole_change(before, after):
    block = block_for(Edit("a", before.encode(), after.encode()), ())
    head = "".join(re.findall(".*\n|.+", before)[: block.start_line - 1])

    assert before.startswith(head + block.old_code + block.context_after)
    assert head + block.new_code + before[len(head + block.old_code) :] == after
