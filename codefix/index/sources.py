"""The source files of one commit, parsed on demand, and as one session sees them."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

from codefix.git.checkout import Checkout
from codefix.index.outline import Outline, Parsed
from codefix.index.parsing import parse
from codefix.index.questions import Overlay
from codefix.index.search import SearchKind, files_naming
from codefix.index.workers import parse_files
from codefix.source.languages import language_of
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.llm.tools import ToolError

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

SKIPPED = frozenset(
    {".git", "node_modules", "vendor", "__pycache__", ".tox", "venv", ".venv", "dist", "build"}
)

_KEPT_EDITS = 512
_KEPT_SEARCHES = 256


class Memo(Generic[K, V]):
    """Keeps the `most` values that were last asked for, and no failure."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._values: OrderedDict[K, Future[V]] = OrderedDict()
        self._lock = threading.Lock()

    def ready(self, key: K) -> V | None:
        future = self._values.get(key)
        return future.result() if future and future.done() and not future.exception() else None

    def get(self, key: K, compute: Callable[[], V]) -> V:
        return self.get_all([key], lambda _: {key: compute()})[key]

    def get_all(self, keys: Sequence[K], compute: Callable[[list[K]], Mapping[K, V]]) -> dict[K, V]:
        """`compute` is given the keys that no other thread has started on."""
        with self._lock:
            mine: dict[K, Future[V]] = {key: Future() for key in keys if key not in self._values}
            self._values.update(mine)
            futures = {key: self._values[key] for key in keys}
            for key in keys:
                self._values.move_to_end(key)
            while self._most and len(self._values) > self._most:
                self._values.popitem(last=False)
        try:
            values = compute(list(mine)) if mine else {}
        except BaseException as error:
            with self._lock:
                for key, future in mine.items():
                    self._values.pop(key, None)
                    future.set_exception(error)
            raise
        for key, future in mine.items():
            future.set_result(values[key])
        return {key: future.result() for key, future in futures.items()}


class ParsedCommit:
    """The outlines and searches of one commit, which all sessions share."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout = checkout
        self.languages = {
            path: language
            for path in sorted(checkout.paths, key=reading_order)
            if (language := language_of(path))
        }
        self._files = Memo[str, Parsed]()
        self._edits = Memo[tuple[str, bytes], Parsed](_KEPT_EDITS)
        self._searches = Memo[tuple[str, str, SearchKind], set[str]](_KEPT_SEARCHES)

    def parsed(self, paths: Sequence[str]) -> dict[str, Parsed]:
        return self._files.get_all(paths, partial(parse_files, self.checkout.root))

    def edited(self, path: str, content: bytes) -> Parsed:
        key = (path, hashlib.sha256(content).digest())
        return self._edits.get(key, partial(parse, path, content))

    def candidates(self, place: str, name: str, search_kind: SearchKind) -> set[str]:
        """The files with an outline, and those of the others in which ripgrep sees the name."""
        paths = [path for path in self.languages if is_searched(path, place)]
        ready = {path for path in paths if isinstance(self._files.ready(path), Outline)}
        rest = {path: self.languages[path] for path in paths if path not in ready}
        search = partial(files_naming, self.checkout.root, rest, name, search_kind)
        # An outline is never dropped, so an earlier search covered all of `rest`.
        return ready | self._searches.get((place, name, search_kind), search)


class SessionSources:
    """The commit with one session's edits laid over it. It lasts for one answer."""

    def __init__(self, commit: ParsedCommit, overlay: Overlay) -> None:
        self._commit = commit
        self._overlay = overlay
        self._edited = {path: content for path, content in overlay.items() if content is not None}
        self._lines: dict[str, list[bytes]] = {}

    def is_file(self, path: str) -> bool:
        return path in (self._edited if path in self._overlay else self._commit.checkout.paths)

    def exists(self, place: str) -> bool:
        paths = (*self._edited, *self._commit.checkout.paths)
        return place == "." or any(lies_in(path, place) and self.is_file(path) for path in paths)

    def require(self, place: str) -> None:
        if not self.exists(place):
            obstacle = self._commit.checkout.obstacle(place) if place not in self._overlay else None
            problem = obstacle or f"There is no file or directory {place}"
            raise ToolError(f"{problem}. Look for the path with github_glob.")

    def paths(self) -> list[str]:
        """Every file that has a grammar."""
        created = [p for p in self._edited if p not in self._commit.languages and language_of(p)]
        paths = [*filter(self.is_file, self._commit.languages), *created]
        return sorted(paths, key=reading_order) if created else paths

    def language(self, path: str) -> str | None:
        return self._commit.languages.get(path) or language_of(path)

    def candidates(self, place: str, name: str, search_kind: SearchKind) -> list[str]:
        """The files in `place` that may hold a use or a definition of the name."""
        found = self._commit.candidates(place, name, search_kind) - self._edited.keys()
        found |= {path for path in self._edited if is_searched(path, place)}
        return [path for path in self.paths() if path in found]

    def parsed(self, paths: Sequence[str]) -> dict[str, Parsed]:
        base = self._commit.parsed([path for path in paths if path not in self._edited])
        return {
            path: base[path] if path in base else self._commit.edited(path, self._edited[path])
            for path in paths
        }

    def lines(self, path: str) -> list[bytes]:
        if path not in self._lines:
            content = self._edited.get(path)
            if content is None:
                content = (self._commit.checkout.root / path).read_bytes()
            self._lines[path] = content.split(b"\n")
        return self._lines[path]


def reading_order(path: str) -> tuple[bool, str]:
    """Tests come last, so that they are what a cut answer loses."""
    return is_test_file(path), path


def lies_in(path: str, place: str) -> bool:
    return place in (".", path) or path.startswith(f"{place}/")


def is_searched(path: str, place: str, skipped: frozenset[str] = SKIPPED) -> bool:
    """A skipped directory is searched when it is asked for by name."""
    below = path if place == "." else path[len(place) :]
    return lies_in(path, place) and skipped.isdisjoint(below.split("/")[:-1])
