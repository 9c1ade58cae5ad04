"""A repository that does not change while recipes read it, so that their work can be shared."""

import re
from collections.abc import Callable, Collection
from functools import cache, cached_property, lru_cache
from typing import Any, Self, TypeVar, cast

from cypherfix_core.file_roles import is_shipped
from cypherfix_core.records.repositories import Tree

_FILES_KEPT = 4096
_SOURCES_KEPT = 64

T = TypeVar("T")


class Snapshot:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._read = lru_cache(_FILES_KEPT)(tree.read)
        self._parse = lru_cache(_SOURCES_KEPT)(lambda kind, path: kind(path, self))
        self.matching = cache(self._matching)

    @classmethod
    def of(cls, tree: Tree) -> Self:
        return tree if isinstance(tree, cls) else cls(tree)

    @cached_property
    def paths(self) -> Collection[str]:
        return self._tree.paths

    @property
    def misnamed(self) -> Collection[str]:
        return self._tree.misnamed

    def read(self, path: str) -> bytes | None:
        return self._read(path)

    def parsed(self, kind: Callable[[str, Tree], T], path: str) -> T:
        return cast(T, self._parse(cast(Any, kind), path))

    @cached_property
    def _shipped(self) -> list[str]:
        return sorted(filter(is_shipped, self.paths))

    def _matching(self, pattern: str, wanted: tuple[str, ...] | Callable[[str], bool]) -> list[str]:
        """The shipped files that match, of those with these suffixes or passing this test."""
        regex = re.compile(pattern.encode(), re.MULTILINE)
        paths = (
            path
            for path in self._shipped
            if (wanted(path) if callable(wanted) else path.endswith(wanted))
        )
        return [path for path in paths if regex.search(self.read(path) or b"")]
