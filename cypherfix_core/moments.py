"""Reads the times that people type."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cypherfix_core.errors import InputError

_SPAN = re.compile(r"([0-9]{1,4})([dw])")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:.*)?")
_DAYS = {"d": 1, "w": 7}
_YEARS = range(1000, 9001)  # others overflow between time zones


def parse_moment(name: str, text: str, *, ago: bool = False) -> datetime:
    """A day means its start, and the default zone is UTC. `30d` is from now, or `ago`."""
    moment = None
    if span := _SPAN.fullmatch(text.strip().lower()):
        days = int(span[1]) * _DAYS[span[2]]
        moment = datetime.now(UTC) + timedelta(days=-days if ago else days)
    elif _ISO.fullmatch(text.strip()):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.strip())
    if moment is None or moment.year not in _YEARS:
        raise InputError(
            f"{name} {text!r}: not a date that can be read only one way;"
            f" write YYYY-MM-DD, or days or weeks {'ago' if ago else 'from now'}, as 30d or 6w"
        )
    return moment.replace(tzinfo=moment.tzinfo or UTC)
