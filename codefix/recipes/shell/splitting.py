"""Splits a command into words as a shell would, and checks that they can do without one."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath

from codefix.recipes.interface import UnsureError
from codefix.recipes.python import spelling, strings
from codefix.recipes.python.evidence import sources
from codefix.recipes.python.module import Module
from codefix.recipes.python.names import last_name, words
from codefix.recipes.python.strings import Char, Hole, Piece

Word = list[str | Hole]

_FEATURES = {
    **dict.fromkeys("|", "a pipe"),
    **dict.fromkeys("<>", "redirection"),
    **dict.fromkeys("&;()\n", "several commands, or the background"),
    **dict.fromkeys("*?[{", "a wildcard"),
    **dict.fromkeys("$`~", "a variable or a substitution"),
    **dict.fromkeys("#!", "a comment or a negation"),
    **dict.fromkeys("\\", "a backslash, as an escape or in a Windows path"),
}
# The last word in the name of a value that holds several arguments.
_SEVERAL = {"args", "arguments", "argv", "options", "opts", "flags", "params", "parameters"}

STANDARD_PROGRAMS = re.compile(
    r"cat|chmod|cp|date|df|du|echo|grep|id|ls|mkdir|mv|printf|pwd|rm|sleep|sync|touch|true|uname"
    r"|whoami"
)

_BUILT_IN = re.compile(
    r"[.:]|alias|bg|builtin|cd|command|declare|eval|exec|exit|export|fg|for|hash|history|if|jobs"
    r"|popd|pushd|read|set|source|time|trap|type|ulimit|umask|unset|wait|while"
    r"|assoc|call|cls|color|copy|del|dir|erase|md|mklink|move|pause|rd|ren|start|title|ver"
    r"|.*\.(bat|cmd)",
    re.IGNORECASE,
)
# Each runs what follows it as a command or as code, so a list would only hide the injection.
_RUNNER = re.compile(
    r"(ba|da|z|k|c|tc|fi|a|s|r)?sh|su|sudo|doas|pkexec|runuser|env|xargs|watch|nohup|(io)?nice"
    r"|timeout|parallel|chroot|flock|script|screen|tmux|busybox|setsid|stdbuf|taskset|unshare"
    r"|nsenter|[ls]trace|gdb|valgrind|.*-run|mpirun|mpiexec|srun|npx|uvx|make|[gmn]?awk|sed|vim?"
    r"|cmd|powershell|pwsh|osascript|expect|sshpass|scp|rsync|adb"
    r"|sqlite3|psql|mysql|mariadb|mongo(sh)?|redis-cli|sqlcmd|sqlplus|hive"
    r"|-exec(dir)?|-ok|exec|eval|run"
)
# Once one of these has its script, what follows is that script's data.
_LANGUAGE = re.compile(r"(python|pypy|perl|ruby|php|lua)[\d.]*|node(js)?|deno|bun|R(script)?")
_SCRIPT = re.compile(r"[\w./][\w./-]*\.\w+")
_VALUE = "\0"
_SEVERAL |= {"cmd", "command", "cmdline", "files", "paths", "packages", "names", "hosts", "list"}
_SEVERAL |= {"pattern", "glob", "wildcard", "switches", "targets", "filenames", "cflags", "extra"}


def split(module: Module, pieces: Sequence[Piece]) -> list[Word]:
    found = [spelling.merged(word) for word in _words(module, pieces)]
    if not found:
        raise UnsureError("the command is empty")
    return found


def _words(module: Module, pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    word: list[Piece] | None = None
    quote = ""
    for piece in _trimmed(pieces):
        if isinstance(piece, Hole):
            word = [*(word or []), _value(module, piece, is_quoted=bool(quote))]
        elif piece.value in ("'", '"') and quote in ("", piece.value):
            quote, word = "" if quote else piece.value, word or []
        elif not quote and piece.value in " \t":
            if word is not None:
                yield word
            word = None
        else:
            _check_is_plain(piece.value, quote, starts_word=word is None)
            word = [*(word or []), piece]
    if quote:
        raise UnsureError("the command's quoting is unbalanced")
    if word is not None:
        yield word


def _trimmed(pieces: Sequence[Piece]) -> list[Piece]:
    kept = [piece for piece in pieces if isinstance(piece, Hole) or piece.value]
    for edge in (0, -1):
        while kept and isinstance(char := kept[edge], Char) and char.value in " \t\n":
            del kept[edge]
    return kept


def _check_is_plain(char: str, quote: str, *, starts_word: bool) -> None:
    if quote == "'" or (quote and char not in "$`\\") or (char in "#~!" and not starts_word):
        return
    if char in _FEATURES:
        raise UnsureError(f"the command needs the shell for {_FEATURES[char]}; do that in Python")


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


def check_program(module: Module, words: Sequence[Word]) -> None:
    """Raises `UnsureError` unless these words do without a shell, and run none of their values."""
    program = _program(module, words[0])
    if "=" in program:
        raise UnsureError("the command sets a variable; pass it with `env=`")
    if _BUILT_IN.fullmatch(program):
        raise UnsureError(f"`{program}` is built into the shell, or needs one; do that in Python")
    texts = [program, *map(_text, words[1:])]
    last_value = max((index for index, text in enumerate(texts) if _VALUE in text), default=0)
    # Not only the first word can be a program: `docker run image sh -c ...` has two.
    for text, following in pairwise(texts[: last_value + 1]):
        name = PurePosixPath(text).name.removesuffix(".exe")
        lacks_script = _LANGUAGE.fullmatch(name) and not _SCRIPT.fullmatch(following)
        if lacks_script or _RUNNER.fullmatch(name):
            raise UnsureError(
                f"with `{name}` the command runs its arguments, "
                "so a list would not stop the injection"
            )


def _program(module: Module, word: Word) -> str:
    match word:
        case [str(path)]:
            return path
        case [Hole(value)] if module.names.qualified(value) == "sys.executable":
            return "python"
    raise UnsureError("the program itself is a value; choose it from a list of allowed ones")


def _text(word: Word) -> str:
    return "".join(part if isinstance(part, str) else _VALUE for part in word)
