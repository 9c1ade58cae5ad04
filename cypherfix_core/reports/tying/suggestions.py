"""Turn a scanner's fix, which counts lines and columns, into the lines before and after it."""

from collections.abc import Mapping, Sequence

from cypherfix_core.records.findings import Hunk
from cypherfix_core.reports.interface import Columns, Fix, Place, Replacement
from cypherfix_core.reports.tying.sources import RawLines

MAX_REPLACEMENTS = 20
MAX_LINES = 100
MAX_CHARACTERS = 4000  # before, and again after

_BOM = "\ufeff"


def hunks_of(fix: Fix, place: Place, file: RawLines) -> tuple[Hunk, ...]:
    """Nothing, if the fix is too large, makes no sense, or may be about other text than this."""
    replacements = sorted(fix.replacements, key=lambda one: (one.line, one.column))
    spans = [one.end_line - one.line + 1 for one in replacements]
    if not 0 < len(spans) <= MAX_REPLACEMENTS or min(spans) < 1 or sum(spans) > MAX_LINES:
        return ()
    # What the report quotes may have moved since, and is then looked for when it is applied.
    known = file.lines if _describes(fix, place, file) else place.snippet
    try:
        hunks = [_hunk(run, known, fix.columns, place.line) for run in _runs(replacements)]
    except (KeyError, ValueError):
        return ()
    before, after = "".join(one.before for one in hunks), "".join(one.after for one in hunks)
    hides_text = any(not one.isprintable() for one in set(after) - {*before, "\t", "\n"})
    if hides_text or max(len(before), len(after)) > MAX_CHARACTERS:
        return ()
    return tuple(one for one in hunks if one.before != one.after)


def _describes(fix: Fix, place: Place, file: RawLines) -> bool:
    """Whether the report shows that it counts in the file as it is now."""
    if place.snippet:
        quoted = place.snippet.items()
        return all(_bare(file.lines.get(n, "")) == _bare(text) for n, text in quoted)
    if place.fragment.strip():
        return place.fragment.strip().splitlines()[0] in file.lines.get(place.line, "")
    return all(one.deleted or _has_offsets(one, file) for one in fix.replacements)


def _has_offsets(one: Replacement, file: RawLines) -> bool:
    """Without an account Semgrep quotes nothing, but nearly any edit above moves its offsets."""
    if one.offsets is None:
        return False
    start, end = (file.starts.get(line, -1) for line in (one.line, one.end_line))
    return one.offsets == (start + one.column - 1, end + (one.end_column or 0) - 1)


def _runs(replacements: Sequence[Replacement]) -> list[list[Replacement]]:
    """Those that share a line go together."""
    runs: list[list[Replacement]] = []
    for one in replacements:
        if runs and one.line <= runs[-1][-1].end_line:
            runs[-1].append(one)
        else:
            runs.append([one])
    return runs


def _hunk(run: Sequence[Replacement], known: Mapping[int, str], unit: Columns, at: int) -> Hunk:
    first = run[0].line
    lines = [known[number].removesuffix("\r") for number in range(first, run[-1].end_line + 1)]
    before = "\n".join(lines)

    def position(line: int, column: int | None) -> int:
        start = sum(len(text) + 1 for text in lines[: line - first])
        return start + _index(known[line].removesuffix("\r"), column, unit)

    after, done = "", 0
    for one in run:
        start, end = position(one.line, one.column), position(one.end_line, one.end_column)
        if not done <= start <= end:
            raise ValueError("the replacements overlap")
        if one.deleted and _bare(one.deleted) != _bare(before[start:end]):
            raise ValueError("it replaces other text")
        if any(before[edge - 1 : edge + 1].isalnum() for edge in {start, end} - {0, len(before)}):
            raise ValueError("it cuts a word, so the line is not the one that was scanned")
        after += before[done:start] + one.text.removeprefix(_BOM).replace("\r\n", "\n")
        done = end
    return Hunk(first - at, before.removeprefix(_BOM), (after + before[done:]).removeprefix(_BOM))


def _index(line: str, column: int | None, unit: Columns) -> int:
    if column is None:
        return len(line)
    if unit is not Columns.BYTES and line.startswith(_BOM):
        return 1 + _index(line[1:], column, unit)
    if unit is Columns.UNKNOWN and not line[: column - 1].isascii():
        raise ValueError("the report does not say what its columns count")
    encoding, width = {Columns.BYTES: ("utf-8", 1), Columns.UTF16: ("utf-16-le", 2)}.get(
        unit, ("utf-32-le", 4)
    )
    encoded, size = line.encode(encoding), (column - 1) * width
    if not 0 <= size <= len(encoded):
        raise ValueError("the column is outside its line")
    return len(encoded[:size].decode(encoding))


def _bare(text: str) -> str:
    return text.replace("\r", "").removeprefix(_BOM).strip()
