"""Naming findings by rule and path."""

import pytest

from cypherfix_core.errors import InputError
from cypherfix_core.patterns import fits, lines, path_pattern, rule_pattern
from cypherfix_core.records.findings import Location
from tests.samples import finding


@pytest.mark.parametrize(
    ("pattern", "taken", "left"),
    [
        ("tests", "tests/a.py api/Tests/b/c.py tests", "contests/a.py tests.py"),
        (" Tests/ ", "tests/a.py api/tests/c.py", "tests2/a.py"),
        ("./tests", "tests/a.py", "api/tests/c.py"),
        ("/tests/**", "tests/a.py tests/b/c.py", "api/tests/c.py tests"),
        ("src\\*.py", "src/a.py", "src/b/a.py lib/src/a.py src/a.pyc"),
        ("*.min.js", "a.min.js b/c.min.js", "a.minxjs"),
        ("src/**/test_*", "src/test_a.py src/b/c/test_d.py", "test_a.py src/latest_a.py"),
        ("[id].tsx", "pages/[id].tsx", "pages/i.tsx"),
    ],
)
def test_path_pattern_takes_files_and_whole_folders(pattern, taken, left):
    every = [*taken.split(), *left.split()]

    assert [
        p for p in every if fits(finding(location=Location(p)), paths=[pattern])
    ] == taken.split()
    assert not path_pattern(pattern).search(lines(left.split()))


def test_rule_pattern_takes_any_whole_name_of_a_finding_or_its_last_part():
    found = finding(
        rule="python.lang.avoid-pickle",
        advisories=("PYSEC-2021-76",),
        cwes=("CWE-502",),
        weakness="unsafe-deserialization",
    )
    names = "avoid-pickle Python.* pysec-2021-76 CWE-502 unsafe-deserialization"

    assert all(fits(found, [name]) for name in names.split())
    assert not fits(found, ["pickle", "python", "PYSEC-2021-7", "CWE-50", "python*76"])


def test_finding_without_a_file_lies_in_no_path():
    assert not fits(finding(location=None), paths=["*", "**"])


@pytest.mark.parametrize("text", ["", " ", "a\nb", "\udc80", "*a" * 6, "a" * 501])
@pytest.mark.parametrize("pattern", [rule_pattern, path_pattern])
def test_unusable_pattern_is_refused(pattern, text):
    with pytest.raises(InputError):
        pattern(text)


@pytest.mark.parametrize("text", [".", "/", "../tests"])
def test_path_outside_or_of_the_whole_repository_is_refused(text):
    with pytest.raises(InputError, match="inside the repository"):
        path_pattern(text)
