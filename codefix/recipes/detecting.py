"""Runs the recipes as detectors, for the built-in scan and for `rescan`."""

import re
from collections.abc import Iterable

from codefix.recipes.catalog import RECIPES
from codefix.recipes.interface import Recipe, UnsureError
from codefix.recipes.snapshot import Snapshot
from codefix.source.generated import is_generated
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_shipped
from cypherfix_core.records.repositories import Tree
from cypherfix_core.reports.scan import Detection, UnscannableError

_DISMISSAL = re.compile(
    rb"(?:#|//|/\*).{0,40}?\b(?:nosec|nosem(?:grep)?|nosonar|nolint:[\w,]*gosec|zizmor: ?ignore"
    rb"|trivy:ignore|checkov:skip)\b",
    re.IGNORECASE,
)
_COMMENT_LINE = re.compile(rb"\s*(?:#|//|/\*)")


class Detectors:
    def __init__(self, tree: Tree) -> None:
        self._tree = Snapshot(tree)

    def reads(self, path: str) -> bool:
        return is_shipped(path) and bool(_recipes_for(path)) and not self._is_in_chart(path)

    def is_program(self, path: str) -> bool:
        return bool(language_of(path))

    def scan(self, path: str) -> list[Detection]:
        content = self._tree.read(path)
        if content is None:
            raise UnscannableError("kept in LFS or too large")
        if is_generated(content) or not (found := self.detect(path)):
            return []
        lines = content.split(b"\n")
        return [one for one in found if not _is_dismissed(one, lines)]

    def detect(self, path: str) -> list[Detection]:
        """All that the recipes see in a file, whatever it is for and whatever its comments say."""
        try:
            found = [
                one for recipe in _recipes_for(path) for one in recipe.detect(path, self._tree)
            ]
        except UnsureError as reason:
            raise UnscannableError(str(reason)) from None
        except Exception as error:  # one odd file must not cost the findings of all others
            raise UnscannableError(f"a detector failed on it: {type(error).__name__}") from error
        return sorted(found, key=lambda one: one.line)

    def _is_in_chart(self, path: str) -> bool:
        """Helm's templates are named like YAML, and are a language that no recipe reads."""
        chart, templates, _ = f"/{path}".rpartition("/templates/")
        return bool(templates) and f"{chart}/Chart.yaml"[1:] in self._tree.paths


def _recipes_for(path: str) -> list[Recipe]:
    return [recipe for recipe in RECIPES if recipe.reads(path)]


def _is_dismissed(found: Detection, lines: list[bytes]) -> bool:
    """Whether a scanner is told to pass it over, on its own lines or in a comment just above."""
    spans: Iterable[tuple[int, int]] = [(found.line, found.end_line), *found.related]
    for first, last in spans:
        above = filter(_COMMENT_LINE.match, lines[max(first - 2, 0) : first - 1])
        if any(map(_DISMISSAL.search, [*above, *lines[first - 1 : last]])):
            return True
    return False
