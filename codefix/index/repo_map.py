"""The repo map: as many of the best-ranked signatures as fit, under their files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from codefix.index.excerpts import signature, unparsed_note
from codefix.index.outline import Outline
from codefix.index.ranking import Ranking, import_libraries, rank
from codefix.index.sources import SKIPPED, SessionSources, is_searched
from cypherfix_core.llm.tools import MAX_RESULT_CHARS, ToolError
from cypherfix_core.prose import listed

CHARS_PER_TOKEN = 4

_SKIPPED = SKIPPED | {".next", ".cache", "coverage"}
_SIGNATURE_CHARS = 140
_CUT = "[Cut to fit. Change focus_paths or max_tokens to see other code.]"
_MISSES = 10  # signatures that did not fit, before the search for a shorter one ends


def repo_map(sources: SessionSources, max_tokens: int, places: Sequence[str]) -> list[str]:
    paths = sources.paths()
    focus = {path for path in paths if any(is_searched(path, p, _SKIPPED) for p in places)}
    with ThreadPoolExecutor(1) as beside:
        beside.submit(import_libraries)
        parsed = sources.parsed([p for p in paths if p in focus or is_searched(p, ".", _SKIPPED)])
    outlines = {path: each for path, each in parsed.items() if isinstance(each, Outline)}
    notes = unparsed_note(parsed)
    if not any(outline.definitions for outline in outlines.values()):
        return ["No source file here defines anything. Look around with github_list_dir.", *notes]
    if absent := [place for place in places if not sources.exists(place)]:
        notes.append(f"[Not in the repository, so not in focus: {listed(absent)}.]")
    ranking = rank(outlines, focus & outlines.keys())
    room = min(max_tokens * CHARS_PER_TOKEN, MAX_RESULT_CHARS)
    room -= sum(len(note) + 1 for note in [*notes, _CUT])
    chosen, is_cut = _choose(sources, outlines, ranking, room)
    if not chosen:
        raise ToolError(f"No signature fits in {max_tokens} tokens. Ask for 500 or more.")
    lines = []
    for path in sorted(chosen, key=lambda path: (path not in focus, -ranking.files[path], path)):
        lines += [path, *(line for _, line in sorted(chosen[path].items()))]
    return [*lines, *[_CUT] * is_cut, *notes]


def _choose(
    sources: SessionSources, outlines: Mapping[str, Outline], ranking: Ranking, room: int
) -> tuple[dict[str, dict[int, str]], bool]:
    """Each file's lines by number, and whether any was left out. A member brings its class."""
    chosen: dict[str, dict[int, str]] = defaultdict(dict)
    misses = 0
    for path, position in ranking.definitions:
        definitions = outlines[path].definitions
        nest = [definitions[position]]
        while nest[0].parent is not None:
            nest.insert(0, definitions[nest[0].parent])
        new = {
            d.line: f"{'  ' * depth}{d.line}: {signature(sources.lines(path), d, _SIGNATURE_CHARS)}"
            for depth, d in reversed(list(enumerate(nest, 1)))
            if d.line not in chosen.get(path, ())
        }
        cost = sum(len(line) + 1 for line in new.values()) + (path not in chosen) * (len(path) + 1)
        if cost <= room:
            chosen[path] |= new
            room -= cost
        elif (misses := misses + 1) == _MISSES:
            break
    return chosen, misses > 0
