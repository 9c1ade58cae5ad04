"""The `syntax` check: no changed file has a new parse error."""

import json
import time
import tomllib
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

import yaml

from codefix.gate.sources import MAX_PARSED_BYTES, text_of
from codefix.source.languages import grammar_for
from cypherfix_core.prose import counted, listed
from cypherfix_core.python_parser import parsing_python
from cypherfix_core.records.changes import Check, Edit, Result

DEADLINE_SECONDS = 30.0

_CHUNK_BYTES = 4096
_LFS_POINTER = b"version https://git-lfs"


def _parse_yaml(content: bytes) -> None:
    """Builds no values, so it knows no tags and expands no aliases."""
    try:
        deque(yaml.parse(content, yaml.CBaseLoader), maxlen=0)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        raise SyntaxError(str(error.problem), ("", line, 0, "")) from None
    except yaml.YAMLError:
        raise SyntaxError("a character that YAML does not allow") from None


# These are stricter than a grammar, which lets bad indentation and a repeated keyword through.
_OWN_PARSERS: dict[str, Callable[[bytes], object]] = {
    ".py": lambda content: compile(content, "<change>", "exec", dont_inherit=True),
    ".json": json.loads,
    ".toml": lambda content: tomllib.loads(text_of(content)),
    **dict.fromkeys((".yaml", ".yml"), _parse_yaml),
}


class _UnparsedError(Exception):
    """The message says why the file could not be judged."""


def check_syntax(edits: Sequence[Edit]) -> Check:
    errors, parsed = [], 0
    unparsed: dict[str, list[str]] = {}  # paths, by reason
    for edit in edits:
        if edit.after is None:
            continue
        try:
            error = _new_error(edit.path, edit.before, edit.after)
        except _UnparsedError as reason:
            unparsed.setdefault(str(reason), []).append(edit.path)
            continue
        parsed += 1
        errors += [f"{edit.path}: {error}"] if error else []
    if errors:
        return Check("syntax", Result.FAILED, listed(errors))
    left = "; ".join(f"{reason} {listed(paths)}" for reason, paths in unparsed.items())
    if not parsed:
        return Check("syntax", Result.SKIPPED, left or "the change only deletes files")
    rest = left and f"; {left}"
    return Check("syntax", Result.PASSED, f"no new parse error in {counted(parsed, 'file')}{rest}")


def _new_error(path: str, before: bytes | None, after: bytes) -> str | None:
    if max(len(before or b""), len(after)) > MAX_PARSED_BYTES:
        raise _UnparsedError("too large to parse:")
    if after.startswith(_LFS_POINTER):
        raise _UnparsedError("kept in LFS:")
    if parse := _OWN_PARSERS.get(PurePosixPath(path).suffix):
        error = _own_error(parse, after)
        # A base that fails too is written for another Python, has comments or is a template.
        if error is None or before is None or _own_error(parse, before) is None:
            return error
    old, new = _error_lines(path, before or b""), _error_lines(path, after)
    if len(new) > len(old):
        return f"parse error at line {next((line for line in new if line not in old), new[0])}"
    return None


def _own_error(parse: Callable[[bytes], object], content: bytes) -> str | None:
    try:
        with parsing_python():
            parse(content)
    except SyntaxError as error:
        return f"{error.msg} at line {error.lineno}" if error.lineno else error.msg
    except ValueError as error:
        return str(error)
    except (RecursionError, MemoryError):
        return "nested too deeply"
    return None


def _error_lines(path: str, content: bytes) -> list[int]:
    grammar = grammar_for(path)
    if grammar is None:
        raise _UnparsedError("no grammar for")
    from tree_sitter import Parser

    deadline = time.monotonic() + DEADLINE_SECONDS
    try:
        tree = Parser(grammar).parse(
            lambda offset, _: content[offset : offset + _CHUNK_BYTES],
            progress_callback=lambda *_: time.monotonic() > deadline,
        )
    except ValueError:
        raise _UnparsedError("too slow to parse:") from None
    lines = []
    stack = [tree.root_node]
    while stack:
        node = stack.pop()
        broken = [child for child in node.children if child.has_error]
        if node.is_error or (node.has_error and not broken):
            lines.append(node.start_point[0] + 1)
        stack += broken
    return sorted(lines)
