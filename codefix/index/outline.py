"""What the index keeps of one file: the names that it defines, and those that it uses."""

import re

from msgspec import Struct

# These give a scope to what follows or lies in them. Their name is defined somewhere else.
SCOPES = frozenset({"package", "impl", "extension"})
VALUES = frozenset({"variable", "field", "constant"})

LINE_BREAK = b"\0"

_SEPARATOR = re.compile(r"::|->|[.\\/:]|(?<=\w)#|\s+")
_ARGUMENTS = re.compile(r"(?<=\w)[<\[(].*?(?:[>\])](?=::|\.)|$)", re.DOTALL)
_FILLERS = frozenset({"", "prototype", "this", "self", "exports"})
_WORD_BYTES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or byte in b"_\0" else ord(" ") for byte in range(256)
)


class Definition(Struct, frozen=True, array_like=True, gc=False):
    name: str
    kind: str
    scope: tuple[str, ...]  # outermost first
    line: int
    last_line: int
    parent: int | None  # the position, among the file's definitions, of the one around this
    is_minor: bool  # a field, or another value on an indented line

    @property
    def qualified(self) -> str:
        return ".".join((*self.scope, self.name))


class Outline(Struct, frozen=True, array_like=True, tag=True):
    definitions: tuple[Definition, ...]
    words: bytes  # the code less comments, strings and defined names, with a space around each
    uses: dict[str, int]

    def lines_using(self, name: str) -> list[int]:
        words = words_of(name.encode())
        if words[0].decode() not in self.uses:
            return []
        lines, line = set(), 1
        for before in self.words.split(b" %s " % b" ".join(words))[:-1]:
            line += before.count(LINE_BREAK)
            lines.add(line)
        return sorted(lines)


class Unparsed(Struct, frozen=True, array_like=True, tag=True):
    reason: str


Parsed = Outline | Unparsed


def words_of(code: bytes) -> list[bytes]:
    return code.replace(b"\n", b" %s " % LINE_BREAK).translate(_WORD_BYTES).split()


def parts_of(symbol: str) -> list[str]:
    """A name and its qualifiers, in any language's spelling: `Box<T>::get()` is Box and get."""
    if symbol.isidentifier():
        return [symbol]
    plain = _ARGUMENTS.sub("", symbol.removeprefix("module.exports."))
    *scope, name = (part.lstrip("*&") for part in _SEPARATOR.split(plain.strip()))
    return [*(part for part in scope if part not in _FILLERS), name]
