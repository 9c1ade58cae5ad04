"""Reads pip's requirements files, and knows where in the text each thing stands."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import dirname, join, normpath

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement

from codefix.packages.interface import PackageError

Reader = Callable[[str], bytes | None]

_FILE = re.compile(r"(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in)$", re.IGNORECASE)
_LINE_OR_COMMENT = re.compile(r"[^\s#\ufeff](?:\\\r?\n|[^\r\n#]|(?<=\S)#)*|#[^\r\n]*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)", re.DOTALL)
_INCLUDES = {"-r": False, "--requirement": False, "-c": True, "--constraint": True}
_INDEXES = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")
# pip reads the UTF-16 that PowerShell writes for `pip freeze > requirements.txt`.
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Line(Struct, frozen=True):
    """With its continuations, and without its comment."""

    written: str
    start: int

    @property
    def text(self) -> str:
        return " ".join(re.sub(r"\\\r?\n", "", self.written).split())

    @property
    def requirement(self) -> Requirement | None:
        return parse_requirement(self.text.partition(" --")[0])

    @property
    def option(self) -> tuple[str, str]:
        found = _OPTION.fullmatch(self.text)
        return (found[1], found[2].strip("\"'")) if found else ("", "")

    @property
    def names_index(self) -> bool:
        name, value = self.option
        return name in _INDEXES and "://" in value


class Document(Struct, frozen=True):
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


def load(read: Reader, path: str) -> Document:
    if (content := read(path)) is None:
        raise PackageError(f"{path} is absent, a link, kept in LFS or too large to read")
    encoding = _UTF_16.get(content[:2], "utf-8")
    try:
        return Document(path, content.decode(encoding, "surrogateescape"), encoding)
    except UnicodeError:
        raise PackageError(f"{path} is not valid {encoding}") from None


def lines_of(text: str) -> list[Line]:
    found = _LINE_OR_COMMENT.finditer(text)
    return [Line(one[0].rstrip(), one.start()) for one in found if not one[0].startswith("#")]


def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        return None


def includes(document: Document) -> Iterator[tuple[str, bool]]:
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
