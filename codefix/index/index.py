"""The index of one commit, which answers any number of sessions at once."""

from codefix.git.checkout import Checkout
from codefix.index import lookups
from codefix.index.questions import (
    FindDefinition,
    FindReferences,
    Overlay,
    Question,
    RepoMap,
    Symbols,
)
from codefix.index.repo_map import repo_map
from codefix.index.sources import Commit, Sources, is_searched

_MOST_AHEAD = 5000
_BATCH = 100


class Index:
    """The checkout must stay as it is, and outlive the index."""

    def __init__(self, checkout: Checkout) -> None:
        self._commit = Commit(checkout)

    def parse_ahead(self) -> None:
        """Parses what no question has needed yet, a few files at a time so that none waits long."""
        paths = [path for path in self._commit.languages if is_searched(path, ".")]
        for start in range(0, min(len(paths), _MOST_AHEAD), _BATCH):
            self._commit.parsed(paths[start : start + _BATCH])

    def answer(self, question: Question, overlay: Overlay) -> str:
        """The text that a model reads. Raises `ToolError` for a question that it should mend."""
        sources = Sources(self._commit, overlay)
        match question:
            case Symbols(path):
                lines = lookups.symbols(sources, path)
            case FindDefinition(symbol, scope):
                lines = lookups.definitions(sources, symbol, scope)
            case FindReferences(symbol, place):
                lines = lookups.references(sources, symbol, place)
            case RepoMap(max_tokens, focus_paths):
                lines = repo_map(sources, max_tokens, focus_paths)
        return "\n".join(lines)
