"""Compares a scan before and after a change, by rule and enclosing function."""

import operator
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from codefix.gate.rescan.guards import Guards
from cypherfix_core.prose import cut
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding, Severity
from cypherfix_core.reports.scan import Hit
from cypherfix_core.weaknesses import Weakness

MAX_MEANING = 160


class Comparison(Struct):
    reproduced: list[Finding] = []  # the claims that the scanner saw before the change
    rules: list[str] = []  # its own names for their rules
    remaining: list[str] = []  # claimed, and still there
    introduced: list[str] = []
    guarded: list[str] = []  # either, but perhaps made safe in a way that the scanner cannot see
    tolerated: list[str] = []  # new, but in an added test or on an old literal
    unknown: list[str] = []  # why something could not be compared

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(*map(operator.add, astuple(self), astuple(other)))


class FunctionSpan(Struct, frozen=True):
    """A function's qualified name, and its lines."""

    name: str
    line: int
    last_line: int


class FileHits:
    """A file's hits before or after an edit, grouped by rule and function."""

    def __init__(
        self, scanned: Sequence[Hit], functions: Sequence[FunctionSpan], more: Iterable[Hit] = ()
    ) -> None:
        """Outer functions come before inner ones. `more` hits count, and reproduce no claim."""
        self.scanned = scanned
        self.names = {"", *(function.name for function in functions)}
        self._functions = functions
        self.hits: dict[tuple[str, str], list[Hit]] = {}
        for hit in (*scanned, *more):
            self.hits.setdefault((hit.rule, self.around(hit).name), []).append(hit)

    def around(self, hit: Hit) -> FunctionSpan:
        """The innermost function, or else the whole file."""
        inside = (f for f in reversed(self._functions) if f.line <= hit.line <= f.last_line)
        return next(inside, FunctionSpan("", 1, sys.maxsize))


class ScannedEdit(Struct, frozen=True):
    edit: Edit
    before: FileHits
    after: FileHits
    is_test: bool
    excuses: Callable[[Hit], bool] = lambda hit: False  # a new one, which then does not block
    # Before the edit: the lines that make what the statement at a line uses.
    feeding: Callable[[int], Collection[int]] = lambda line: ()


def compare_pairs(pairs: Sequence[ScannedEdit], claims: Sequence[Finding]) -> Comparison:
    found = Comparison()
    guards = Guards([pair.edit for pair in pairs if not pair.is_test], claims)
    arrived: list[tuple[Hit, str]] = []
    for pair in pairs:
        claimed: set[Hit] = set()
        for claim in claims:
            if hits := _reproduce(claim, pair):
                claimed.update(hits)
                found.reproduced.append(claim)
        found.rules += {hit.rule for hit in claimed}
        arrived += _compare(pair, claimed, guards, found)
    # A claimed finding that only moved, to another function or file, is not gone.
    if not found.remaining:
        moved = [(hit, path) for hit, path in arrived if hit.rule in found.rules]
        found.remaining += [_described(hit, path, ", moved to") for hit, path in moved]
    return found


def _reproduce(claim: Finding, pair: ScannedEdit) -> list[Hit]:
    if not claim.location or claim.location.path != pair.edit.path:
        return []
    first, last = claim.location.line, claim.location.end_line
    near = [
        hit
        for hit in pair.before.scanned
        if not first or (hit.line <= max(first, last) and first <= hit.end_line)
    ]
    same = (
        [hit for hit in near if f".{claim.rule}".endswith(f".{hit.rule}")]
        or [hit for hit in near if _is_semgreps(claim, hit.rule)]
        or [hit for hit in near if hit.weakness == claim.weakness]
    )
    if not same and claim.weakness == Weakness.SQL_INJECTION:
        # Most scanners report the call that runs a query. Bandit reports its assembly.
        lines = pair.feeding(first)
        same = [h for h in pair.before.scanned if h.weakness == claim.weakness and h.line in lines]
    return [hit for hit in same if hit.line == first] or same


def _is_semgreps(claim: Finding, rule: str) -> bool:
    """Semgrep puts the path by which it found a rule before its id, and that differs by run."""
    is_semgrep = claim.tool.startswith(("semgrep", "opengrep"))
    return is_semgrep and claim.rule.rpartition(".")[2] == rule.rpartition(".")[2]


def _compare(
    pair: ScannedEdit, claimed: set[Hit], guards: Guards, found: Comparison
) -> list[tuple[Hit, str]]:
    """Records which hits remain and which are new. Returns the new ones, with their path."""
    edit, before, after = pair.edit, pair.before, pair.after
    unclaimed = {key: [h for h in hits if h not in claimed] for key, hits in before.hits.items()}
    # The other findings of a renamed function are not new.
    renamed = Counter(
        rule for (rule, name), hits in unclaimed.items() if name not in after.names for _ in hits
    )
    arrived = []
    for (rule, name), hits in after.hits.items():
        allowed = unclaimed.get((rule, name), [])
        old_lines = {hit.code for hit in allowed}
        had = len(before.hits.get((rule, name), ()))
        in_added_test = pair.is_test and (edit.before is None or name not in before.names)
        # Fixing a neighbour makes no room for a claimed line that is as it was.
        claimed_lines = {hit.code for hit in before.hits.get((rule, name), ())} - old_lines
        stayed = [hit for hit in hits if hit.code in claimed_lines]
        others = sorted((h for h in hits if h not in stayed), key=lambda h: h.code not in old_lines)
        for hit in [*stayed, *others[len(allowed) :]]:
            described = [_described(hit, edit.path)]
            if_serious = described if hit.severity.rank >= Severity.MEDIUM.rank else []
            function = after.around(hit)
            lines = range(function.line, function.last_line + 1)
            is_guarded = guards.may_cover(hit, edit, lines, has_siblings=had > 1)
            if len(allowed) < had:
                (found.guarded if is_guarded else found.remaining).extend(described)
            elif name not in before.names and renamed[rule] > 0:
                renamed[rule] -= 1
            elif in_added_test or pair.excuses(hit):
                found.tolerated += if_serious
            elif is_guarded:
                found.guarded += described
            else:
                arrived.append((hit, edit.path))
                found.introduced += if_serious
    return arrived


def _described(hit: Hit, path: str, link: str = " at") -> str:
    meaning = cut(hit.message.removesuffix("."), MAX_MEANING)
    place = f"{hit.rule}{link} {path}:{hit.line}"
    return place if meaning in ("", hit.rule) else f"{place} ({meaning})"
