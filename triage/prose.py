"""Joins and shortens the text of a write-up."""

from collections.abc import Iterable

_NAMES_LISTED = 5


def listed(names: Iterable[str]) -> str:
    """Gives "a, b and c", naming each once and counting the end of a long list."""
    distinct = list(dict.fromkeys(names))
    if len(distinct) > _NAMES_LISTED + 1:
        distinct[_NAMES_LISTED:] = [f"{len(distinct) - _NAMES_LISTED} more"]
    return " and ".join(filter(None, (", ".join(distinct[:-1]), *distinct[-1:])))


def sentences(*texts: str) -> str:
    ended = (text if text[-1] in ".!?" else f"{text}." for text in map(str.strip, texts) if text)
    return " ".join(ended)


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."
