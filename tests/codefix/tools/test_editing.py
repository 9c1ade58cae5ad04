import codecs

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from codefix.tools.splicing import splice
from codefix.tools.view import View
from cypherfix_core.records.changes import Edit
from tests.codefix.tools.model import KEY, KEY_BODY
from tests.core.test_masking import PLACES

SECRET = "hunter2hunter2"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\r\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\nb\r\nc\nd\n", "a\nb\nc\n", "x\nb\ny\n", b"x\nb\r\ny\nd\n"),
        (codecs.BOM_UTF8 + b"a\n", "a", "é", codecs.BOM_UTF8 + "é\n".encode()),
        (b"caf\xe9 = 1 # \xfc\n", "caf\ufffd = 1", "caf\ufffd = 2", b"caf\xe9 = 2 # \xfc\n"),
        (b"a\x0cb\rc\n", "c", "d", b"a\x0cb\rd\n"),
    ],
)
def test_edit_keeps_line_endings_and_encoding(start, before, old, new, after):
    model = start({"f": before})
    model.edit("f", old, new)

    assert model.content("f") == after


PIECES = st.lists(
    st.sampled_from(
        [b"a", b" ", b"\n", b"\r\n", b"\xff", b"\xe9 ", "é".encode(), b"\x0c", SECRET.encode()]
    )
).map(b"".join)


@settings(max_examples=400)
@given(st.sampled_from([b"", codecs.BOM_UTF8]), PIECES, PIECES, PIECES)
def test_edit_leaves_every_other_byte_alone(bom, head, old, tail):
    assume(SECRET.encode() * 2 not in head + old + tail)
    view = View(bom + head + old + tail, [SECRET])
    start, end = (len(View(part, [SECRET]).text) for part in (head, head + old))

    assert splice(view, [(start, end)], "NEW") == bom + head + b"NEW" + tail
    assert splice(view, [(start, end)], view.text[start:end]) == bom + head + old + tail


def test_edit_keeps_the_mode_and_shows_the_result(start):
    model = start({"run": "".join(f"line {n}.\n" for n in range(1, 10))}, programs=["run"])

    shown = model.edit("run", "line 5.", "five")

    assert shown == "Edited run:\n3\tline 3.\n4\tline 4.\n5\tfive\n6\tline 6.\n7\tline 7."
    assert (model.root / "run").stat().st_mode & 0o100


def test_edit_that_cannot_be_made_says_what_to_do(start):
    model = start({"f": "def f():\n\treturn load(x)\n\nx = 1\nx = 1\n", "old": b"\xe9 a"})

    def why(old, new="y", path="f"):
        return model.refused("edit", file_path=path, old_string=old, new_string=new)

    assert "Read f with github_read" in why("load")
    model.working_copy.mark_read("f")
    model.working_copy.mark_read("old")
    assert "at lines 4, 5" in why("x = 1")
    assert "1\tdef f():\n2\t\treturn load(x)" in why("def f():\n    return load(x)")
    assert "2\t\treturn load(x)" in why("return loads(y)")
    assert "Leave out the line numbers" in why("1\tdef f():")
    assert "Nothing in it is close" in why("zzzzzz")
    assert "empty" in why("")
    assert "the same" in why("load", "load")
    assert "must be ASCII" in why("a", "é", "old")
    assert "in 2 places" in model.edit("f", "x = 1", "x = 2", replace_all=True)


def test_write_over_a_file_needs_it_read_and_keeps_its_style(start):
    model = start({"f": codecs.BOM_UTF8 + b"a\r\nb\r\n"})

    assert "Read f" in model.refused("write", file_path="f", content="x\n")
    model.ok("read", file_path="f")
    model.ok("write", file_path="f", content="a\nx\ny\n")

    assert model.content("f") == codecs.BOM_UTF8 + b"a\r\nx\r\ny\r\n"


