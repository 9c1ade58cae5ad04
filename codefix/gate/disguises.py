"""Spellings of a weakness on which Bandit is silent, and behind which a change could hide it."""

import ast
import re
from collections.abc import Iterator

from cypherfix_core.records.findings import Severity
from cypherfix_core.reports.scan import Hit
from cypherfix_core.weaknesses import Weakness

_SHELL = re.compile(r"(.*/)?((ba|da|z|k)?sh|cmd(\.exe)?)")
_COMMAND_OPTION = re.compile(r"-[a-z]*c|/[cC]")


def disguises_in(module: ast.Module) -> Iterator[Hit]:
    for node in ast.walk(module):
        match node:
            case (
                ast.Attribute(attr="unsafe_load" | "unsafe_load_all")
                | ast.alias(name="unsafe_load" | "unsafe_load_all")
            ):
                yield _hit(Weakness.UNSAFE_YAML, node.lineno, "unsafe_load builds any object")
            case ast.List() | ast.Tuple() if _starts_a_shell(node.elts):
                yield _hit(Weakness.SHELL_INJECTION, node.lineno, "a shell runs computed text")


def _starts_a_shell(arguments: list[ast.expr]) -> bool:
    match arguments:
        case [ast.Constant(str(program)), ast.Constant(str(option)), script, *_]:
            is_shell = _SHELL.fullmatch(program) and _COMMAND_OPTION.fullmatch(option)
            return bool(is_shell) and not isinstance(script, ast.Constant)
    return False


def _hit(weakness: Weakness, line: int, message: str) -> Hit:
    return Hit(weakness, weakness, Severity.HIGH, line, line, "", message)
