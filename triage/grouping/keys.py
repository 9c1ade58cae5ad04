"""What the findings of one remediation have in common."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, Self
from urllib.parse import unquote

from cypherfix_core.records.findings import Finding, Kind

_HOLDERS = ("repository", "image")


class Key(NamedTuple):
    repository: str
    kind: Kind
    subject: tuple[str, ...]

    def __str__(self) -> str:
        parts = (self.repository, self.kind, *self.subject)
        return "|".join([part.replace("%", "%25").replace("|", "%7C") for part in parts])

    @staticmethod
    def is_of_code(text: str) -> bool:
        return text.partition("|")[2].startswith(f"{Kind.CODE}|")

    @classmethod
    def parse(cls, text: str) -> Self:
        repository, kind, *subject = map(unquote, text.split("|"))
        return cls(repository, Kind(kind), tuple(subject))


Grouped = Iterator[tuple[Key, list[Finding]]]  # a key may come more than once


class FileOwner(NamedTuple):
    """Whose files these are: the same path of two owners is two files."""

    repository: str
    holders: tuple[str, ...]  # an image, or a repository that the project does not list

    def key(self, kind: Kind, *subject: str) -> Key:
        return Key(self.repository, kind, self.holders + subject)


def owner_of(finding: Finding) -> FileOwner:
    if finding.repository or not finding.assets:
        return _repository(finding.repository or "")
    holders = {f"{a.type}:{a.name.lower()}" for a in finding.assets if a.type in _HOLDERS}
    return FileOwner("", tuple(sorted(holders)))


@lru_cache(4096)
def _repository(name: str) -> FileOwner:
    return FileOwner(name, ())


def problem_of(finding: Finding) -> str:
    return finding.weakness or f"{finding.tool}:{finding.rule}"
