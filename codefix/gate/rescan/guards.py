"""Tells when a change may have made a flagged call safe, though the call is still there.

Scanners flag `extractall` after a check of each member, and `eval` after a check of each node.
Whether such a guard holds is for `attack` to show, so `rescan` neither passes nor fails on it.
"""

import re
from collections import Counter
from collections.abc import Sequence

from codefix.gate.sources import differences, text_of
from codefix.source.languages import language_of
from cypherfix_core.records.changes import Edit
from cypherfix_core.records.findings import Finding
from cypherfix_core.reports.scan import Hit
from cypherfix_core.weaknesses import Weakness

_ANY_CODE = r"\S"
# Ways to accept only what is known. Removing or refusing a few characters is not among them.
_ALLOW_LIST = (
    r"\bnot in\b|\.(fullmatch|match|matches|test|MatchString|issubset)\(|\b(all|int|float)\("
    r"|\.is(alnum|alpha|digit|decimal|identifier)\(|ALLOWED|(?i:allowed_|allow_?list|whitelist)"
)
_PLACEHOLDER_OR_LOOK_UP = r"\?|%s|%\(\w+\)s|[\s(=]:\w|\$\d|\.get\(|[A-Z_]{3}\[|\bif \w+ in\b"
# By weakness: what the added code must hold. For the others, the flagged call has to go.
_GUARDS: dict[str, str] = {
    Weakness.PATH_TRAVERSAL: _ANY_CODE,
    Weakness.SSRF: _ANY_CODE,
    Weakness.OPEN_REDIRECT: _ANY_CODE,
    "bandit:B310": _ANY_CODE,
    "bandit:B603": _ANY_CODE,
    Weakness.XSS: r"(?i:escape|saniti[sz]e|clean|encode|format_html)",
    Weakness.XXE: r"resolve_entities|feature_external|defuse|DOCTYPE|Doctype|doctype|EntityDecl",
    Weakness.SQL_INJECTION: f"{_ALLOW_LIST}|{_PLACEHOLDER_OR_LOOK_UP}",
    Weakness.SHELL_INJECTION: rf"{_ALLOW_LIST}|(?i:quote)\(|shlex\.join\(",
    Weakness.EVAL: rf"{_ALLOW_LIST}|\bast\.(parse|walk)\(",
    Weakness.UNSAFE_DESERIALIZATION: r"compare_digest|find_class|ObjectInputFilter|resolveClass",
}
_COMMENT = re.compile(r"(^|\s)(#|//|/\*).*")
_ARGUMENT = re.compile(r"[({+%,]\s*(\w+)")


class Guards:
    def __init__(self, edits: Sequence[Edit], claims: Sequence[Finding]) -> None:
        self._edits = [edit for edit in edits if language_of(edit.path)]
        self._added = {edit.path: _added_code(edit) for edit in self._edits}
        self._weaknesses = {claim.weakness for claim in claims}

    def may_cover(self, hit: Hit, edit: Edit, function: range, *, has_siblings: bool) -> bool:
        """`function` has the lines around the hit. Its siblings are others of its rule there."""
        guard = _GUARDS.get(hit.weakness) if hit.weakness in self._weaknesses else None
        near = {n: line for n, line in self._added.get(edit.path, {}).items() if n in function}
        if not (guard and near and self._gains(guard)):
            return False
        if not has_siblings or any(hit.line <= number <= hit.end_line for number in near):
            return True
        # A placeholder in one query does nothing for the next.
        call = " ".join(_lines(edit.after)[hit.line - 1 : hit.end_line])
        return not {*_ARGUMENT.findall(call)}.isdisjoint(re.split(r"\W", " ".join(near.values())))

    def _gains(self, guard: str) -> bool:
        """An `int(` that a rewritten line had already is no new guard."""

        def signs(content: bytes | None) -> Counter[str]:
            return Counter(m[0] for line in _lines(content) for m in re.finditer(guard, line))

        return any(signs(edit.after) - signs(edit.before) for edit in self._edits)


def _added_code(edit: Edit) -> dict[int, str]:
    """By line, without comments, and without what was only spaced anew."""
    old, new = _lines(edit.before), _lines(edit.after)
    bare = (["".join(line.split()) for line in side] for side in (old, new))
    places = (range(added.start, added.stop) for _, added in differences(*bare))
    return {index + 1: new[index] for place in places for index in place if new[index].strip()}


def _lines(content: bytes | None) -> list[str]:
    return [_COMMENT.sub("", line) for line in text_of(content).split("\n")]
