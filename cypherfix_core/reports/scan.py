"""Scan one Python file with Bandit, in this process, from its bytes alone."""

import ast
import logging
import threading
import time
import warnings
from importlib.util import decode_source
from tempfile import NamedTemporaryFile
from typing import Any

from msgspec import Struct

from cypherfix_core.masking import can_be_credential, mask
from cypherfix_core.records.findings import Severity
from cypherfix_core.reports.vocabulary.bandit_rules import (
    SEVERITIES,
    Issue,
    covered_lines,
    split_message,
)
from cypherfix_core.weaknesses import Weakness, classify

MAX_BYTES = 2_000_000
DEADLINE_SECONDS = 30.0

_TABLES = ("Dict", "List", "Set", "Tuple")
# Bandit's plug-ins and the filters of `warnings` belong to the whole process.
_LOCK = threading.Lock()


class Hit(Struct, frozen=True):
    """`line` to `end_line` cover the whole call or expression. The texts are masked."""

    rule: str
    weakness: str
    severity: Severity
    line: int
    end_line: int
    code: str  # the text of `line`, stripped
    message: str


class Detection(Struct, frozen=True):
    """A flaw as a recipe sees it. It quotes nothing from the file."""

    weakness: Weakness
    severity: Severity
    description: str
    line: int
    end_line: int
    is_certain: bool  # otherwise it has the flaw's form, but the recipe does not understand it
    related: tuple[tuple[int, int], ...] = ()  # other lines at which scanners report it
    is_file_wide: bool = False  # they may report it at any line, or at none

    def touches(self, line: int, end_line: int) -> bool:
        spans = (self.line, self.end_line), *self.related
        return any(first <= max(line, end_line) and line <= last for first, last in spans)


class FileScan(Struct, frozen=True):
    hits: tuple[Hit, ...] = ()
    error: str | None = None  # why the file was not scanned; no hits then says nothing about it


class UnscannableError(Exception):
    """The message says why, and quotes nothing from the file."""


def can_scan(path: str) -> bool:
    return path.endswith(".py")


def scan_file(path: str, content: bytes) -> FileScan:
    """Runs nothing and reads no settings. `# nosec` comments count, as in Bandit."""
    if not can_scan(path):
        return FileScan(error="not a Python file")
    try:
        issues = find_issues(content)
    except UnscannableError as error:
        return FileScan(error=str(error))
    lines = decode_source(content).split("\n")
    return FileScan(tuple(_hit(issue, lines) for issue in issues))


def _hit(issue: Issue, lines: list[str]) -> Hit:
    message, value = split_message(issue.rule, issue.message)
    known = [value] if value and can_be_credential(value) else []
    return Hit(
        rule=issue.rule,
        weakness=classify("bandit", issue.rule),
        severity=SEVERITIES.get(issue.severity, Severity.MEDIUM),
        line=issue.line,
        end_line=issue.end_line,
        code=mask("".join(lines[issue.line - 1 : issue.line]).strip(), known),
        message=mask(message),
    )


def find_issues(content: bytes, seconds: float = DEADLINE_SECONDS) -> list[Issue]:
    """Bandit's issues, in the order of their lines."""
    if len(content) > MAX_BYTES:
        raise UnscannableError(f"larger than {MAX_BYTES // 1_000_000} MB")
    # Python warns about such things as invalid escapes while it parses, and quotes the line.
    with _LOCK, warnings.catch_warnings(action="ignore"):
        _check_syntax(content)
        results = _run_bandit(content, seconds)
    return sorted(map(_issue, results), key=lambda issue: issue.line)


def _check_syntax(content: bytes) -> None:
    """Bandit would skip such a file too, but not say what is wrong or where."""
    try:
        ast.parse(content)
        decode_source(content)  # the parser lets undecodable bytes through in comments
    except SyntaxError as error:
        place = f" at line {error.lineno}" if error.lineno else ""
        raise UnscannableError(f"syntax error{place}") from None
    except (ValueError, LookupError):
        raise UnscannableError("not text in the encoding that it declares") from None
    except (RecursionError, MemoryError):
        raise UnscannableError("nested too deeply") from None


def _run_bandit(content: bytes, seconds: float) -> Any:
    from bandit.core.config import BanditConfig
    from bandit.core.manager import BanditManager

    # Bandit's log lines quote the source, secrets included.
    logging.getLogger("bandit").setLevel(logging.CRITICAL + 1)
    manager = BanditManager(BanditConfig(), "file")
    manager.b_ts = tests = _BoundedTests(manager.b_ts, seconds)
    with NamedTemporaryFile(suffix=".py") as file:
        file.write(content)
        file.flush()
        manager.discover_files([file.name])
        try:
            manager.run_tests()
        except SystemExit:  # what Bandit makes of Ctrl-C
            raise KeyboardInterrupt from None
    if not manager.files_list:
        late = f"not scanned within {seconds:g} seconds"
        raise UnscannableError(late if tests.is_late() else "Bandit failed on it")
    return manager.get_issue_list()


class _BoundedTests:
    """Bandit's test set, with a deadline that works in any thread: Bandit asks at each node."""

    def __init__(self, tests: Any, seconds: float) -> None:
        from bandit import test_id

        self._tests = tests
        self._table_tests = [test_id("table")(_shorten_long_table)]
        self._deadline = time.monotonic() + seconds

    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def get_tests(self, node_type: str) -> Any:
        if self.is_late():
            raise TimeoutError
        tests = self._tests.get_tests(node_type)
        return tests + self._table_tests if node_type in _TABLES else tests


def _shorten_long_table(context: Any) -> None:
    """For each string, Bandit goes through every line of its parent: minutes for a big table."""
    table = context.node
    if table.end_lineno - table.lineno > 200:
        table.end_lineno = table.lineno


def _issue(result: Any) -> Issue:
    first, last = covered_lines(result.test_id, result.lineno, result.linerange)
    return Issue(result.test_id, result.severity, result.text, first, last, result.cwe.id)
