"""Compares the built-in scan before and after a change, by rule and enclosing function."""

import ast
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from codefix.gate.disguises import disguises_in
from codefix.gate.interface import Bench
from codefix.gate.sources import functions_in, is_test_file, parse_python, text_of
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding, Severity
from cypherfix_core.reports.scan import FileScan, Hit, can_scan

# The blocking rules that fire on a string alone, and how such a string begins.
_LITERAL_RULES = {"B104": ("0.0.0.0",), "B108": ("/tmp", "/var/tmp", "/dev/shm")}


class Comparison(Struct):
    remaining: list[str] = []  # claimed, and still there
    brought: list[str] = []
    tolerated: list[str] = []  # new, but in an added test or on an old literal
    unknown: list[str] = []  # why something could not be compared


class _Side:
    """One side of an edit, with its hits sorted by rule and function."""

    def __init__(self, content: bytes | None, scan: FileScan) -> None:
        self.module = parse_python(content) or ast.Module([], [])
        self.functions = list(functions_in(self.module))
        self.names = {"", *(name for name, _ in self.functions)}
        self.scanned = scan.hits
        self.hits: dict[tuple[str, str], list[Hit]] = {}
        for hit in (*scan.hits, *disguises_in(self.module)):
            self.hits.setdefault(self.key(hit), []).append(hit)

    def key(self, hit: Hit) -> tuple[str, str]:
        around = (
            name
            for name, function in reversed(self.functions)
            if function.lineno <= hit.line <= (function.end_lineno or 0)
        )
        return hit.rule, next(around, "")


def compare_hits(edits: Sequence[Edit], claims: Sequence[Finding], bench: Bench) -> Comparison:
    found = Comparison()
    # A claimed finding that only moved, to another function or file, is not gone.
    balance: Counter[str] = Counter()
    claimed_rules: set[str] = set()
    for edit in filter(lambda edit: can_scan(edit.path), edits):
        old = FileScan() if edit.before is None else bench.scan(edit.path, edit.before)
        new = FileScan() if edit.after is None else bench.scan(edit.path, edit.after)
        if error := old.error or new.error:
            found.unknown.append(f"the scanner could not read {edit.path} ({error})")
            continue
        before, after = _Side(edit.before, old), _Side(edit.after, new)
        here = [claim for claim in claims if claim.location and claim.location.path == edit.path]
        claimed = _reproduce(here, before, found)
        claimed_rules.update(hit.rule for hit in claimed)
        balance.update(_compare(edit, before, after, claimed, found))
    if not found.remaining:
        found.remaining += [f"{rule}, moved" for rule in sorted(claimed_rules) if balance[rule] > 0]
    found.unknown += [
        _not_reproduced(claim)
        for claim in claims
        if not (claim.location and can_scan(claim.location.path))
    ]
    return found


def _reproduce(claims: list[Finding], before: _Side, found: Comparison) -> set[Hit]:
    claimed: set[Hit] = set()
    for claim in claims:
        first, last = (claim.location.line, claim.location.end_line) if claim.location else (0, 0)
        near = [
            hit
            for hit in before.scanned
            if not first or (hit.line <= max(first, last) and first <= hit.end_line)
        ]
        same = [hit for hit in near if hit.rule == claim.rule]
        same = same or [hit for hit in near if hit.weakness == claim.weakness]
        claimed.update([hit for hit in same if hit.line == first] or same)
        if not same:
            found.unknown.append(_not_reproduced(claim))
    return claimed


def _compare(
    edit: Edit, before: _Side, after: _Side, claimed: set[Hit], found: Comparison
) -> Counter[str]:
    """Notes what stays and what is new. Gives, by rule, the hits that turned up somewhere else."""
    unclaimed = {key: [h for h in hits if h not in claimed] for key, hits in before.hits.items()}
    # The other findings of a renamed function are not new.
    renamed = Counter(
        rule for (rule, name), hits in unclaimed.items() if name not in after.names for _ in hits
    )
    arrived: Counter[str] = Counter()
    for (rule, name), hits in after.hits.items():
        allowed = unclaimed.get((rule, name), [])
        old_lines = {hit.code for hit in allowed}
        for hit in sorted(hits, key=lambda hit: hit.code not in old_lines)[len(allowed) :]:
            where = f"{rule} at {edit.path}:{hit.line}"
            is_serious = hit.severity.rank >= Severity.MEDIUM.rank
            if len(allowed) < len(before.hits.get((rule, name), ())):
                found.remaining.append(where)
            elif name not in before.names and renamed[rule] > 0:
                renamed[rule] -= 1
            elif _in_added_test(edit, name, before) or _on_old_literal(hit, edit, after):
                found.tolerated += [where] if is_serious else []
            else:
                arrived[rule] += 1
                found.brought += [f"{where} ({hit.message})"] if is_serious else []
    return arrived


def _in_added_test(edit: Edit, function: str, before: _Side) -> bool:
    return is_test_file(edit.path) and (edit.before is None or function not in before.names)


def _on_old_literal(hit: Hit, edit: Edit, after: _Side) -> bool:
    """Splitting a shell line into arguments shows the scanner a path that was there all along."""
    if hit.rule not in _LITERAL_RULES:
        return False
    literals = [
        node.value
        for node in ast.walk(after.module)
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node.value.startswith(_LITERAL_RULES[hit.rule])
        and hit.line <= node.lineno <= hit.end_line
    ]
    return bool(literals) and all(literal in text_of(edit.before) for literal in literals)


def _not_reproduced(claim: Finding) -> str:
    place = f" at {claim.location}" if claim.location else ""
    return f"no scanner at hand reproduces {claim.rule}{place} on the base"
