"""Reads go.mod and go.work."""

import re
from collections.abc import Iterator

from msgspec import Struct

_TOKEN = re.compile(r'//.*|"([^"]*)"|`([^`]*)`|(=>|[()]|(?:(?!//|=>)[^\s()])+)')
_LANGUAGE = re.compile(r"1\.(\d{1,9})")
_FIRST_TO_LIST_EVERY_MODULE = 17


class Replacement(Struct, frozen=True):
    old: str
    old_version: str  # empty for every version
    new: str
    new_version: str  # empty for a folder


class GoMod:
    """Or a go.work, which has the same syntax."""

    def __init__(self, text: str) -> None:
        self._directives = list(_directives(text))
        self.language = "".join(self.single("go")[:1])
        self.toolchain = "".join(self.single("toolchain")[:1])
        self.requirements = {line[0]: line[1] for line in self._lines("require") if len(line) == 2}
        self.replacements = list(filter(None, map(_replacement, self._lines("replace"))))

    @property
    def lists_every_module(self) -> bool:
        """That its packages and their tests are built from."""
        minor = _LANGUAGE.match(self.language)
        return minor is not None and int(minor[1]) >= _FIRST_TO_LIST_EVERY_MODULE

    def replacement_of(self, path: str) -> Replacement | None:
        if path not in self.requirements and self.lists_every_module:
            return None
        by_version = {one.old_version: one for one in self.replacements if one.old == path}
        return by_version.get(self.requirements.get(path, "")) or by_version.get("")

    def built(self) -> list[tuple[str, str]]:
        """The modules that it names, with their versions, after replacement."""
        named = dict.fromkeys([*self.requirements, *(one.old for one in self.replacements)])
        return [
            (other.new, other.new_version) if other else (path, self.requirements[path])
            for path in named
            if (other := self.replacement_of(path)) or path in self.requirements
        ]

    def line_of(self, path: str, version: str) -> int:
        """Where a module that it names is required, or put in the place of another."""
        ends = (["require", path, version], ["=>", path, version])
        return next((number for number, line in self._directives if line[-3:] in ends), 1)

    def single(self, verb: str) -> list[str]:
        """The arguments of a directive that takes one."""
        return [line[0] for line in self._lines(verb) if line]

    def _lines(self, verb: str) -> list[list[str]]:
        return [line[1:] for _, line in self._directives if line[0] == verb]


def _directives(text: str) -> Iterator[tuple[int, list[str]]]:
    block: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        words = list(filter(None, map("".join, _TOKEN.findall(line))))
        if words[-1:] == ["("]:
            block = words[:-1]
        elif words == [")"]:
            block = []
        elif words and words[-1] != ")":
            yield number, block + words


def _replacement(words: list[str]) -> Replacement | None:
    if "=>" not in words[1:-1]:
        return None
    arrow = words.index("=>", 1)
    return Replacement(
        words[0], "".join(words[1:arrow]), words[arrow + 1], "".join(words[arrow + 2 :])
    )
