import logging
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from cypherfix_core.records.findings import Severity
from cypherfix_core.reports import scan
from cypherfix_core.reports.scan import FileScan, can_scan, scan_file


def places(source):
    result = scan_file("app.py", source if isinstance(source, bytes) else source.encode())
    assert result.error is None
    return [(hit.rule, hit.line, hit.end_line) for hit in result.hits]


def test_hit_covers_the_whole_call():
    source = b"from subprocess import run as go\n\nif x:\n    go(\n  text,\n  shell=True,\n)\n"
    hit = scan_file("app.py", source).hits[-1]
    assert (hit.rule, hit.weakness, hit.severity) == ("B602", "shell-injection", Severity.HIGH)
    assert (hit.line, hit.end_line, hit.code) == (4, 7, "go(")


@pytest.mark.parametrize(
    "source",
    [
        b"# one\r\n\x0c\r\neval('\xc3\xa9' + x)\r\n",
        b"# one\r\reval('\xc3\xa9' + x)\r",
        b"\xef\xbb\xbf# one\n\neval('\xc3\xa9' + x)",
        b"# coding: latin-1\n\neval('\xe9' + x)\n",
    ],
)
def test_lines_are_counted_and_decoded_as_python_does(source):
    (hit,) = scan_file("app.py", source).hits
    assert (hit.line, hit.code) == (3, "eval('é' + x)")


def test_password_is_in_neither_code_nor_message():
    (hit,) = scan_file("app.py", b"TOKEN_FOR_CI = 'opensesame'\n").hits
    assert (hit.code, hit.message) == ("TOKEN_FOR_CI = '[MASKED]'", "Possible hardcoded password")


def test_nosec_comment_silences_only_the_rules_it_names():
    assert places("eval(a)  # nosec\neval(b)  # nosec B307\neval(c)  # nosec B101\n") == [
        ("B307", 3, 3)
    ]


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (b"x = 1\nprint 'hello'\n", "syntax error at line 2"),
        (b"x = 1\x00", ""),
        (b"x = '\xff'", ""),
        (b"# coding: nonsense\n", ""),
        (b"x = " + b"-" * 100_000 + b"1", "nested too deeply"),
        (b"#" * (scan.MAX_BYTES + 1), "larger than 2 MB"),
    ],
    ids=["python2", "nul", "bytes", "coding", "deep", "large"],
)
def test_file_that_cannot_be_scanned_says_so(source, error):
    result = scan_file("app.py", source)
    assert result.error
    assert error in result.error
    assert result.hits == ()


def test_other_languages_are_not_reported_clean():
    assert not can_scan("app.js")
    assert scan_file("app.js", b"eval(x)") == FileScan(error="not a Python file")


def test_scan_stops_at_its_deadline():
    with pytest.raises(scan.UnscannableError, match="not scanned within"):
        scan.find_issues(b"eval(x)\n", seconds=-1)


def test_interrupt_is_not_turned_into_an_exit(monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(scan, "_shorten_long_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        scan.find_issues(b"x = []\n")


def test_string_in_a_long_table_is_found():
    rows = "".join(f"    'name{number}': 'value',\n" for number in range(5000))
    assert places(f"TABLE = {{\n{rows}    'host': '0.0.0.0',\n}}\n") == [("B104", 5002, 5002)]


def test_scan_runs_nothing_reads_no_settings_and_says_nothing(tmp_path, monkeypatch, caplog, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".bandit").write_text("[bandit]\nskips = B307\n")
    source = "open('ran', 'w')\neval('\\d')  # nosec nonsense, B101\n"
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        assert places(source) == [("B307", 2, 2)]
    assert not (tmp_path / "ran").exists()
    assert not warned
    assert not [record for record in caplog.records if record.name.startswith("bandit")]
    assert capfd.readouterr() == ("", "")


def test_threads_get_their_own_results():
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(places, ["x = f(1)\n" * n + "eval(x)\n" for n in range(64)]))
    assert found == [[("B307", n + 1, n + 1)] for n in range(64)]
