"""Splits a command built in any language into words, if they can do without a shell."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Generic

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.parts import V, Value, characters, merged

DASH_NOTE = "A value that starts with `-` can still be read as an option."

_FEATURES = {
    **dict.fromkeys("|", "a pipe"),
    **dict.fromkeys("<>", "redirection"),
    **dict.fromkeys("&;()\n", "several commands, or the background"),
    **dict.fromkeys("*?[{", "a wildcard"),
    **dict.fromkeys("$`~", "a variable or a substitution"),
    **dict.fromkeys("#!", "a comment or a negation"),
    **dict.fromkeys("\\", "a backslash, as an escape or in a Windows path"),
}
_STANDARD = re.compile(
    r"cat|chmod|cp|date|df|du|echo|grep|id|ls|mkdir|mv|printf|pwd|rm|sleep|sync|touch|true|uname"
    r"|whoami|wc|head|tail|sort|uniq|cut|tr|stat|ln|ps|kill|chown|diff|find|tar|gzip|python3"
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


class Command(Struct, Generic[V], frozen=True):
    words: list[list[str | V]]
    unquoted: list[V]  # the values that the shell splits at spaces, and expands

    @property
    def program(self) -> str:
        return _text(self.words[0])

    @property
    def values(self) -> list[V]:
        return [part for word in self.words for part in word if not isinstance(part, str)]

    @property
    def is_standard(self) -> bool:
        """Whether every system has the program, so that it cannot be missing."""
        return bool(_STANDARD.fullmatch(self.program))


def split(parts: Sequence[str | V]) -> Command[V]:
    """Raises `UnsureError` unless the words do without a shell, and run none of their values."""
    words, unquoted = list[list[str | V]](), list[V]()
    quote, starts_word = "", True
    for unit in _trimmed(characters(parts)):
        if not quote and unit in (" ", "\t"):
            starts_word = True
            continue
        if starts_word:
            words.append([])
        if not isinstance(unit, str):
            words[-1].append(unit)
            unquoted += [] if quote else [unit]
        elif unit in "'\"" and quote in ("", unit):
            quote = "" if quote else unit
        else:
            _check_is_plain(unit, quote, starts_word=starts_word)
            words[-1].append(unit)
        starts_word = False
    if quote:
        raise UnsureError("the command's quoting is unbalanced")
    if not words:
        raise UnsureError("the command is empty")
    _check_programs([_text(word) for word in words])
    return Command([merged(word) for word in words], unquoted)


def check_text(value: Value, text: str, *, is_quoted: bool) -> None:
    """Raises `UnsureError` if the shell would change this text, which the value is seen to hold."""
    special = r"""[$`\\'"]""" if is_quoted else r"""[$`\\'"\s*?[|<>;&]|^~|^$|\{.*,.*\}"""
    if re.search(special, text):
        raise UnsureError(
            f"`{value.code}` may hold `{text[:40]}`, which the shell expands, or splits into "
            "several arguments or none"
        )


def _trimmed(units: list[str | V]) -> list[str | V]:
    kept = [index for index, unit in enumerate(units) if unit not in (" ", "\t", "\n")]
    return units[kept[0] : kept[-1] + 1] if kept else []


def _check_is_plain(char: str, quote: str, *, starts_word: bool) -> None:
    if quote == "'" or (quote and char not in "$`\\") or (char in "#~!" and not starts_word):
        return
    if char in _FEATURES:
        raise UnsureError(f"the command needs the shell for {_FEATURES[char]}; do that in code")


def _check_programs(texts: list[str]) -> None:
    program = texts[0]
    if _VALUE in program:
        raise UnsureError("the program itself is a value; choose it from a list of allowed ones")
    if "=" in program:
        raise UnsureError("the command sets a variable; pass it in the environment")
    if _BUILT_IN.fullmatch(program):
        raise UnsureError(f"`{program}` is built into the shell, or needs one; do that in code")
    if program == "echo" and re.fullmatch(r"-(?!n$).*", "".join(texts[1:2])):
        raise UnsureError("the shell's `echo` reads its options unlike the program; print in code")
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


def _text(word: Sequence[str | Value]) -> str:
    return "".join(part if isinstance(part, str) else _VALUE for part in word)
