"""The index of one commit, which answers any number of sessions at once."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import PurePosixPath

from codefix.git.checkout import Checkout
from codefix.index.excerpts import excerpt, signature, span, unparsed_note
from codefix.index.outline import SCOPES, Definition, Outline, Parsed, parts_of, words_of
from codefix.index.questions import (
    FindDefinition,
    FindReferences,
    Overlay,
    Question,
    RepoMap,
    Symbols,
)
from codefix.index.repo_map import repo_map
from codefix.index.search import SearchKind
from codefix.index.sources import SKIPPED, ParsedCommit, SessionSources, is_searched
from cypherfix_core.llm.tools import ToolError

_MOST_AHEAD = 5000
_BATCH = 100

MAX_SYMBOLS = 500
MAX_DEFINITIONS = 50
MAX_REFERENCES = 100
MAX_SYMBOL_CHARS = 300

_LATER_KINDS = {"constructor": 1, "prototype": 1, "variable": 2, "field": 3}
_UNSEARCHED = f"Directories named {', '.join(sorted(SKIPPED))} are searched only when asked for."


class Index:
    """The checkout must stay as it is, and outlive the index."""

    def __init__(self, checkout: Checkout) -> None:
        self._commit = ParsedCommit(checkout)

    def parse_ahead(self) -> None:
        """Parses what no question has needed yet, a few files at a time so that none waits long."""
        paths = [path for path in self._commit.languages if is_searched(path, ".")]
        for start in range(0, min(len(paths), _MOST_AHEAD), _BATCH):
            self._commit.parsed(paths[start : start + _BATCH])

    def answer(self, question: Question, overlay: Overlay) -> str:
        """The text that a model reads. Raises `ToolError` for a question that it should mend."""
        sources = SessionSources(self._commit, overlay)
        match question:
            case Symbols(path):
                lines = symbols(sources, path)
            case FindDefinition(symbol, scope):
                lines = definitions(sources, symbol, scope)
            case FindReferences(symbol, place):
                lines = references(sources, symbol, place)
            case RepoMap(max_tokens, focus_paths):
                lines = repo_map(sources, max_tokens, focus_paths)
        return "\n".join(lines)


def symbols(sources: SessionSources, path: str) -> list[str]:
    sources.require(path)
    if not sources.is_file(path):
        raise ToolError(f"{path} is a directory. Name a file, or outline it with github_repo_map.")
    _require_grammar(sources, path)
    outline = sources.parsed([path])[path]
    if not isinstance(outline, Outline):
        raise ToolError(f"{path} is not indexed: {outline.reason}. Search it with github_grep.")
    if not outline.definitions:
        return [f"{path} defines nothing. Read it with github_read."]
    lines = [f"{span(d)} {d.kind} {d.qualified}" for d in outline.definitions[:MAX_SYMBOLS]]
    if rest := outline.definitions[MAX_SYMBOLS:]:
        lines.append(f"[{len(rest)} more from line {rest[0].line} on. Read on with github_read.]")
    return lines


def definitions(sources: SessionSources, symbol: str, place: str) -> list[str]:
    *qualifiers, name = _parts(symbol)
    _require_place(sources, place)
    # Hundreds of files may have a field called `name`, so those are a last resort.
    for search_kind in (SearchKind.MAJOR_DEFINITION, SearchKind.DEFINITION):
        parsed = sources.parsed(sources.candidates(place, name, search_kind))
        named = [
            (p, d)
            for p, d in _named(parsed, name)
            if search_kind is SearchKind.DEFINITION or not d.is_minor
        ]
        if found := [(path, d) for path, d in named if _is_within(qualifiers, path, d)]:
            break
    lines = []
    if not named:
        lines.append(
            f"No definition of {name} was found{_where(place)}. It may be a local name or come"
            f" from a library: try github_find_references or github_grep. {_UNSEARCHED}"
        )
    elif not found:
        lines.append(
            f"{'.'.join(qualifiers)} does not define {name}, and may inherit one of these:"
        )
    shown = sorted(found or named, key=lambda each: _LATER_KINDS.get(each[1].kind, 0))
    lines += (
        f"{path}:{span(d)} {d.kind} {d.qualified}: {signature(sources.lines(path), d)}"
        for path, d in shown[:MAX_DEFINITIONS]
    )
    if rest := shown[MAX_DEFINITIONS:]:
        lines.append(f"[{len(rest)} more. Give a scope, or a qualified name like Class.{name}.]")
    return lines + unparsed_note(parsed)


def references(sources: SessionSources, symbol: str, place: str) -> list[str]:
    *qualifiers, name = _parts(symbol)
    _require_place(sources, place)
    seen: dict[str, Parsed] = {}
    lines = list(islice(_uses(sources, name, place, seen), MAX_REFERENCES + 1))
    if not lines:
        lines.append(
            f"No use of {name} was found{_where(place)}. github_grep also searches strings,"
            f" comments, templates and configuration. {_UNSEARCHED}"
        )
    elif len(lines) > MAX_REFERENCES:
        lines[-1] = f"[More than {MAX_REFERENCES}. Give a file_path to see the uses there.]"
    elif qualifiers:
        lines.append(f"[Uses are matched by name, so some may be of another {name}.]")
    return lines + unparsed_note(seen)


def _named(parsed: Mapping[str, Parsed], name: str) -> list[tuple[str, Definition]]:
    spellings = {name, name.removeprefix("$"), name.removeprefix("@")}
    return [
        (path, definition)
        for path, outline in parsed.items()
        if isinstance(outline, Outline)
        for definition in outline.definitions
        if definition.name in spellings and definition.kind not in SCOPES
    ]


def _uses(sources: SessionSources, name: str, place: str, seen: dict[str, Parsed]) -> Iterator[str]:
    """Parses file after file, so that a common name costs only as much as its answer holds."""
    spelled = name.lstrip("$@#").encode()
    for path in sources.candidates(place, name, SearchKind.USE):
        outline = seen[path] = sources.parsed([path])[path]
        for number in outline.lines_using(name) if isinstance(outline, Outline) else ():
            # Words have no punctuation, which tells `valid?` from `valid`.
            if spelled in (line := sources.lines(path)[number - 1]):
                yield f"{path}:{number}: {excerpt([line])}"


def _parts(symbol: str) -> list[str]:
    if len(symbol) <= MAX_SYMBOL_CHARS and symbol.strip().isprintable():
        parts = parts_of(symbol.strip())
        if words_of(parts[-1].encode()):
            return parts
    raise ToolError("The symbol must be one name, like load or Config.load. Else use github_grep.")


def _is_within(qualifiers: Sequence[str], path: str, definition: Definition) -> bool:
    """Qualifiers may name the folders, the module and the scope, in order and with gaps."""
    if not qualifiers:
        return True
    outer = iter((*PurePosixPath(path).with_suffix("").parts, *definition.scope))
    return all(part in outer for part in qualifiers if part not in ("crate", "super"))


def _require_place(sources: SessionSources, place: str) -> None:
    sources.require(place)
    if sources.is_file(place):
        _require_grammar(sources, place)


def _require_grammar(sources: SessionSources, path: str) -> None:
    if not sources.language(path):
        raise ToolError(f"There is no grammar for {path}. Use github_read or github_grep.")


def _where(place: str) -> str:
    return "" if place == "." else f" in {place}"
