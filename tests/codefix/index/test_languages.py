"""Each line of samples.txt says after ## what it defines, and whether it uses `target`."""

import re
from pathlib import Path

import pytest

from codefix.index.index import Index
from codefix.index.outline import SCOPES
from codefix.index.questions import FindDefinition, FindReferences, Symbols
from codefix.source.languages import LANGUAGES, language_of

_, *PIECES = re.split(r"=== (.*)\n", Path(__file__).with_name("samples.txt").read_text())
SAMPLES = dict(zip(PIECES[::2], PIECES[1::2], strict=True))

each_sample = pytest.mark.parametrize("path", SAMPLES)


def source(path):
    return re.sub(r" ## .*", "", SAMPLES[path])


def marks(path):
    return [
        (number, mark)
        for number, line in enumerate(SAMPLES[path].splitlines(), 1)
        for mark in line.partition(" ## ")[2].split(", ")
        if mark
    ]


def test_every_language_has_a_sample():
    assert {language_of(path) for path in SAMPLES} == {language.name for language in LANGUAGES}


@each_sample
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_symbols_are_exactly_what_the_file_defines(index_of, path, ending):
    answer = index_of({path: source(path).replace("\n", ending)}).answer(Symbols(path), {})
    listed = [re.sub(r"^(\d+)-\d+", r"\1", line) for line in answer.splitlines()]
    assert listed == [f"{number} {mark}" for number, mark in marks(path) if mark != "use"]


@each_sample
def test_every_definition_is_found_before_its_file_is_parsed(checkout_of, path):
    checkout = checkout_of({path: source(path)})
    for number, mark in marks(path):
        kind, _, symbol = mark.partition(" ")
        if symbol and kind not in SCOPES:
            answer = Index(checkout).answer(FindDefinition(symbol), {})
            assert re.search(rf"(?m)^{path}:{number}\S* {re.escape(mark)}: ", answer), answer
            assert "inherit" not in answer


@each_sample
def test_references_leave_out_definitions_comments_and_strings(index_of, path):
    answer = index_of({path: source(path)}).answer(FindReferences("target"), {})
    lines = source(path).splitlines()
    assert answer.splitlines() == [
        f"{path}:{number}: {lines[number - 1].strip()}"
        for number, mark in marks(path)
        if mark == "use"
    ]
