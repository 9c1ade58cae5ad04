"""A full disk, a closed stream or too little memory ends a command with one line."""

import gzip
import subprocess

import pytest

from tests.cli.terminal import PROGRAM


def shell(line, status):
    """Standard error of a line in which `$0` is the command."""
    done = subprocess.run(["bash", "-c", line, PROGRAM], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.mark.parametrize("words", ["list", "list --json", "list --format csv", "-h", "--version"])
def test_results_that_cannot_be_written_fail_the_command(words):
    said = shell(f"$0 {words} > /dev/full", 1)

    assert said == "cypherfix: standard output: cannot be written (No space left on device)\n"


@pytest.mark.parametrize("streams", ["2> /dev/full", "2>&-", ">&-", "<&- >&- 2>&-"])
def test_work_is_done_with_nowhere_to_tell_of_it(tmp_path, streams):
    assert "Traceback" not in shell(f"$0 list -o {tmp_path}/list.csv {streams}", 0)

    assert "title" in (tmp_path / "list.csv").read_text().lower()


def test_reader_that_has_left_gets_no_message():
    assert shell("exec > >(true); wait $!; $0 list --json", 1) == ""


def test_text_that_the_terminal_cannot_show_is_escaped():
    assert shell("PYTHONIOENCODING=ascii $0 list --project é >&2", 0).startswith(r"Project \xe9 ")


@pytest.mark.parametrize(
    ("line", "status", "start"),
    [
        ("$0 triage big.json.gz", 2, "big.json.gz: too large for the memory"),
        ("zcat big.json.gz 2>&- | $0 triage -", 1, "out of memory"),
    ],
)
def test_report_too_large_for_the_memory_is_refused(tmp_path, line, status, start):
    piece = gzip.compress(b"{}," * 1_500_000)
    (tmp_path / "big.json.gz").write_bytes(gzip.compress(b'{"results": [') + piece * 100)

    said = shell(f"cd {tmp_path}; ulimit -d 300000; {line}", status)

    assert said.splitlines()[-1].startswith(f"cypherfix: {start}")
    assert "Traceback" not in said
