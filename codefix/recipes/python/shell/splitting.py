"""Splits a Python command into words, and checks its values."""

import ast
import re
from collections.abc import Sequence

from codefix.recipes import shell_commands
from codefix.recipes.interface import UnsureError
from codefix.recipes.python import strings
from codefix.recipes.python.evidence import sources
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name, words
from codefix.recipes.python.strings import Hole, Piece

Word = list[str | Hole]

# The last word in the name of a value that holds several arguments.
_SEVERAL = {"args", "arguments", "argv", "options", "opts", "flags", "params", "parameters"}

_SEVERAL |= {"cmd", "command", "cmdline", "files", "paths", "packages", "names", "hosts", "list"}
_SEVERAL |= {"pattern", "glob", "wildcard", "switches", "targets", "filenames", "cflags", "extra"}


def split(module: Module, pieces: Sequence[Piece]) -> tuple[list[Word], bool]:
    parts = strings.parts(pieces)
    first = parts[0] if parts else ""
    is_python = isinstance(first, Hole) and module.names.qualified(first.value) == "sys.executable"
    command = shell_commands.split(["python", *parts[1:]] if is_python else parts)
    found: list[Word] = [
        [
            one
            if isinstance(one, str)
            else _value(module, one, is_quoted=one not in command.unquoted)
            for one in word
        ]
        for word in command.words
    ]
    return [[first], *found[1:]] if is_python else found, command.is_standard


def _value(module: Module, hole: Hole, *, is_quoted: bool) -> Hole:
    """The hole as one argument, without the quoting that only a shell would remove."""
    match hole.value:
        case ast.Call(function, [inner], []) if not is_quoted:
            if module.names.qualified(function) in ("shlex.quote", "pipes.quote"):
                code = hole.code.partition("(")[2][:-1].strip().removesuffix(",")
                return Hole(inner, code, is_text=True)
    for value in sources(module.names, hole.value):
        called = (last_name(one) for one in ast.walk(value) if isinstance(one, ast.Call | ast.Name))
        if {"quote", "quoted", "escape", "escaped"}.intersection(words(" ".join(called))):
            raise UnsureError(f"`{hole.code}` is quoted for the shell elsewhere; remove that too")
        if not is_quoted and _may_be_several(module, value):
            raise UnsureError(
                f"`{hole.code}` may hold several arguments, or none; pass it as a list"
            )
    return hole


def _may_be_several(module: Module, value: ast.expr) -> bool:
    texts = [one.value for one in ast.walk(value) if isinstance(one, ast.Constant)]
    is_joined = isinstance(value, ast.Call) and last_name(value) == "join"
    is_assembled = is_joined or isinstance(value, ast.BinOp) or strings.is_built(value)
    if is_assembled or strings.is_literal(value):
        special = (re.search(r"""[\s*?$~'"|<>;&]""", one) for one in texts if isinstance(one, str))
        return any(special) or (strings.is_literal(value) and texts == [""])
    return bool(_SEVERAL.intersection(words(last_name(value))[-1:]))
