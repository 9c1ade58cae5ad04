"""A Python file as text and syntax tree, changed by splicing so that all other bytes stay."""

import ast
import io
import re
import tokenize
from collections.abc import Iterable
from itertools import accumulate

from codefix.recipes.interface import UnsureError
from codefix.recipes.splicing import Splice as Splice
from codefix.recipes.splicing import spliced
from cypherfix_core.python_parser import parsing_python

Node = ast.expr | ast.stmt | ast.keyword | ast.alias

# Not `str.splitlines`, which also breaks at form feeds and other characters that Python does not.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def parse(text: str) -> ast.Module:
    with parsing_python():
        return ast.parse(text)


def parse_expression(text: str) -> ast.expr:
    with parsing_python():
        return ast.parse(f"({text}\n)", mode="eval").body


class SourceFile:
    def __init__(self, content: bytes) -> None:
        try:
            self._encoding, _ = tokenize.detect_encoding(iter(content.splitlines(True)).__next__)
            self.text = content.decode(self._encoding)
            self.root = parse(self.text)
        except (SyntaxError, ValueError, LookupError) as error:
            raise UnsureError(f"the file does not parse as Python 3: {error}") from None
        if self.text.encode(self._encoding) != content:
            raise UnsureError(f"saving the file as {self._encoding} would change other bytes")
        self.lines: list[str] = _LINE.findall(self.text)
        self._starts = [0, *accumulate(map(len, self.lines))]

    def start(self, node: Node) -> int:
        return self._offset(node.lineno, node.col_offset)

    def end(self, node: Node) -> int:
        return self._offset(last_line(node), node.end_col_offset or 0)

    def line_start(self, line: int) -> int:
        return self._starts[line - 1]

    def of(self, node: Node) -> str:
        return self.text[self.start(node) : self.end(node)]

    def before(self, node: Node) -> str:
        """What stands ahead of a node on its first line."""
        return self.text[self.line_start(node.lineno) : self.start(node)]

    def after(self, node: Node) -> str:
        """What follows a node on its last line, with the line's ending."""
        return self.text[self.end(node) : self.line_start(last_line(node) + 1)]

    def newline(self, line: int) -> str:
        """The ending of that line, or of the nearest above that has one."""
        for text in reversed(self.lines[max(line - 2, 0) : line]):
            if ending := text[len(text.rstrip("\r\n")) :]:
                return ending
        return "\n"

    def has_own_lines(self, node: Node) -> bool:
        rest = self.after(node).strip()
        return not self.before(node).strip() and (not rest or rest.startswith("#"))

    def has_comment(self, node: ast.expr) -> bool:
        tokens = tokenize.generate_tokens(io.StringIO(f"({self.of(node)})", newline=None).readline)
        return any(token.type == tokenize.COMMENT for token in tokens)

    def replace(self, node: Node, text: str) -> Splice:
        return Splice(self.start(node), self.end(node), text)

    def line_after(self, statement: ast.stmt, text: str) -> Splice:
        """Add a statement below another, at its indentation."""
        if not self.has_own_lines(statement):
            raise UnsureError("the statement shares its line; put it on a line of its own")
        at = self.end(statement) + len(self.after(statement).rstrip("\r\n"))
        return Splice(at, at, self.newline(last_line(statement)) + self.before(statement) + text)

    def apply(self, splices: Iterable[Splice]) -> bytes:
        text = spliced(self.text, splices)
        try:
            parse(text)
            return text.encode(self._encoding)
        except (SyntaxError, ValueError):
            raise UnsureError("the layout of this code cannot be rewritten safely") from None

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        if not text.isascii():  # the tree counts columns in bytes of UTF-8
            column = len(text.encode()[:column].decode())
        return self.line_start(line) + column


def last_line(node: Node) -> int:
    return node.end_lineno or node.lineno


def begins(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def ends(node: Node) -> tuple[int, int]:
    return last_line(node), node.end_col_offset or 0
