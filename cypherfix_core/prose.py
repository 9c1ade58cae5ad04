"""Lists, counts and shortens things in text for people."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping

_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_NOT_PLAIN_ASCII = re.compile(r"[^\t\n -~]")


def listed(names: Iterable[object], most: int = 5) -> str:
    """Gives "a, b and c", naming each once and counting the end of a long list."""
    distinct = list(dict.fromkeys(map(str, names)))
    if len(distinct) <= 1:
        return "".join(distinct)
    if len(distinct) > most + 1:
        distinct[most:] = [f"{len(distinct) - most} more"]
    return f"{', '.join(distinct[:-1])} and {distinct[-1]}"


def sentences(*texts: str) -> str:
    ended = [text if text[-1] in ".!?" else f"{text}." for text in map(str.strip, texts) if text]
    return " ".join(ended)


def steps(*texts: str) -> str:
    """Numbered lines. An empty step is left out."""
    return "\n".join(f"{number}. {text}" for number, text in enumerate(filter(None, texts), 1))


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def visible(text: str, instead: str = "") -> str:
    """Without the control and formatting characters that can hide, move or reverse other text."""

    def shown(found: re.Match[str]) -> str:
        return instead if unicodedata.category(found[0]) in _UNSEEN else found[0]

    return _NOT_PLAIN_ASCII.sub(shown, text.replace("\r\n", "\n"))


def cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def note(noun: str, what: str, items: Collection[str] | int) -> list[str]:
    """Such as "5 files not scanned: a.py, b.py, c.py and 2 more"; no line when there are none."""
    count = items if isinstance(items, int) else len(items)
    names = "" if isinstance(items, int) else listed(filter(None, items), most=3)
    line = f"{counted(count, noun)} {what}"
    return [f"{line}: {names}" if names else line] if count else []


def set_aside_notes(noun: str, counts: Mapping[str, int]) -> list[str]:
    """A `note` for each reason, such as "2 results set aside (suppressed)"."""
    return [line for why, n in counts.items() for line in note(noun, f"set aside ({why})", n)]
