"""The one-line notes that tell users what a report left out."""

from collections.abc import Collection
from itertools import islice

_SHOWN = 3


def note(noun: str, what: str, items: Collection[str] | int) -> list[str]:
    """Such as "5 files not scanned: a.py, b.py, c.py and 2 more"; no line when there are none."""
    count = items if isinstance(items, int) else len(items)
    line = f"{count} {noun}{'' if count == 1 else 's'} {what}"
    if not isinstance(items, int):
        names = dict.fromkeys(filter(None, items))
        line += f": {', '.join(islice(names, _SHOWN))}" if names else ""
        line += f" and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
    return [line] if count else []
