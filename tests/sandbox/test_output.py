import re

from hypothesis import given
from hypothesis import strategies as st

from sandbox.watching import Output


def kept(chunks, limit):
    output = Output(limit)
    for chunk in chunks:
        output.add(chunk.encode())
    return output.text()


@given(st.lists(st.text("ab\n", max_size=30)), st.integers(0, 80))
def test_every_byte_is_kept_or_counted_however_it_arrives(chunks, limit):
    whole = "".join(chunks)
    text = kept(chunks, limit)
    assert text == kept([whole], limit)
    if len(whole) <= limit:
        assert text == whole
    else:
        head, missing, tail = re.split(r"\n\[(\d+) bytes left out\]\n", text)
        assert whole.startswith(head)
        assert whole.endswith(tail)
        assert len(head + tail) == len(whole) - int(missing) <= limit


def test_no_line_is_cut_in_half():
    text = kept(["first\ntoken=plainly-fake\nmiddle\ntoken=plainly-fake\nlast\n"], 30)
    assert text == "first\n[46 bytes left out]\nlast\n"


def test_character_across_the_middle_survives_when_nothing_is_cut():
    assert kept(["aéa"], 4) == "aéa"
