import json

import pytest
from msgspec import Struct

from cypherfix_core.errors import InputError
from cypherfix_core.reports.parsing.document import Document

BANNER = "  __  _\n /_/ /_/ v3\n[INF] loaded <3> templates\n[\x1b[33mWRN\x1b[0m] old {engine}\n"
LOG = '{"level":"info-0","logger":"trufflehog","msg":"running source"}\n'
A, B = '{"id": "a", "line": 1}', '{"id": "b", "line": "2"}'


class Hit(Struct):
    id: str
    line: int | None


def document(text):
    return Document(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        f"[{A}, {B}]",
        f"{A}\n{B}",
        f"{A}\r{B}\r",
        f"{A}{B}",
        f"[{A}][{B}]\n[]\n",
        f"[[{A}], [{B}]]",
        f"{BANNER}[{A},\n{B}]\n",
        f"{BANNER}{LOG}{A}\n\n{LOG}\ufeff{B}\n{LOG}",
        "\n".join(json.dumps(json.loads(one), indent=2) for one in (A, B)),
    ],
)
def test_records_are_the_same_in_an_array_in_pages_and_after_a_banner(text):
    assert document(text).first_record == {"id", "line"}
    assert document(text).parse_records(Hit) == [Hit("a", 1), Hit("b", 2)]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f'{BANNER}{A}\n{{"id": "b", "li', "cut short at line 6"),
        (f'{A}\n{{"id": "b", "line": nu', "cut short at line 2"),
        (f"{A}\n{{", "cut short at line 2"),
        (f'{A}\n{{"id": "é" "line": 2}}\n{B}', "not valid JSON at line 2, column 12"),
        (f"[{A}]\n[INF] done\n", "line 2, column 1; .* without the scanner's log"),
        (f"{A}\n[INF] half way\n{B}", "line 2, column 1; .* without the scanner's log"),
        (f"{A[5:]}\n{B}", "not valid JSON at line 1, column 1"),
        (f'{A}\n{{"id": "b", "line": NaN}}', "NaN.* from line 2"),
        (f'{A}\n{{"id": "\\udc80", "line": 1}}', "surrogate.* from line 2"),
        (f"{A} and more\n{B}", "not valid JSON at line 1, column 24"),
        (f"{A}\n{B[1:]}\n{A}", "not valid JSON at line 2, column 1"),
        (f"{A}\n[INF] mixed up {B}\n{A}", "not valid JSON at line 2, column 1"),
        (f"{A},\n{B}\n]", "not valid JSON at line 1, column 23"),
        (f'{A}\n{LOG}{{"id": [], "line": 1}}', "line 3: expected `str`, got `array` at `id`"),
        (f'[{A}, {{"id": "b"}}]', r"field `line` at `\[1\]`"),
        (f"[{A}, 7]", r"got `int` at `\[1\]`"),
        (f"[{A}]\n{B}", "a second document starts at line 2"),
        (f'{A}\n{{"id": {"[" * 5000}', "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_damaged_record_is_never_taken_for_a_log_line(text, fault):
    with pytest.raises(InputError, match=fault):
        document(text).parse_records(Hit)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_xml_is_read_whatever_encoding_it_declares(encoding):
    xml = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- a -->\n<report><n>é\nb</n></report>'
    saved = Document(f"{BANNER}{xml}\nDone\n".replace("\n", "\r\n").encode(encoding))
    assert (saved.tag, saved.parse_xml().findtext("n")) == ("report", "é\nb")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (f"{BANNER}<report>\n <a></b></report>", "line 6, column 7: mismatched tag"),
        ("<report>\n<a>text", "cut short at line 2"),
        ("<report>&secret;</report>", "undefined entity"),
        ("<report></report>\n<report><a>", "line 2, column 1: junk after"),
        ('<!DOCTYPE report [<!ENTITY a "b">]><report>&a;</report>', "entities are off"),
        ('<!DOCTYPE report SYSTEM "absent.dtd"><report/>', "entities are off"),
        (f"<report>{'<a>' * 100}{'</a>' * 100}<b/></report>", "nested more than 100 deep"),
        ("<report>" + "<a>" * 100_000, "nested more than 100 deep"),
    ],
    ids=lambda value: value[:30],
)
def test_broken_or_unsafe_xml_is_refused(text, fault):
    assert document(text).tag == "report"
    with pytest.raises(InputError, match=fault):
        document(text).parse_xml()
