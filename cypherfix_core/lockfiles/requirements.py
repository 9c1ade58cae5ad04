"""Reads the lines of pip's requirements files, each with its place in the text."""

import re

from msgspec import Struct
from packaging.requirements import InvalidRequirement, Requirement

_LINE_OR_COMMENT = re.compile(r"[^\s#\ufeff](?:\\\r?\n|[^\r\n#]|(?<=\S)#)*|#[^\r\n]*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)", re.DOTALL)
_INDEXES = ("-i", "--index-url", "--extra-index-url", "-f", "--find-links")


class Line(Struct, frozen=True):
    """With its continuations, and without its comment."""

    written: str
    start: int

    @property
    def text(self) -> str:
        return " ".join(re.sub(r"\\(?:\r?\n|\Z)", "", self.written).split())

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


def lines_of(text: str) -> list[Line]:
    found = _LINE_OR_COMMENT.finditer(text)
    return [Line(one[0].rstrip(), one.start()) for one in found if not one[0].startswith("#")]


def parse_requirement(text: str) -> Requirement | None:
    try:
        return Requirement(text.strip())
    except InvalidRequirement:
        return None