def test_rejected_edits_are_undone_with_the_folders_they_made(start):
    model = start({"src/f": b"a\r\nb\r\n"}, programs=["src/f"])
    model.edit("src/f", "a", "kept")
    before = model.disk()

    for done in (
        model.call("edit", file_path="src/f", old_string="b", new_string="c"),
        model.call("write", file_path="src/new/deep/g", content="g"),
    ):
        assert model.disk() != before
        model.working_copy.restore(done.proposed[0].edit.path)

    assert model.disk() == before
    assert model.working_copy.edits == (Edit("src/f", b"a\r\nb\r\n", b"kept\r\nb\r\n"),)


def test_edits_are_the_net_change_and_make_a_patch(start):
    model = start({"f": "a\n"})
    model.edit("f", "a", "b")
    model.edit("f", "b", "a")
    model.ok("write", file_path="new", content="1\n")
    model.ok("edit", file_path="new", old_string="1", new_string="2")
    (model.root / "README").write_text("never approved")

    assert model.working_copy.edits == (Edit("new", None, b"2\n"),)
    assert b"+2\n" in model.working_copy.base.patch(model.working_copy.edits)


def test_file_in_lfs_cannot_be_changed(start):
    model = start({"big": "version https://git-lfs.github.com/spec/v1\n"})
    model.ok("read", file_path="big")

    assert "Git LFS" in model.refused("write", file_path="big", content="x")


CONNECT = f'connect(password="{SECRET}", api_key="0ther5ecret", verify=False)\n'


@pytest.mark.parametrize(
    ("old", "new", "after"),
    [
        ('password="[MASKED]"', "password=env()", CONNECT.replace(f'"{SECRET}"', "env()")),
        ("False", "True", CONNECT.replace("False", "True")),
        (
            'password="[MASKED]", api_key="[MASKED]", verify=False',
            'api_key="[MASKED]",\n password="[MASKED]"',
            f'connect(api_key="0ther5ecret",\n password="{SECRET}")\n',
        ),
    ],
)
def test_masked_value_can_be_removed_or_edited_around(start, old, new, after):
    model = start({"db.py": CONNECT})

    assert SECRET not in model.edit("db.py", old, new)
    assert model.content("db.py").decode() == after


@pytest.mark.parametrize("place", PLACES)
def test_rewritten_line_keeps_the_value_in_any_spelling(place):
    stored = f"\n{place.strip()}\nend\n".replace("§", SECRET)
    view = View(stored.encode(), ())
    assert SECRET not in view.text

    indented = splice(view, [(0, len(view.text))], view.text.replace("\n", "\n "))
    assert indented.decode() == stored.replace("\n", "\n ")


def test_write_keeps_the_values_behind_its_masks(start):
    model = start({"db.py": CONNECT + KEY})
    shown = [line.partition("\t")[2] for line in model.ok("read", file_path="db.py").split("\n")]

    model.ok("write", file_path="db.py", content="\n".join(["#", *shown, ""]).replace("Fal", ""))

    assert model.content("db.py").decode() == "#\n" + CONNECT.replace("Fal", "") + KEY


def test_mask_is_never_written_and_no_edit_uncovers_a_value(start):
    model = start({"db.py": CONNECT, "key": KEY})
    model.working_copy.mark_read("db.py")
    model.working_copy.mark_read("key")

    def why(old, new):
        return model.refused("edit", file_path="db.py", old_string=old, new_string=new)

    assert "cannot see" in why('password="[MASKED]"', 'password=get("PW", "[MASKED]")')
    assert "cannot see" in why("False", '"[MASKED]"')
    assert "uncover" in why("password", "word")
    assert "is not in" in why('ED]", verify', "x")
    assert "is not in" in why(SECRET[:6], "x")
    assert "new file" in model.refused("write", file_path="copy.py", content='a = "[MASKED]"')
    both = model.refused(
        "edit", file_path="key", old_string="PRIVATE", new_string="X", replace_all=True
    )
    assert "uncover" in both
    assert KEY_BODY[1] not in both
