"""Backtracking in a regular expression: a run takes many times as long as an ordinary one."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from codefix.gate.attack.interface import Observation, Oracle, Payload, Scene
from codefix.gate.attack.oracles.fields import Field, fields

_MOST_PLACES = 9
_LONG = 80_000  # characters, for a pattern whose time grows with their square
_TIMES, _AND_SECONDS = 3, 0.5


def _payloads(scene: Scene) -> list[Payload]:
    short, long = [], []
    for field in fields(scene):
        # For code that takes the input as the pattern.
        short.append(Payload(field.holding(r"((((.*)*)*)*)*[^\s\S]"), _is_slow, is_timed=True))
        for end, unit in islice(_places(field.value), _MOST_PLACES):
            # A short one passes a limit on length. One that keeps the rest passes other checks.
            short.append(_repeated(field, end, unit, 31, "!" + field.value[end:]))
            short.append(_repeated(field, end, unit, 48, "! !\x01"))
            long.append(_repeated(field, end, unit, _LONG // len(unit), "! !\x01"))
    return short + long


def _places(value: str) -> Iterator[tuple[int, str]]:
    """Where to repeat what: a word's last character, a word with its separator, a sign."""
    seen = set()
    value = value[:2000]
    for pattern in (r"[^\W_](?![^\W_])", r"[^\W_][\W_]{1,2}", r"\s|(?<=^.)", r"[^\w\s]"):
        for found in re.finditer(pattern, value):
            unit = found[0] or " "
            # Words of one kind after the same sign are most likely matched by the same part.
            after = re.sub(r"[^\W_]", "", value[: found.start()])[-1:] if unit.isalnum() else ""
            kind = after, re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "a", unit))
            if kind not in seen:
                seen.add(kind)
                yield found.end(), unit


def _repeated(field: Field, end: int, unit: str, times: int, rest: str) -> Payload:
    start = field.value[:end]
    label = f"{start!r}, then {unit!r} {times:,} times, then {rest!r}"
    return Payload(field.holding(start + unit * times + rest), _is_slow, label, is_timed=True)


def _is_slow(seen: Observation, ordinary: Sequence[Observation]) -> bool:
    usual = max((run.seconds for run in ordinary), default=0.0)
    return seen.timed_out or seen.seconds > usual * _TIMES + _AND_SECONDS


ORACLE = Oracle(
    "slow regular expression",
    "Pass the input as the text that is matched, in the harness's own process, and print the "
    "result. Payloads repeat parts of the first ordinary input, so make it short, and let it use "
    "every part of the pattern. Add ordinary inputs that must not match.",
    _payloads,
)
