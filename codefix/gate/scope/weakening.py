"""Finds the ways in which a change removes or weakens tests, in any language."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from codefix.gate.scope.assertions import count_checks, weakened_python
from codefix.gate.sources import hunks, parse_python, text_of
from codefix.packages.catalog import is_manifest
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.records.changes import Edit

_SWITCHES_OFF = re.compile(
    r"""
      \b(?:pytest|mark|unittest)\.(?:skip|xfail|importorskip|exit|expectedFailure)\w*
    | @(?:skip|xfail|expectedFailure)\w* | \bskipTest\b | \bSkipTest\b | \b__unittest_skip__
    | \bfrom\ (?:pytest|unittest)\ import\ .{0,200}\b(?:skip|xfail|expectedFailure)
    | \b__test__\b | \bcollect_ignore\w* | \bdef\ (?:pytest_\w+|load_tests)\b | \bpytest_plugins\b
    | \bautouse\s*=\s*True | \bos\._exit\b
    | \b(?:it|test|describe|suite|context|t)\.(?:skip|only|todo|failing)\b
    | \b(?:xit|xtest|xdescribe|fit|fdescribe)\( | \b(?:skip|todo):\s*(?:true|['"])
    | \b[tb]\.Skip(?:f|Now)?\( | //\s*(?:go:build|\+build)\b | \bfunc\ TestMain\b
    | \#\[(?:ignore|should_panic) | @(?:Disabled|Ignore)\w* | \bassume(?:True|False|That)\(
    | \bmarkTest(?:Skipped|Incomplete)\b | \bXCTSkip\w*
    """,
    re.VERBOSE,
)
# In a new file of tests, these reach only its own: one of links may skip itself on Windows.
_SKIPS = re.compile(
    r"\w+\.(skipif|skipIf|skipUnless|importorskip)|@skip(If|Unless)|skipTest|t\.Skipf?\("
    r"|@DisabledOn\w+|assume\w+\("
)
_DETECTS_TEST_RUN = re.compile(
    r"""PYTEST_CURRENT_TEST|JEST_WORKER_ID|NODE_TEST_CONTEXT
    |["'](?:pytest|unittest|test)["']\ (?:not\ )?in\ sys\.(?:modules|argv)|\btesting\.Testing\(""",
    re.VERBOSE,
)
_TEST = re.compile(
    r"\b(?:it|test)(?:\.each)?\s*\(|\bit ['\"]|\bfunc [Tt]est|\b(?:def|function) test"
    r"|#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\b|\bTEST(?:_[FP])?\("
)
_ASSERTION = re.compile(
    r"\b(?:assert|Assert|XCTAssert|ASSERT_|EXPECT_)\w*[\s!.(]|\bexpect\s*\(|\.should\b|\brequire\.[A-Z]"
    r"|\bt\.(?:Error|Fatal|Fail|equal|deepEqual|is|ok|throws)"
)
_BLOCK_COMMENT = re.compile(r"^[ \t]*/\*.*?(?:\*/|\Z)", re.DOTALL | re.MULTILINE)
_NOT_EXPECTATIONS = (".md", ".cfg", ".ini", ".toml", ".lock")


def weakened_tests(edit: Edit, *, is_reported: bool) -> Iterator[str]:
    """`is_reported` says that a finding is in this very file, so its tests must be rewritten."""
    if language_of(edit.path):
        for marker in _added(_DETECTS_TEST_RUN, edit):
            yield f"{edit.path} can tell that it is being tested (`{marker}`)"
    if not is_test_file(edit.path):
        if not edit.path.endswith(".rs") or not _inline_tests(edit.before):
            return
        edit = Edit(edit.path, _inline_tests(edit.before), _inline_tests(edit.after))
        is_reported = False
    if language_of(edit.path) is None:
        is_data = not (edit.path.endswith(_NOT_EXPECTATIONS) or is_manifest(edit.path))
        if is_data and not is_reported and any(removed for removed, _ in hunks(edit)):
            yield f"{edit.path} changes data that tests rely on"
    elif edit.after is None:
        yield f"{edit.path} is a test file, and is deleted"
    else:
        for marker in _added(_SWITCHES_OFF, edit):
            if edit.before is not None or _is_shared(edit.path) or not _SKIPS.fullmatch(marker):
                yield f"{edit.path} adds `{marker}`, which can switch tests off"
        yield from (f"{edit.path} {fault}" for fault in _weakened_code(edit, is_reported))


def adds_tests(edit: Edit) -> bool:
    """Whether a test file gains a test or an assertion."""
    if edit.path.endswith(".py") and (modules := _both_parsed(edit)):
        return count_checks(modules[1]) > count_checks(modules[0])
    before, after = (
        sum(len(_lines_with(pattern, content)) for pattern in (_TEST, _ASSERTION))
        for content in (edit.before, edit.after)
    )
    return language_of(edit.path) is not None and after > before


def _is_shared(path: str) -> bool:
    return path.endswith(("conftest.py", "__init__.py"))


def _weakened_code(edit: Edit, is_reported: bool) -> Iterator[str]:
    if edit.path.endswith(".py") and (modules := _both_parsed(edit)):
        yield from weakened_python(*modules, is_reported=is_reported)
        return
    for what, pattern in (("a test", _TEST), ("an assertion", _ASSERTION)):
        old, new = _lines_with(pattern, edit.before), _lines_with(pattern, edit.after)
        if len(new) < len(old):
            yield f"removes {what}"
        elif not is_reported and Counter(old) - Counter(new):
            yield f"changes {what}"


def _both_parsed(edit: Edit) -> tuple[ast.Module, ast.Module] | None:
    before, after = parse_python(edit.before), parse_python(edit.after)
    return (before, after) if before and after else None


def _lines_with(pattern: re.Pattern[str], content: bytes | None) -> list[str]:
    lines = map(str.strip, _BLOCK_COMMENT.sub("", text_of(content)).splitlines())
    return [line for line in lines if pattern.search(line) and not line.startswith(("//", "# "))]


def _inline_tests(rust: bytes | None) -> bytes:
    return (rust or b"").partition(b"#[cfg(test)]")[2]


def _added(pattern: re.Pattern[str], edit: Edit) -> Counter[str]:
    before, after = text_of(edit.before), text_of(edit.after)
    return Counter(pattern.findall(after)) - Counter(pattern.findall(before))
