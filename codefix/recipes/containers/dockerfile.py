"""A Dockerfile as instructions and stages."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from posixpath import dirname

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.rewriting import Rewrite, Source, splices_of
from codefix.recipes.splicing import spliced
from codefix.source.folders import Folder
from cypherfix_core.records.repositories import Tree

_PATH = re.compile(
    r"(^|[/.])(docker|container)file([._-](?!(dockerignore|md|py|go|[jt]s)$)[\w.-]+)?$", re.I
)
_HEREDOC = re.compile(r"(?<!<)<<-?[\"']?([A-Za-z_]\w*)")
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")


class Instruction(Struct, frozen=True):
    name: str  # in upper case
    text: str  # what follows the name, with continued lines joined
    start: int
    line: int
    end_line: int

    @property
    def words(self) -> list[str]:
        """Of the JSON form, or else split at spaces."""
        with suppress(ValueError):
            if isinstance(parsed := json.loads(self.text), list):
                return list(map(str, parsed))
        return self.text.split()


class Stage(Struct, frozen=True):
    image: str  # what it stands on, through any earlier stages
    instructions: tuple[Instruction, ...]  # with those of such stages first
    own: tuple[Instruction, ...]  # from its `FROM` on

    def all(self, *names: str) -> list[Instruction]:
        return [one for one in self.instructions if one.name in names]

    def last(self, name: str) -> Instruction | None:
        return next(reversed(self.all(name)), None)

    @property
    def text(self) -> str:
        return "\n".join(f"{one.name} {one.text}" for one in self.instructions)

    def expanded(self, text: str) -> str:
        return _expanded(text, self.all("ARG", "ENV"))


class Dockerfile(Source[Instruction]):
    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        self.text = self.content.decode(errors="surrogateescape")
        if re.search(r"^#\s*escape\s*=\s*`|\{\{|\{%", self.text.partition("FROM")[0], re.I | re.M):
            raise UnsureError("the Dockerfile is a template, or is for Windows")
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        self.folder = Folder(tree, dirname(path) or ".")
        self.instructions = list(_instructions(self.text))

    @classmethod
    def reads(cls, path: str) -> bool:
        return bool(_PATH.search(path))

    def lines_of(self, place: Instruction) -> tuple[int, int]:
        return place.line, place.end_line

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        return spliced(self.text, splices_of(rewrites)).encode(errors="surrogateescape")

    def stage(self, target: str = "") -> Stage:
        """The one with that name, or the last, which is what a build makes."""
        if target.lower() not in self._stages:
            raise UnsureError(f"{self.path} has no stage {target}".strip())
        return self._stages[target.lower()]

    @cached_property
    def _stages(self) -> dict[str, Stage]:
        starts = [index for index, one in enumerate(self.instructions) if one.name == "FROM"]
        stages: dict[str, Stage] = {}
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            own = tuple(self.instructions[start:end])
            words = [word for word in own[0].text.lower().split() if not word.startswith("--")]
            written = next((word for word in own[0].words if not word.startswith("--")), "?")
            image = _expanded(written, self.instructions[: starts[0]]).lower()
            beneath = stages.get(image) or Stage(image, (), ())
            stages[""] = Stage(beneath.image, beneath.instructions + own, own)
            stages |= dict.fromkeys(words[2:3], stages[""])
        return stages


def _expanded(text: str, settings: Sequence[Instruction]) -> str:
    values: dict[str, str] = {}

    def expand(part: str) -> str:
        return _VARIABLE.sub(lambda found: values.get(found[1] or found[2], found[0])[:200], part)

    for one in settings:
        pairs = re.findall(r"(?<!\S)(\w+)=(\S*)", one.text) or re.findall(r"^(\w+) +(.*)", one.text)
        values.update({name: expand(value.strip("\"'")) for name, value in pairs})
    return expand(text)


def _instructions(text: str) -> Iterator[Instruction]:
    lines = enumerate(re.finditer(r"(?<=\ufeff).*|^(?!\ufeff).*", text, re.MULTILINE), 1)
    for first, opening in lines:
        last, parts = first, [opening[0].strip()]
        if parts[0][:1] in ("", "#"):
            continue
        while parts[-1].endswith("\\") and (following := next(lines, None)):
            last, more = following[0], following[1][0].strip()
            parts += [more] if more[:1] not in ("", "#") else []
        name, rest = [*" ".join(one.removesuffix("\\") for one in parts).split(None, 1), "", ""][:2]
        body = [rest.strip()]
        for ending in _HEREDOC.findall(rest) if name.upper() in ("RUN", "COPY", "ADD") else ():
            while body[-1] != ending and (following := next(lines, None)):
                last = following[0]
                body.append(following[1][0].strip())
        yield Instruction(name.upper(), "\n".join(body), opening.start(), first, last)
