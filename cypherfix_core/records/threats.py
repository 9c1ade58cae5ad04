"""What is publicly known about vulnerabilities, beyond what any scanner saw."""

from collections.abc import Mapping
from datetime import date

from msgspec import Struct


class Feed(Struct, frozen=True):
    """CISA's KEV catalog or FIRST's EPSS scores."""

    name: str
    as_of: date | None
    scores: Mapping[str, float]  # by CVE, from 0 to 1; in the catalog, always 1
