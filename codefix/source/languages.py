"""The languages that CypherFix can parse, by file name. A grammar loads when it is first used."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    import tree_sitter


class Language(Struct, frozen=True):
    name: str
    extensions: tuple[str, ...]
    grammar: Callable[[ModuleType], object] = lambda wheel: wheel.language()  # tree_sitter_<name>


LANGUAGES = (
    Language("bash", (".sh", ".bash")),
    Language("c", (".c", ".h")),
    Language("c_sharp", (".cs",)),
    Language("cpp", (".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")),
    Language("go", (".go",)),
    Language("java", (".java",)),
    Language("javascript", (".js", ".cjs", ".mjs", ".jsx")),
    Language("kotlin", (".kt", ".kts")),
    Language("php", (".php",), lambda wheel: wheel.language_php()),
    Language("python", (".py", ".pyi", ".pyw")),
    Language("ruby", (".rb", ".rake", ".gemspec")),
    Language("rust", (".rs",)),
    Language("scala", (".scala", ".sc")),
    Language("swift", (".swift",)),
    Language("typescript", (".ts", ".cts", ".mts"), lambda wheel: wheel.language_typescript()),
    Language("typescript", (".tsx",), lambda wheel: wheel.language_tsx()),
)
_BY_EXTENSION = {extension: each for each in LANGUAGES for extension in each.extensions}


def language_of(path: str) -> str | None:
    language = _find(path)
    return language.name if language else None


def grammar_for(path: str) -> "tree_sitter.Language | None":
    language = _find(path)
    return _load(language) if language else None


def _find(path: str) -> Language | None:
    return _BY_EXTENSION.get(PurePosixPath(path).suffix.lower())


@cache
def _load(language: Language) -> "tree_sitter.Language":
    import tree_sitter

    wheel = import_module(f"tree_sitter_{language.name}")
    return tree_sitter.Language(language.grammar(wheel))
