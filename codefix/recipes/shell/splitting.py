"""Split a command with holes into the words that a POSIX shell would, where that is all it does."""

import ast
import re
from collections.abc import Iterator, Sequence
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
_BUILT_IN = re.compile(
    r"[.:]|alias|bg|builtin|cd|command|declare|eval|exec|exit|export|fg|for|hash|history|if|jobs"
    r"|popd|pushd|read|set|source|time|trap|type|ulimit|umask|unset|wait|while"
    r"|assoc|call|cls|color|copy|del|dir|erase|md|mklink|move|pause|rd|ren|start|title|ver"
    r"|.*\.(bat|cmd)",
    re.IGNORECASE,
)
# Each runs its arguments as a command or as code, so a list would only hide the injection.
_INTERPRETER = re.compile(
    r"(ba|da|z|k|c|tc|fi|a|s|r)?sh|su|sudo|doas|runuser|env|xargs|watch|nohup|nice|timeout|parallel"
    r"|chroot|flock|script|screen|tmux|[gmn]?awk|sed|cmd|powershell|pwsh|osascript|expect|sshpass"
    r"|scp|rsync|adb|sqlite3|busybox|setsid|stdbuf"
)
_TAKES_CODE = re.compile(r"python[\d.]*|perl|ruby|node|php|psql|mysql|mongo|Rscript|hive|lua")
_CODE_FLAGS = {"-c", "-e", "-r", "-m", "--eval", "--command", "--execute"}
_RUNNERS = {"-exec", "-execdir", "-ok", "exec", "sh", "bash", "ssh"}
_SEVERAL = {
    "args",
    "arguments",
    "argv",
    "options",
    "opts",
    "flags",
    "params",
    "parameters",
    "extra",
}
_SEVERAL |= {"cmd", "command", "cmdline", "files", "paths", "packages", "names", "hosts", "list"}
_SEVERAL |= {"pattern", "glob", "wildcard", "switches", "targets", "filenames", "cflags"}


def split(module: Module, pieces: Sequence[Piece]) -> list[Word]:
    found = [spelling.merged(word) for word in _words(module, pieces)]
    if not found:
        raise UnsureError("the command is empty")
    _check_program(module, found)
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
    if strings.is_literal(value) or strings.is_built(value) or is_joined:
        special = (re.search(r"""[\s*?$~'"|<>;&]""", one) for one in texts if isinstance(one, str))
        return any(special) or (strings.is_literal(value) and texts == [""])
    return bool(_SEVERAL.intersection(words(last_name(value))[-1:]))


def _check_program(module: Module, found: list[Word]) -> None:
    match found[0]:
        case [str(path)]:
            program = PurePosixPath(path).name.removesuffix(".exe")
        case [Hole(value)] if module.names.qualified(value) == "sys.executable":
            path = program = "python"
        case _:
            raise UnsureError(
                "the program itself is a value; choose it from a list of allowed ones"
            )
    if "=" in path:
        raise UnsureError("the command sets a variable; pass it with `env=`")
    if _BUILT_IN.fullmatch(path):
        raise UnsureError(f"`{path}` is built into the shell, or needs one; do that in Python")
    fixed = [
        "".join(part if isinstance(part, str) else "\0" for part in word) for word in found[1:]
    ]
    values = [index for index, word in enumerate(fixed) if "\0" in word]
    if not values:
        return
    is_code = values[0] == 0 or any(fixed[index - 1] in _CODE_FLAGS for index in values)
    runs_more = _RUNNERS.intersection(fixed[: values[-1]])
    if _INTERPRETER.fullmatch(program) or runs_more or (_TAKES_CODE.fullmatch(program) and is_code):
        raise UnsureError(f"`{program}` runs its arguments, so a list would not stop the injection")
