"""Loads pip's requirements files, and follows their includes."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import dirname, join, normpath

from msgspec import Struct

from codefix.packages.interface import PackageError
from cypherfix_core.lockfiles.requirements import lines_of

Reader = Callable[[str], bytes | None]

_FILE = re.compile(r"(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)$", re.IGNORECASE)
_INCLUDES = {"-r": False, "--requirement": False, "-c": True, "--constraint": True}
# pip reads the UTF-16 that PowerShell writes for `pip freeze > requirements.txt`.
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class TextFile(Struct, frozen=True):
    """A text file that can be written back with no other byte changed."""

    path: str
    text: str
    encoding: str

    def encode(self, text: str) -> bytes:
        return text.encode(self.encoding, "surrogateescape")

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def beside(self, name: str) -> str:
        return normpath(join(dirname(self.path), name))


def is_requirements_file(path: str) -> bool:
    return bool(_FILE.search(path))


def load(read: Reader, path: str) -> TextFile:
    if (content := read(path)) is None:
        raise PackageError(f"{path} is absent, a link, kept in LFS or too large to read")
    encoding = _UTF_16.get(content[:2], "utf-8")
    try:
        return TextFile(path, content.decode(encoding, "surrogateescape"), encoding)
    except UnicodeError:
        raise PackageError(f"{path} is not valid {encoding}") from None


def includes(document: TextFile) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it only constrains."""
    for name, value in (line.option for line in lines_of(document.text)):
        if name in _INCLUDES and "://" not in value:
            yield document.beside(value), _INCLUDES[name]


def reachable(starts: Iterable[str], onward: Callable[[str], Iterable[str]]) -> list[str]:
    """The starts, and all that they lead to."""
    found = list(dict.fromkeys(starts))
    for one in found:
        found.extend(other for other in dict.fromkeys(onward(one)) if other not in found)
    return found
