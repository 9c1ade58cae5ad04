"""The small pieces that checks build their one line from."""

from collections.abc import Iterable

_NAMED = 3


def listing(names: Iterable[object]) -> str:
    unique = list(dict.fromkeys(map(str, names)))
    more = f" and {len(unique) - _NAMED} more" if len(unique) > _NAMED else ""
    return ", ".join(unique[:_NAMED]) + more


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
