"""Asks ripgrep which files are worth parsing for a name."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path

from codefix.index.outline import words_of
from codefix.index.ripgrep import SECONDS, ripgrep

_PATHS_PER_CALL = 2000


class SearchKind(Enum):
    USE = auto()
    DEFINITION = auto()
    MAJOR_DEFINITION = auto()


# Each fits the line on which that language's query finds NAME defined. Where a definition has no
# mark of its own, as in C or Java, any mention has to do.
_PYTHON = r"\b(?:def|class|type)\s+NAME|(?:%s)NAME(?:\s*:|[\w\s,*]*=)"
_DEFINING = {
    "bash": r"\bfunction\b.*NAME|NAME\S*\s*(?:\(|\+?=)",
    "python": _PYTHON % r"(?:^|[;:=])[\w\s,*]*",
    "ruby": r"\b(?:def|class|module|alias)\b.*NAME|NAME\s*=|:NAME",
    "scala": r"\b(?:def|class|object|trait|enum|case|type|va[lr]|given)\b.*NAME",
}
_PATTERNS = {
    SearchKind.USE: {},
    SearchKind.DEFINITION: _DEFINING,
    SearchKind.MAJOR_DEFINITION: _DEFINING | {"python": _PYTHON % r"^|^\S.*"},
}


def files_naming(
    root: Path, languages: Mapping[str, str], name: str, search_kind: SearchKind
) -> set[str]:
    """`languages` gives the language of each file to search."""
    word = words_of(name.encode())[0].decode()
    mention = rf"\b{word}\b" if word.isascii() else "".join(rf"\x{b:02x}" for b in word.encode())
    groups = defaultdict(list)
    for path, language in languages.items():
        groups[_PATTERNS[search_kind].get(language, "NAME")].append(path)
    return {
        path
        for pattern, paths in groups.items()
        for path in _matching(root, pattern.replace("NAME", mention), paths)
    }


def _matching(root: Path, pattern: str, paths: Sequence[str]) -> Iterator[str]:
    options = ["--no-unicode", "--text", "--files-with-matches", "--null"]
    for start in range(0, len(paths), _PATHS_PER_CALL):
        batch = [f"./{path}" for path in paths[start : start + _PATHS_PER_CALL]]
        search = ripgrep([*options, "--regexp", pattern, *batch], root, SECONDS)
        if search is None or search.returncode not in (0, 1):
            yield from paths[start : start + _PATHS_PER_CALL]  # slower, and as right
        else:
            yield from (path[2:] for path in search.stdout.decode().split("\0")[:-1])
